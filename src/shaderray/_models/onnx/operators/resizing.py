"""Resize, an axis at a time. Which elements feed which depends only on the sizes, so the host tabulates it."""

from collections.abc import Callable
from math import ceil
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.table import Numbers, operator

Table: TypeAlias = NDArray[Any]
Coordinates = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]

_ROUNDINGS: dict[str, Callable[[Table], Table]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


class _Axis(NamedTuple):
    old: int
    new: int
    width: float  # `new`, before it was rounded
    start: float
    end: float

    def places(self, coordinates: str) -> Table:
        """Return where each new element lies among the old ones."""
        old, new, width, start, end = self
        steps = np.arange(new, dtype=np.float64)
        centres, spread = (steps + 0.5) * old / width - 0.5, steps * (old - 1) / max(new - 1, 1)
        return {
            "half_pixel": centres,
            "half_pixel_symmetric": centres + old / 2 * (1 - new / width),
            "pytorch_half_pixel": centres * (new > 1),
            "tf_half_pixel_for_nn": centres + 0.5,
            "align_corners": spread,
            "asymmetric": steps * old / width,
            "tf_crop_and_resize": spread * (end - start) + (start if new > 1 else (start + end) / 2) * (old - 1),
        }[coordinates]


def cubic(distance: Any, a: float) -> Any:
    """Return Keys's kernel at distances from 0 to 2, on the host or the device."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return np.where(distance <= 1, near, a * (distance - 1) * (distance - 2) * (distance - 2))


def _taps(places: Table, stretch: float, a: float | None) -> tuple[Table, Table]:
    """Return the neighbours of each place and their weights: linear, or cubic with the coefficient `a`."""
    radius = 1 if a is None else 2
    reach = ceil(radius * stretch)
    neighbours = np.floor(places) + np.arange(1 - reach, reach + 1)[:, None]
    distances = np.minimum(abs(neighbours - places) / stretch, radius)
    return neighbours, 1 - distances if a is None else cubic(distances, a)


def _rows(x: Array, axis: int, positions: Table) -> Array:
    return sr.take(x, np.clip(positions, 0, x.shape[axis] - 1).astype(np.int32), axis)


def _along(table: Table, axis: int, x: Array) -> Table:
    return table.reshape(table.shape + (1,) * (x.ndim - 1 - axis))


def _blended(x: Array, axis: int, neighbours: Table, weights: Table) -> Array:
    x = widened(x) if x.dtype.kind == "f" else x.astype(sr.float32)
    weights = _along((weights / weights.sum(0)).astype(x.dtype), axis, x)
    if len(neighbours) > 4:
        return sr.sum(_rows(x, axis, neighbours) * weights, axis)
    first, *others = (_rows(x, axis, row) * weight for row, weight in zip(neighbours, weights))
    return sr.asarray(sum(others, first))


def _widths(old: list[int], scales: Any, sizes: Any, policy: str) -> list[tuple[int, float]]:
    """Return each new size, and what it is before rounding."""
    if bool(scales) == bool(sizes) or len(scales or sizes) != len(old) or min(scales or sizes) < 0:
        raise ValueError(f"it needs either scales or sizes for the sizes {old}, not {scales} and {sizes}")
    if scales:  # in float32, so that 0.7 of 10 is 7
        return [(int(width), float(width)) for width in np.array(old, np.float32) * np.array(scales, np.float32)]
    if policy == "stretch":
        return [(size, size) for size in sizes]
    scale = (min if policy == "not_larger" else max)(new / size for new, size in zip(sizes, old))
    return [(int(size * scale + 0.5), size * scale) for size in old]


@operator("Resize", since=11)
def resize(
    x: Array,
    roi: Numbers = None,
    scales: Numbers = None,
    sizes: Numbers = None,
    *,
    antialias: int = 0,
    axes: list[int] | None = None,
    coordinate_transformation_mode: Coordinates = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"] = "round_prefer_floor",
) -> Array:
    axes, is_cropped = axes or list(range(x.ndim)), coordinate_transformation_mode == "tf_crop_and_resize"
    old, roi = [x.shape[axis] for axis in axes], roi if roi and is_cropped else [0] * len(axes) + [1] * len(axes)
    widths = _widths(old, scales, sizes, keep_aspect_ratio_policy)
    order = x._view.memory_order()  # so that the channels stay where they are in memory
    y = sr.transpose(x, order)
    for named, size, pair, start, end in zip(axes, old, widths, roi[: len(axes)], roi[len(axes) :], strict=True):
        axis, scaling = order.index(named % x.ndim), _Axis(size, *pair, start, end)
        if scaling == (size, size, size, 0, 1):
            continue
        places = scaling.places(coordinate_transformation_mode)
        if mode == "nearest":
            y = _rows(y, axis, _ROUNDINGS[nearest_mode](places))
        else:
            stretch = max(size / scaling.width, 1) if antialias else 1
            neighbours, weights = _taps(places, stretch, cubic_coeff_a if mode == "cubic" else None)
            is_counted = (neighbours >= 0) & (neighbours < size) if exclude_outside else True
            y = _blended(y, axis, neighbours, weights * is_counted)
        if is_cropped:
            y = sr.where(_along((places >= 0) & (places <= size - 1), axis, y), y, y.dtype.type(extrapolation_value))
    if y.dtype != x.dtype and x.dtype.kind in "iu":
        y = sr.clip(sr.rint(y), np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return sr.transpose(y, np.argsort(order).tolist()).astype(x.dtype, copy=False)


@operator("Upsample")
def upsample(x: Array, scales: Numbers, *, mode: Literal["nearest", "linear"] = "nearest") -> Array:
    return resize(x, None, scales, coordinate_transformation_mode="asymmetric", mode=mode, nearest_mode="floor")
