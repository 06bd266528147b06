"""What lies beyond the ends of a signal, and the overlapping frames into which it is cut."""

from typing import Any

from shaderray._array import build
from shaderray._array.assignment import as_value
from shaderray._array.ndarray import Array, view_of
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate, place
from shaderray._numpy.manipulation.padding import pad
from shaderray._numpy.manipulation.shapes import section

# The modes of `upfirdn`.
MODES = "constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line"
# Those of `filtfilt` and `stft`, in the same words.
BOUNDARIES = {"even": "reflect", "odd": "antireflect", "constant": "edge"}


def with_zeros(x: Array, before: int, after: int, axis: int = -1, fill: Any = 0) -> Array:
    """Pad an axis. A negative width cuts it."""
    if not before and not after:
        return x
    axis %= x.ndim
    corner, shape = [0] * x.ndim, list(x.shape)
    corner[axis], shape[axis] = max(before, 0), before + x.shape[axis] + after
    kept = section(x, axis, max(-before, 0), max(x.shape[axis] + min(after, 0), 0))
    return kept if max(before, after) <= 0 else place(kept, corner, as_value(fill, x), tuple(shape))


def extended(x: Array, before: int, after: int, mode: str, fill: Any = 0) -> Array:
    """Pad the last axis in one of the `MODES`. A negative width cuts it."""
    if mode == "constant":
        return with_zeros(x, before, after, -1, fill)
    if min(before, after) < 0:
        return with_zeros(extended(x, max(before, 0), max(after, 0), mode), min(before, 0), min(after, 0))
    n, widths = x.shape[-1], [(0, 0)] * (x.ndim - 1) + [(before, after)]
    if mode in ("smooth", "line"):
        first, last, reach = x[..., :1], x[..., -1:], min(n - 1, 1 if mode == "smooth" else n)
        rise, fall = ((end - x[..., at, None]) / max(reach, 1) for end, at in ((first, reach), (last, -1 - reach)))
        steps = build.cast(build.iota(max(before, after) + 1, x.device), x.real.dtype)
        return concatenate([first + rise * steps[before:0:-1], x, last + fall * steps[1 : after + 1]], -1)
    if mode == "antisymmetric":
        mirrored, places = pad(x, widths, "symmetric"), build.iota(before + n + after, x.device)
        return where((places - before) // n & 1 == 1, -mirrored, mirrored)
    return pad(x, widths, "reflect", reflect_type="odd") if mode == "antireflect" else pad(x, widths, mode)


def frames(x: Array, length: int, step: int, axis: int = -1) -> Array:
    """Return a view of the frames that fit, `step` apart along an axis. Their samples are on a new last axis."""
    _, shape, strides, _ = x._view
    sizes, steps = [*shape, length], [*strides, strides[axis]]
    axis %= x.ndim
    sizes[axis], steps[axis] = max((shape[axis] - length) // step + 1, 0), strides[axis] * step
    return view_of(x, x._view._replace(shape=tuple(sizes), strides=tuple(steps)))
