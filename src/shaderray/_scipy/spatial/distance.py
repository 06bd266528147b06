"""Distances between all pairs of points. Each is a reduction over the coordinates, into which its terms fuse."""

import inspect
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.assignment import deliver, require_writeable
from shaderray._array.conversion import as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.linalg.lu_cholesky import inv
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._numpy.math.transcendental import log
from shaderray._numpy.statistics.averages import var
from shaderray._numpy.unused_gradients import flat_at_zero
from shaderray._scipy.lacking import lacking


def _pairs(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the points such that they broadcast to all pairs, with the coordinates on the first axis.

    The second are stored so, and neighbouring threads then read neighbouring memory.
    """
    turned = b.T.copy()
    mark_reused(turned._cell.node)
    return a.T[:, :, None], turned[:, None, :]


def _total(terms: Array, w: Array | None) -> Array:
    terms = build.cast(terms, FLOAT64)
    return (terms if w is None else terms * w[:, None, None]).sum(axis=0)


def _root(x: Array) -> Array:
    return sqrt(flat_at_zero(x))


def _sqeuclidean(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = _pairs(a, b)
    gaps = u - v
    return _total(gaps * gaps, w)


def _euclidean(a: Array, b: Array, w: Array | None = None) -> Array:
    return _root(_sqeuclidean(a, b, w))


def _cityblock(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = _pairs(a, b)
    return _total(abs(u - v), w)


def _chebyshev(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = _pairs(a, b)
    return (abs(u - v) if w is None else where(w[:, None, None] > 0, abs(u - v), 0)).max(axis=0, initial=0)


def _minkowski(a: Array, b: Array, p: float = 2.0, w: Array | None = None) -> Array:
    if decide(p <= 0):
        raise ValueError(f"cdist: p must be greater than 0, not {p}")
    for exponent, special in ((1, _cityblock), (2, _euclidean), (inf, _chebyshev)):
        if decide(p == exponent):
            return special(a, b, w)
    u, v = _pairs(a, b)
    return flat_at_zero(_total(abs(u - v) ** p, w)) ** (1 / p)


def _cosine(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = (x if w is None else x * sqrt(w) for x in (a, b))
    u_lengths, v_lengths = (sqrt((x * x).sum(axis=1)) for x in (u, v))
    return 1 - clip(u @ v.T / (u_lengths[:, None] * v_lengths), -1, 1)


def _correlation(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = (x - (x.mean(axis=1) if w is None else x @ w / w.sum())[:, None] for x in (a, b))
    return _cosine(u, v, w)


def _seuclidean(a: Array, b: Array, V: Array | None = None) -> Array:
    variances = var(concatenate([a, b]), axis=0, ddof=1) if V is None else V
    return _euclidean(a, b, 1 / variances)


def _mahalanobis(a: Array, b: Array, VI: Array | None = None) -> Array:
    points = concatenate([a, b])
    count, centre = len(points), points.mean(axis=0)
    if VI is None:
        if count <= a.shape[1]:
            raise ValueError(f"cdist: the covariance of {count} points in {a.shape[1]} dimensions is singular; pass VI")
        VI = inv((points - centre).T @ (points - centre) / (count - 1))
    # The gap times VI is the gap of the points times VI, which spares each pair a product with a matrix.
    mapped = (points - centre) @ VI
    (u, v), (s, t) = _pairs(a, b), _pairs(mapped[: len(a)], mapped[len(a) :])
    return _root(_total((u - v) * (s - t), None))


def _canberra(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = _pairs(a, b)
    sizes = abs(u) + abs(v)
    return _total(abs(u - v) / where(sizes == 0, 1, sizes), w)


def _braycurtis(a: Array, b: Array, w: Array | None = None) -> Array:
    return _cityblock(a, b, w) / _cityblock(a, -b, w)


def _jensenshannon(a: Array, b: Array) -> Array:
    is_wrong = [(x < 0).any(axis=1) | (x.sum(axis=1) == 0) for x in (a, b)]
    u, v = _pairs(*(x / x.sum(axis=1, keepdims=True) for x in (a, b)))
    middle = (u + v) / 2
    first, second = (where(x > 0, x * log(x / middle), 0) for x in (u, v))
    return where(is_wrong[0][:, None] | is_wrong[1], inf, _root(_total(first + second, None) / 2))


def _hamming(a: Array, b: Array, w: Array | None = None) -> Array:
    u, v = _pairs(a, b)
    return _total(u != v, w) / (a.shape[1] if w is None else w.sum())


def _of_counts(formula: Callable[..., Array], a: Array, b: Array, w: Array | None = None) -> Array:
    """`formula` takes the counts of the coordinates that are true in both points, one, the other and neither."""
    u, v = (build.cast(x != 0, FLOAT64) for x in (a, b))
    ones, others = (u, 1 - u) if w is None else (u * w, (1 - u) * w)
    return formula(ones @ v.T, ones @ (1 - v).T, others @ v.T, others @ (1 - v).T)


def _share(part: Array, rest: Array) -> Array:
    return part / where(part == 0, 1, part + rest)


_BOOLEAN: dict[str, Callable[..., Array]] = {
    "dice": lambda both, first, second, neither: (first + second) / (2 * both + first + second),
    "jaccard ja jacc j": lambda both, first, second, neither: _share(first + second, both),
    "rogerstanimoto": lambda both, first, second, neither: _share(2 * (first + second), both + neither),
    "russellrao": lambda both, first, second, neither: _share(first + second + neither, both),
    "sokalsneath": lambda both, first, second, neither: 2 * (first + second) / (both + 2 * (first + second)),
    "yule": lambda both, first, second, neither: 2 * _share(first * second, both * neither),
}
_BY_NAMES: dict[str, Callable[..., Array]] = {
    "braycurtis": _braycurtis,
    "canberra": _canberra,
    "chebyshev chebychev cheby cheb ch": _chebyshev,
    "cityblock cblock cb c": _cityblock,
    "correlation co": _correlation,
    "cosine cos": _cosine,
    "euclidean euclid eu e": _euclidean,
    "hamming matching hamm ha h": _hamming,
    "jensenshannon js": _jensenshannon,
    "mahalanobis mahal mah": _mahalanobis,
    "minkowski mi m pnorm": _minkowski,
    "seuclidean se s": _seuclidean,
    "sqeuclidean sqeuclid sqe": _sqeuclidean,
    **{names: partial(_of_counts, formula) for names, formula in _BOOLEAN.items()},
}
_METRICS = {name: function for names, function in _BY_NAMES.items() for name in names.split()}


def _real(x: Array) -> Array:
    if x.dtype.kind == "c":
        raise ValueError(f"cdist: Unsupported dtype {x.dtype}; coordinates are real")
    return build.cast(x, FLOAT64)


def _option(name: str, value: Any, a: Array) -> Any:
    if name == "p" or value is None:
        return value
    x, shape = _real(as_arrays("cdist", a, value)[1]), a.shape[1:] * (2 if name == "VI" else 1)
    if x.shape != shape:
        raise ValueError(
            f"cdist: {name} must have the shape {shape}, for points of that many dimensions, not {x.shape}"
        )
    is_negative = x < 0 if isinstance(value, Array) or name != "w" else np.asarray(value) < 0
    return unless(is_negative, x, ValueError("cdist: Input weights should be all non-negative")) if name == "w" else x


def cdist(XA: ArrayLike, XB: ArrayLike, metric: Any = "euclidean", *, out: Array | None = None, **kwargs: Any) -> Array:
    """Return the distance from each row of `XA` to each row of `XB`, in float64, by any metric that SciPy names.

    >>> sr.scipy.spatial.distance.cdist([[0, 0], [3, 0]], [[3, 4]]).tolist()
    [[5.0], [4.0]]
    """
    a, b = as_arrays("cdist", XA, XB)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError(f"cdist: XA and XB must be 2-dimensional, with as many columns, not {a.shape} and {b.shape}")
    if callable(metric) or (isinstance(metric, str) and metric.startswith("test_")):
        raise lacking("cdist", "metrics that are functions")
    if not isinstance(metric, str):
        raise TypeError(f"cdist: metric must be a string identifier, not {metric!r}")
    if (function := _METRICS.get(metric.lower())) is None:
        raise ValueError(f"cdist: Unknown Distance Metric: {metric}")
    if unknown := set(kwargs) - set(list(inspect.signature(function).parameters)[2:]):
        raise TypeError(f"cdist: the metric {metric!r} takes no argument {min(unknown)!r}")
    if out is not None:
        require_writeable(out, "cdist")
        if (out.shape, out.dtype) != ((len(a), len(b)), FLOAT64) or not out.flags.c_contiguous:
            raise ValueError(f"cdist: out must be float64 in C order, of shape {(len(a), len(b))}")
    options = {name: _option(name, value, a) for name, value in kwargs.items()}
    return deliver(asarray(function(_real(a), _real(b), **options), order="C"), out, "cdist")
