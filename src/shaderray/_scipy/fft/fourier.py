"""NumPy's transforms under SciPy's signatures. `overwrite_x` and `workers` change nothing."""

from typing import Any

from shaderray._array.ndarray import Array, ArrayLike, DeviceLike
from shaderray._numpy.fft import frequencies
from shaderray._numpy.fft.transforms import Kind, Norm, transform
from shaderray._scipy.fft.arguments import length_and_axis, lengths_and_axes, operand
from shaderray._scipy.lacking import lacking


def _one(name: str, x: Array, n: int | None, axis: int, norm: Norm, kind: Kind, inverse: bool) -> Array:
    _, axes = length_and_axis(name, x, n, axis)
    return transform(name, x, [n], axes, norm, None, kind, inverse)


def _several(name: str, x: Array, s: Any, axes: Any, norm: Norm, kind: Kind, inverse: bool) -> Array:
    lengths, axes = lengths_and_axes(name, x, s, axes)
    if kind != "complex" and not axes:
        raise ValueError(f"{name}: at least 1 axis must be transformed")
    if kind == "to real" and s is None:
        lengths = (*lengths[:-1], max(2 * lengths[-1] - 2, 1))
    return transform(name, x, lengths, axes, norm, None, kind, inverse)


def fft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the discrete Fourier transform along an axis, cut or padded to `n` points first.

    >>> sr.scipy.fft.fft([1, 2, 0, 0]).real
    Array([ 3.,  1., -1.,  1.])
    """
    return _one("fft", operand("fft", x, norm, workers, plan), n, axis, norm, "complex", inverse=False)


def ifft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `fft`.

    >>> sr.scipy.fft.ifft([4, 0, 0, 0]).real
    Array([1., 1., 1., 1.])
    """
    return _one("ifft", operand("ifft", x, norm, workers, plan), n, axis, norm, "complex", inverse=True)


def rfft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the transform of real numbers, at the `n // 2 + 1` frequencies that are not negative.

    >>> sr.scipy.fft.rfft([1, 2, 0, 0]).real
    Array([ 3.,  1., -1.])
    """
    return _one("rfft", operand("rfft", x, norm, workers, plan), n, axis, norm, "from real", inverse=False)


def irfft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `rfft`: `n` real numbers, by default an even count.

    >>> sr.scipy.fft.irfft([4, 0, 0])
    Array([1., 1., 1., 1.])
    """
    return _one("irfft", operand("irfft", x, norm, workers, plan), n, axis, norm, "to real", inverse=True)


def hfft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the real transform of a signal with Hermitian symmetry, given its first half.

    >>> sr.scipy.fft.hfft([1, 0, 0])
    Array([1., 1., 1., 1.])
    """
    return _one("hfft", operand("hfft", x, norm, workers, plan), n, axis, norm, "to real", inverse=False)


def ihfft(
    x: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `hfft`.

    >>> sr.scipy.fft.ihfft([4, 0, 0, 0]).real
    Array([1., 1., 1.])
    """
    return _one("ihfft", operand("ihfft", x, norm, workers, plan), n, axis, norm, "from real", inverse=True)


def fft2(
    x: ArrayLike, s: Any = None, axes: Any = (-2, -1), norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the transform along two axes.

    >>> sr.scipy.fft.fft2([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return _several("fft2", operand("fft2", x, norm, workers, plan), s, axes, norm, "complex", inverse=False)


def ifft2(
    x: ArrayLike, s: Any = None, axes: Any = (-2, -1), norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `fft2`.

    >>> sr.scipy.fft.ifft2([[11, -3], [-5, 1]]).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return _several("ifft2", operand("ifft2", x, norm, workers, plan), s, axes, norm, "complex", inverse=True)


def rfft2(
    x: ArrayLike, s: Any = None, axes: Any = (-2, -1), norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the transform of real numbers along two axes, of which the last is halved.

    >>> sr.scipy.fft.rfft2(sr.ones((4, 4))).shape
    (4, 3)
    """
    return _several("rfft2", operand("rfft2", x, norm, workers, plan), s, axes, norm, "from real", inverse=False)


def irfft2(
    x: ArrayLike, s: Any = None, axes: Any = (-2, -1), norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `rfft2`.

    >>> sr.scipy.fft.irfft2(sr.ones((4, 3))).shape
    (4, 4)
    """
    return _several("irfft2", operand("irfft2", x, norm, workers, plan), s, axes, norm, "to real", inverse=True)


def fftn(
    x: ArrayLike, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the transform along several axes; by default all, or the last `len(s)`.

    >>> sr.scipy.fft.fftn(sr.ones((2, 2, 2)), s=[4]).shape
    (2, 2, 4)
    """
    return _several("fftn", operand("fftn", x, norm, workers, plan), s, axes, norm, "complex", inverse=False)


def ifftn(
    x: ArrayLike, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `fftn`.

    >>> sr.scipy.fft.ifftn(sr.ones((2, 2, 2)))[0, 0, 0].item()
    (1+0j)
    """
    return _several("ifftn", operand("ifftn", x, norm, workers, plan), s, axes, norm, "complex", inverse=True)


def rfftn(
    x: ArrayLike, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the transform of real numbers along several axes, of which the last is halved.

    >>> sr.scipy.fft.rfftn(sr.ones((2, 2, 8))).shape
    (2, 2, 5)
    """
    return _several("rfftn", operand("rfftn", x, norm, workers, plan), s, axes, norm, "from real", inverse=False)


def irfftn(
    x: ArrayLike, s: Any = None, axes: Any = None, norm: Norm = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Array:  # fmt: skip
    """Return the inverse of `rfftn`.

    >>> sr.scipy.fft.irfftn(sr.ones((2, 3)), s=(2, 5)).shape
    (2, 5)
    """
    return _several("irfftn", operand("irfftn", x, norm, workers, plan), s, axes, norm, "to real", inverse=True)


def _require_ours(name: str, xp: Any) -> None:
    if xp is not None and xp.__name__ != "shaderray":
        raise lacking(name, f"a way to make the arrays of {xp.__name__}")


def fftfreq(n: int, d: ArrayLike = 1.0, *, xp: Any = None, device: DeviceLike = None) -> Array:
    """Return the frequency of each term of `fft`, for `n` samples that lie `d` apart.

    >>> sr.scipy.fft.fftfreq(4, 0.25)
    Array([ 0.,  1., -2., -1.])
    """
    _require_ours("fftfreq", xp)
    return frequencies.fftfreq(n, d, device)


def rfftfreq(n: int, d: ArrayLike = 1.0, *, xp: Any = None, device: DeviceLike = None) -> Array:
    """Return the frequency of each term of `rfft`, for `n` samples that lie `d` apart.

    >>> sr.scipy.fft.rfftfreq(4, 0.25)
    Array([0., 1., 2.])
    """
    _require_ours("rfftfreq", xp)
    return frequencies.rfftfreq(n, d, device)
