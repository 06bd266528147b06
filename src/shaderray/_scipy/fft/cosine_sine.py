"""The discrete cosine and sine transforms. Each is a real FFT, between steps that fuse into its neighbours."""

import math
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import from_host
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import DType
from shaderray._graph.view import Shape
from shaderray._numpy.fft.lengths import resized
from shaderray._numpy.fft.transforms import Norm, irfft, norm_factor, rfft
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import along
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._runtime.backend import Device
from shaderray._scipy.fft.arguments import length_and_axis, lengths_and_axes, operand

_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
_ROOT = math.sqrt(2)


@kept_on_device
def _half_step_turns(n: int, first: float, rest: float, dtype: DType, device: Device) -> Array:
    """Return the phases that delay `n` samples by half of one, in a period of `2 * n`, with these magnitudes."""
    turns = rest * np.exp(-0.5j * np.pi / n * np.arange(n // 2 + 1))
    turns[0] = first
    return from_host(turns.astype(np.result_type(dtype, 1j)), device, "dct")


class _Axis:
    """The transforms along one axis of real arrays, each times `factor`."""

    def __init__(self, axis: int, factor: float, is_orthogonal: bool) -> None:
        self.axis, self.factor, self.end = axis, factor, _ROOT if is_orthogonal else 1.0

    def cut(self, x: Array, start: int | None, stop: int | None, step: int = 1) -> Array:
        return x[(slice(None),) * self.axis + (slice(start, stop, step),)]

    def flipped(self, x: Array) -> Array:
        return self.cut(x, None, None, -1)

    def places(self, x: Array) -> Array:
        return along(build.iota(x.shape[self.axis], x.device), self.axis, x.ndim)

    def alternated(self, x: Array) -> Array:
        return where(self.places(x) & 1 == 1, -x, x)

    def turns(self, x: Array, first: float, rest: float) -> Array:
        table = _half_step_turns(x.shape[self.axis], first * self.factor, rest * self.factor, x.dtype, x.device)
        return along(table, self.axis, x.ndim)

    def cosine_1(self, x: Array) -> Array:
        is_end = self.places(x) % (x.shape[self.axis] - 1) == 0
        x = x if self.end == 1 else where(is_end, x * self.end, x)
        y = rfft(concatenate([x, self.cut(x, -2, 0, -1)], self.axis), axis=self.axis).real * self.factor
        return y if self.end == 1 else where(is_end, y / self.end, y)

    def cosine_2(self, x: Array) -> Array:
        """Makhoul's method: the even samples, and then the odd ones backward, need a transform of only `n` points."""
        n, axis = x.shape[self.axis], self.axis
        folded = concatenate([self.cut(x, 0, None, 2), self.flipped(self.cut(x, 1, None, 2))], axis)
        z = rfft(folded, axis=axis) * self.turns(x, 2 / self.end, 2)
        return concatenate([z.real, -self.cut(z.imag, (n - 1) // 2, 0, -1)], axis)

    def cosine_3(self, x: Array) -> Array:
        """The transpose of `cosine_2`."""
        n, axis = x.shape[self.axis], self.axis
        mirror = self.flipped(resized(self.cut(x, (n + 1) // 2, None), n // 2 + 1, axis))
        z = from_parts(self.cut(x, 0, n // 2 + 1), mirror) * self.turns(x, self.end, 1)
        k = build.iota(n, x.device)
        return pick(irfft(z.conj(), n, axis, "forward"), axis, where(k & 1 == 1, n - 1 - (k >> 1), k >> 1))

    def cosine_4(self, x: Array) -> Array:
        """Its frequencies are the odd ones of type 2, at twice the length."""
        return self.cut(self.cosine_2(resized(x, 2 * x.shape[self.axis], self.axis)), 1, None, 2)

    def cosine(self, x: Array, kind: int) -> Array:
        return (self.cosine_1, self.cosine_2, self.cosine_3, self.cosine_4)[kind - 1](x)

    def sine(self, x: Array, kind: int) -> Array:
        if kind == 2:
            return self.flipped(self.cosine_2(self.alternated(x)))
        if kind > 2:
            return self.alternated(self.cosine(self.flipped(x), kind))
        # Padded to the period, the samples have half the sums of their odd extension.
        n = x.shape[self.axis]
        delayed = self.flipped(resized(self.flipped(x), n + 1, self.axis))
        return self.cut(rfft(delayed, 2 * n + 2, self.axis).imag, 1, -1) * (-2 * self.factor)


@macro
def _of_real(x: Array, is_sine: bool, kind: int, axes: Shape, norm: Norm, inverse: bool, is_orthogonal: bool) -> Array:
    for axis in reversed(axes):
        period = 2 * (x.shape[axis] + (0 if kind > 1 else 1 if is_sine else -1))
        steps = _Axis(axis, norm_factor(period, norm, inverse), is_orthogonal)
        x = steps.sine(x, kind) if is_sine else steps.cosine(x, kind)
    return x.copy()


def _transform(name: str, x: Array, kind: int, lengths: Shape, axes: Shape, norm: Norm, orthogonalize: Any) -> Array:
    is_sine, inverse = "dst" in name, name.startswith("i")
    if kind not in _INVERSE_TYPES:
        raise ValueError(f"{name}: invalid type {kind!r}; it must be 1, 2, 3 or 4")
    if kind == 1 and not is_sine and 1 in lengths:
        raise RuntimeError(f"{name}: type 1 needs at least 2 points, not {list(lengths)}")
    for n, axis in zip(lengths, axes):
        x = resized(x, n, axis)
    if not x.size:
        return x.copy()
    is_orthogonal = norm == "ortho" if orthogonalize is None else decide(orthogonalize)
    options = is_sine, _INVERSE_TYPES[kind] if inverse else int(kind), axes, norm, inverse, is_orthogonal
    if x.dtype.kind == "c":
        return from_parts(_of_real(x.real, *options), _of_real(x.imag, *options))
    return _of_real(x, *options)


def dct(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the discrete cosine transform of `type` 1 to 4 along an axis.

    >>> sr.scipy.fft.dct([1, 1, 1, 1])[0].item()
    8.0
    """
    x = operand("dct", x, norm, workers)
    return _transform("dct", x, type, *length_and_axis("dct", x, n, axis), norm, orthogonalize)


def idct(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the inverse of `dct`.

    >>> sr.scipy.fft.idct([8, 0, 0, 0])
    Array([1., 1., 1., 1.])
    """
    x = operand("idct", x, norm, workers)
    return _transform("idct", x, type, *length_and_axis("idct", x, n, axis), norm, orthogonalize)


def dst(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the discrete sine transform of `type` 1 to 4 along an axis.

    >>> sr.scipy.fft.dst([1, -1, 1, -1])[-1].item()
    8.0
    """
    x = operand("dst", x, norm, workers)
    return _transform("dst", x, type, *length_and_axis("dst", x, n, axis), norm, orthogonalize)


def idst(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the inverse of `dst`.

    >>> sr.scipy.fft.idst([0, 0, 0, 8])
    Array([ 1., -1.,  1., -1.])
    """
    x = operand("idst", x, norm, workers)
    return _transform("idst", x, type, *length_and_axis("idst", x, n, axis), norm, orthogonalize)


def dctn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the discrete cosine transform along several axes; by default, all.

    >>> sr.scipy.fft.dctn(sr.ones((2, 2)))[0, 0].item()
    16.0
    """
    x = operand("dctn", x, norm, workers)
    return _transform("dctn", x, type, *lengths_and_axes("dctn", x, s, axes), norm, orthogonalize)


def idctn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the inverse of `dctn`.

    >>> sr.scipy.fft.idctn([[16, 0], [0, 0]]).tolist()
    [[1.0, 1.0], [1.0, 1.0]]
    """
    x = operand("idctn", x, norm, workers)
    return _transform("idctn", x, type, *lengths_and_axes("idctn", x, s, axes), norm, orthogonalize)


def dstn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the discrete sine transform along several axes; by default, all.

    >>> sr.scipy.fft.dstn([[1, -1], [-1, 1]])[1, 1].item()
    16.0
    """
    x = operand("dstn", x, norm, workers)
    return _transform("dstn", x, type, *lengths_and_axes("dstn", x, s, axes), norm, orthogonalize)


def idstn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, orthogonalize: bool | None = None,
) -> Array:  # fmt: skip
    """Return the inverse of `dstn`.

    >>> sr.scipy.fft.idstn([[0, 0], [0, 16]]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    x = operand("idstn", x, norm, workers)
    return _transform("idstn", x, type, *lengths_and_axes("idstn", x, s, axes), norm, orthogonalize)
