"""Filters that feed their results back: forward, and forward and then backward."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT64, DType
from shaderray._numpy.fft.lengths import resized
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._scipy.lacking import lacking
from shaderray._scipy.signal import gustafsson
from shaderray._scipy.signal.block_scan import scanned
from shaderray._scipy.signal.coefficients import Numbers, lengthened, taken, uploaded
from shaderray._scipy.signal.edges import BOUNDARIES, extended
from shaderray._scipy.signal.polyphase import filtered

_SHORT = 17  # coefficients. A longer numerator is a convolution of its own, and a longer denominator may be a comb.
_MOST_ORDER = 1024  # the tables grow as its square
_SECTIONS = 4  # in one scan; more would lose accuracy to the gains between them


def _signal(name: str, x: ArrayLike, axis: int, *others: Any) -> tuple[Array, int]:
    """Return `x` with `axis` last, and that axis."""
    x = on_device(x, common_device((x, *others), name), name)
    if not x.ndim:
        raise ValueError(f"{name}: x must be at least 1-D")
    axis = normalize_axis_index(axis, x.ndim, name)
    return moveaxis(x, axis, -1), axis


def _polynomials(name: str, b: Any, a: Any, x: Array) -> tuple[Numbers, Numbers, Array]:
    """Return `x` too, which carries the check of coefficients that are on the device."""
    b, a = map(np.atleast_1d, taken(name, x.device, b, a))
    for letter, numbers in ("b", b), ("a", a):
        if numbers.ndim != 1 or not numbers.size:
            raise ValueError(
                f"{name}: Parameter {letter} is not a non-empty 1d array, since its shape is {numbers.shape}"
            )
    return b, a, unless(a[0] == 0, x, ValueError(f"{name}: the filter coefficient a[0] must not be 0"))


def _sections(name: str, sos: Any, x: Array) -> tuple[Numbers, Array]:
    sos = np.atleast_2d(*taken(name, x.device, sos))
    if sos.ndim != 2:
        raise ValueError(f"{name}: sos array must be 2D, not of shape {sos.shape}")
    if sos.shape[1] != 6:
        raise ValueError(f"{name}: sos array must be shape (n_sections, 6), not {sos.shape}")
    return sos, unless(sos[:, 3] != 1, x, ValueError(f"{name}: sos[:, 3] should be all ones"))


def _floats(*arrays: Numbers) -> DType:
    dtype = np.result_type(*(x.dtype for x in arrays if x is not None))
    return FLOAT64 if dtype.kind not in "fc" else np.result_type(dtype, np.float32)


def _by_poles(name: str, a: Numbers, x: Array) -> Array:
    """Filter by the denominator alone. A comb, with a coefficient at every few lags, is that many shorter filters."""
    gap = 1 if isinstance(a, Array) else math.gcd(*np.flatnonzero(a).tolist())
    if len(a) == 1 or not gap or not x.size:
        return x
    a, (*batch, n) = a[::gap], x.shape
    if len(a) - 1 > _MOST_ORDER:
        raise lacking(name, f"recursive filters of an order above {_MOST_ORDER}, such as {len(a) - 1}")
    rounds = -(-n // gap)
    phases = resized(x, rounds * gap).reshape(*batch, rounds, gap).mT
    return scanned(lengthened(a[:1], len(a))[None], a[None], phases)[0].mT.reshape(*batch, rounds * gap)[..., :n]


def _by_polynomials(name: str, b: Numbers, a: Numbers, x: Array, delays: Array | None = None) -> tuple[Array, Any]:
    n, length = x.shape[-1], max(len(a), len(b))
    if not x.size:
        return x.copy(), None if delays is None else delays.copy()
    if len(a) > 1 and (length <= _SHORT or len(b) == len(a) <= 4 * _SHORT):
        return scanned(lengthened(b, length)[None], lengthened(a, length)[None], x, delays)
    b, a = (numbers.astype(np.result_type(a, b, FLOAT64)) / a[0] for numbers in (b, a))
    taps = uploaded(b, x.dtype, x.device)
    if delays is None:
        return _by_poles(name, a, filtered(taps, x, 0, n)), None
    # The delays are what earlier samples and results still add to the coming ones.
    sums = filtered(taps, x, 0, n + length - 1) + resized(delays, n + length - 1)
    y = _by_poles(name, a, sums[..., :n])
    if len(a) == 1:
        return y, sums[..., n:].copy()
    return y, sums[..., n:] - filtered(uploaded(a, x.dtype, x.device), y, n, length - 1)


def _by_sections(sos: Numbers, x: Array, delays: Array | None = None) -> tuple[Array, Any]:
    """The `delays` of all sections are on the last axis."""
    if not x.size or not len(sos):
        return x.copy(), None if delays is None else delays.copy()
    finals: list[Any] = []
    for first in range(0, len(sos), _SECTIONS):
        part = sos[first : first + _SECTIONS]
        own = None if delays is None else delays[..., 2 * first : 2 * (first + _SECTIONS)]
        x, final = scanned(part[:, :3], part[:, 3:], x, own)
        finals.append(final)
    return x, None if delays is None else concatenate(finals, -1)


def lfilter(b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None) -> Any:
    """Filter an axis by the numerator `b` and the denominator `a`. Given the delays `zi`, return the final ones too.

    >>> sr.scipy.signal.lfilter([1], [1, -0.5], [8.0, 0, 0, 0])
    Array([8., 4., 2., 1.])
    """
    x, axis = _signal("lfilter", x, axis, b, a, zi)
    b, a, x = _polynomials("lfilter", b, a, x)
    if zi is None:
        return moveaxis(_by_polynomials("lfilter", b, a, build.cast(x, _floats(b, a, x)))[0], -1, axis)
    delays, shape = on_device(zi, x.device, "lfilter"), list(x.shape[:-1])
    shape.insert(axis, max(len(a), len(b)) - 1)
    if delays.ndim != x.ndim or delays.shape[axis] != shape[axis] or not build.fits_broadcast(delays.shape, (*shape,)):
        raise ValueError(f"lfilter: Unexpected shape for parameter zi: expected {(*shape,)}, found {delays.shape}")
    dtype = _floats(b, a, x, delays)
    delays = moveaxis(build.stretch(build.cast(delays, dtype), (*shape,)), axis, -1)
    return tuple(moveaxis(y, -1, axis) for y in _by_polynomials("lfilter", b, a, build.cast(x, dtype), delays))


def sosfilt(sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None) -> Any:
    """Filter an axis by second-order sections. Given the delays `zi`, return the final ones too.

    >>> sr.scipy.signal.sosfilt([[1, 1, 0, 1, 0, 0]], [1.0, 2, 3])
    Array([1., 3., 5.])
    """
    x, axis = _signal("sosfilt", x, axis, sos, zi)
    sections, x = _sections("sosfilt", sos, x)
    if zi is None:
        return moveaxis(_by_sections(sections, build.cast(x, _floats(sections, x)))[0], -1, axis)
    delays, batch, count = on_device(zi, x.device, "sosfilt"), x.shape[:-1], len(sections)
    if delays.shape != (shape := (count, *batch[:axis], 2, *batch[axis:])):
        raise ValueError(f"sosfilt: Invalid zi shape. It must be {shape}, not {delays.shape}")
    dtype = _floats(sections, x, delays)
    delays = moveaxis(build.cast(delays, dtype), (0, axis + 1), (-2, -1)).reshape(*batch, 2 * count)
    y, final = _by_sections(sections, build.cast(x, dtype), delays)
    return moveaxis(y, -1, axis), moveaxis(final.reshape(*batch, count, 2), (-2, -1), (0, axis + 1))


def _both_ways(
    name: str, run: Callable[[Array], Array], b: Numbers, a: Numbers, x: Array, padtype: str | None, padlen: int,
    unused: Array | None = None,
) -> Array:  # fmt: skip
    """Each pass starts as if its first sample had always been there. So it filters the departures from that sample.

    Where only the device knows the length of the padding, `padlen` is the longest, of which so much is `unused`.
    """
    if padtype is not None and padtype not in BOUNDARIES:
        raise ValueError(
            f"{name}: Unknown value {padtype!r} given to padtype. It must be 'even', 'odd', 'constant' or None"
        )
    n, edge = x.shape[-1], 0 if padtype is None else max(operator.index(padlen), 0)
    short = ValueError(f"{name}: The length of the input vector x must be greater than padlen, which is {edge}.")
    if n <= edge:
        x = unless(np.True_ if unused is None or not n else n + unused <= edge, x, short)
    wide = np.result_type(a, b, FLOAT64 if isinstance(a, Array) else np.longdouble)
    top, bottom = (numbers.astype(wide).sum(-1) for numbers in (b, a))
    error = np.linalg.LinAlgError(f"{name}: the filter has a pole at 1, so it has no steady state to start from")
    x = unless(bottom == 0, x, error)
    gain = uploaded((top / bottom).prod(), x.dtype, x.device)
    x = extended(x, edge, edge, BOUNDARIES[padtype]) if edge and padtype else x

    def turned(x: Array) -> tuple[Array, Array]:
        if unused is None:
            return run(x - x[..., :1])[..., ::-1], x[..., :1]
        first = pick(x, x.ndim - 1, unused[None])
        return run(where(build.iota(x.shape[-1], x.device) < unused, 0, x - first))[..., ::-1], first

    backward, first = turned(x)
    y, last = turned(backward)
    return y[..., edge : edge + n] + gain * (last + gain * first)


def filtfilt(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None,
    method: str = "pad", irlen: int | None = None,
) -> Array:  # fmt: skip
    """Apply `lfilter` forward and then backward, which delays nothing.

    >>> sr.scipy.signal.filtfilt([0.5, 0.5], [1], [0.0, 0, 4, 0, 0], padlen=1)
    Array([0., 1., 2., 1., 0.])
    """
    if method not in ("pad", "gust"):
        raise ValueError(f"filtfilt: method must be 'pad' or 'gust', not {method!r}")
    x, axis = _signal("filtfilt", x, axis, b, a)
    top, bottom, x = _polynomials("filtfilt", b, a, x)
    x = build.cast(x, _floats(top, bottom, x))

    def run(x: Array) -> Array:
        return _by_polynomials("filtfilt", top, bottom, x)[0]

    if method == "gust":
        if irlen is not None and operator.index(irlen) < 1:
            raise ValueError(f"filtfilt: irlen must be positive, not {irlen}")
        return moveaxis(gustafsson.both_ways(run, top, bottom, x, irlen), -1, axis)
    padlen = 3 * max(len(top), len(bottom)) if padlen is None else padlen
    return moveaxis(_both_ways("filtfilt", run, top, bottom, x, padtype, padlen), -1, axis)


def sosfiltfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None
) -> Array:
    """Apply `sosfilt` forward and then backward, which delays nothing.

    >>> sr.scipy.signal.sosfiltfilt([[0.5, 0.5, 0, 1, 0, 0]], [0.0, 0, 4, 0, 0], padlen=1)
    Array([0., 1., 2., 1., 0.])
    """
    x, axis = _signal("sosfiltfilt", x, axis, sos)
    sections, x = _sections("sosfiltfilt", sos, x)
    x = build.cast(x, _floats(sections, x))
    b, a, unused = sections[:, :3], sections[:, 3:], None
    if padlen is None and padtype is not None:
        padlen, unused = 3 * (2 * len(sections) + 1), 3 * (sections[:, 2::3] == 0).sum(0).min()
        if not isinstance(unused, Array):
            padlen, unused = padlen - int(unused), None
    y = _both_ways("sosfiltfilt", lambda x: _by_sections(sections, x)[0], b, a, x, padtype, padlen or 0, unused)
    return moveaxis(y, -1, axis)
