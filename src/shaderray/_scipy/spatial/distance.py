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
from shaderray._scipy.spatial.condensed import above_diagonal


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


def _seuclidean(a: Array, b: Array, V: Array) -> Array:
    return _euclidean(a, b, 1 / V)


def _mahalanobis(a: Array, b: Array, VI: Array) -> Array:
    points = concatenate([a, b])
    # The gap times VI is the gap of the points times VI, which spares each pair a product with a matrix.
    mapped = (points - points.mean(axis=0)) @ VI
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


def _real(x: Array, operation: str) -> Array:
    if x.dtype.kind == "c":
        raise ValueError(f"{operation}: Unsupported dtype {x.dtype}; coordinates are real")
    return build.cast(x, FLOAT64)


def _option(name: str, value: Any, a: Array, operation: str) -> Any:
    if name == "p" and decide(value <= 0):
        raise ValueError(f"{operation}: p must be greater than 0, not {value}")
    if name == "p" or value is None:
        return value
    x, shape = _real(as_arrays(operation, a, value)[1], operation), a.shape[1:] * (2 if name == "VI" else 1)
    if x.shape != shape:
        raise ValueError(
            f"{operation}: {name} must have the shape {shape}, for points of that many dimensions, not {x.shape}"
        )
    if name != "w":
        return x
    is_negative = x < 0 if isinstance(value, Array) else np.asarray(value) < 0
    return unless(is_negative, x, ValueError(f"{operation}: Input weights should be all non-negative"))


def _inverse_covariance(points: Array, operation: str) -> Array:
    count, dimensions = points.shape
    if count <= dimensions:
        raise ValueError(
            f"{operation}: the covariance of {count} points in {dimensions} dimensions is singular; pass VI"
        )
    centred = points - points.mean(axis=0)
    return inv(centred.T @ centred / (count - 1))


def _metric(metric: Any, keywords: dict[str, Any], operation: str) -> Callable[..., Array]:
    if callable(metric) or (isinstance(metric, str) and metric.startswith("test_")):
        raise lacking(operation, "metrics that are functions")
    if not isinstance(metric, str):
        raise TypeError(f"{operation}: metric must be a string identifier, not {metric!r}")
    if (function := _METRICS.get(metric.lower())) is None:
        raise ValueError(f"{operation}: Unknown Distance Metric: {metric}")
    if unknown := set(keywords) - set(list(inspect.signature(function).parameters)[2:]):
        raise TypeError(f"{operation}: the metric {metric!r} takes no argument {min(unknown)!r}")
    return function


def _distances(sets: list[Array], metric: Any, keywords: dict[str, Any], operation: str) -> Array:
    """Return the distances between two sets of points, or within one."""
    function, sets = _metric(metric, keywords, operation), [_real(x, operation) for x in sets]
    options = {name: _option(name, value, sets[0], operation) for name, value in keywords.items()}
    if function is _seuclidean and options.get("V") is None:
        options["V"] = var(concatenate(sets), axis=0, ddof=1)
    if function is _mahalanobis and options.get("VI") is None:
        options["VI"] = _inverse_covariance(concatenate(sets), operation)
    return asarray(function(sets[0], sets[-1], **options), order="C")


def _require_fit(out: Array | None, shape: tuple[int, ...], operation: str) -> None:
    if out is not None:
        require_writeable(out, operation)
        if (out.shape, out.dtype) != (shape, FLOAT64) or not out.flags.c_contiguous:
            raise ValueError(f"{operation}: out must be float64 in C order, of shape {shape}")


def cdist(XA: ArrayLike, XB: ArrayLike, metric: Any = "euclidean", *, out: Array | None = None, **kwargs: Any) -> Array:
    """Return the distance from each row of `XA` to each row of `XB`, in float64, by any metric that SciPy names.

    >>> sr.scipy.spatial.distance.cdist([[0, 0], [3, 0]], [[3, 4]]).tolist()
    [[5.0], [4.0]]
    """
    a, b = as_arrays("cdist", XA, XB)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError(f"cdist: XA and XB must be 2-dimensional, with as many columns, not {a.shape} and {b.shape}")
    _require_fit(out, (len(a), len(b)), "cdist")
    return deliver(_distances([a, b], metric, kwargs, "cdist"), out, "cdist")


def pdist(X: ArrayLike, metric: Any = "euclidean", *, out: Array | None = None, **kwargs: Any) -> Array:
    """Return the distance from each row of `X` to each later row, as one vector. The metrics are those of `cdist`.

    >>> sr.scipy.spatial.distance.pdist([[0, 0], [3, 0], [3, 4]]).tolist()
    [3.0, 5.0, 4.0]
    """
    (x,) = as_arrays("pdist", X)
    if x.ndim != 2:
        raise ValueError(f"pdist: X must be 2-dimensional, not of shape {x.shape}")
    _require_fit(out, (len(x) * (len(x) - 1) // 2,), "pdist")
    return deliver(above_diagonal(_distances([x], metric, kwargs, "pdist")), out, "pdist")
