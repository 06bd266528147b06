"""Samples pictures at places that are computed on the device. The centres of pixels lie at whole numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import as_value
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.dtypes import FLOAT32, DType
from shaderray._image.resizing import between, pictures
from shaderray._nn.operands import host_or_device_indices, per_axis, real_arrays, require_choice, require_fit
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.gather import gather_elements, in_range
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.arithmetic import isfinite, minimum
from shaderray._numpy.math.transcendental import cos, sin
from shaderray._numpy.unused_gradients import weighted
from shaderray._scipy.ndimage.blending import blended, cell_of

_FAR = 2.0**30  # int32 holds any pixel up to here, and its neighbour

# Which pixel stands for one beyond the edges. The names are those of `pad`.
_MODES: dict[str, Callable[[Array, int], Array]] = {
    "constant": lambda at, size: at,
    "edge": lambda at, size: clip(at, 0, size - 1),
    "symmetric": lambda at, size: minimum(at % (2 * size), (-1 - at) % (2 * size)),
    "wrap": lambda at, size: at % size,
}

_between = has_gradient(
    lambda g, _, low, high, fraction: weighted(g, 1 - fraction),
    lambda g, _, low, high, fraction: weighted(g, fraction),
    lambda g, _, low, high, fraction: weighted(g, high - low),
)(between)


def _sampled(read: Callable[[Array, Array], Array], y: Array, x: Array, method: str) -> Array:
    """Return the values at the places (y, x), given how to `read` whole pixels."""
    (top, down), (left, right) = cell_of(clip(y, -_FAR, _FAR)), cell_of(clip(x, -_FAR, _FAR))
    if method == "nearest":
        return read(top + (down >= 0.5), left + (right >= 0.5))
    rows, columns = (top, top + 1), (left, left + 1)
    mixes = lambda low, high: _between(low, high, down), lambda low, high: _between(low, high, right)
    return blended(lambda i, j: read(rows[i], columns[j]), 2, mixes)


def _operands(operation: str, images: ArrayLike, method: str, fill_value: ArrayLike, *others: Any) -> Any:
    """Return the dtype of the result, the images, and the fill value."""
    device = common_device((images, fill_value, *others), operation)
    dtype, x = pictures(operation, on_device(images, device, operation), method)
    fill = as_value(fill_value, x, operation)
    require_fit(operation, "fill_value", fill, x.shape[-1:])
    return dtype, x, fill


def _geometry(operation: str, value: ArrayLike, images: Array) -> Array:
    """Return numbers that say where to sample: in float64 for such images, and otherwise in float32."""
    (given,) = real_arrays(operation, on_device(value, images.device, operation))
    return build.cast(given, _place_dtype(images))


def _place_dtype(images: Array) -> DType:
    return images.dtype if images.dtype == np.float64 else FLOAT32


def _pixels(count: int, images: Array) -> Array:
    return build.cast(build.iota(count, images.device), _place_dtype(images))


def _warped(operation: str, images: Array, y: Array, x: Array, method: str, mode: str, fill: Array) -> Array:
    """Sample `images` at places of shape (..., height, width, 1), whose leading axes broadcast with theirs."""
    require_choice(operation, "mode", mode, tuple(_MODES))
    height, width = images.shape[-3:-1]
    source = moveaxis(images, (-3, -2), (0, 1))
    source = view_of(source, source._view.insert_axes(source.ndim - 1, 2))

    def read(row: Array, column: Array) -> Array:
        values = gather_elements(source, [_MODES[mode](row, height), _MODES[mode](column, width)], operation)
        if mode != "constant":
            return values
        return where((row >= 0) & (row < height) & (column >= 0) & (column < width), values, fill)

    is_place = isfinite(y) & isfinite(x)
    return where(is_place, _sampled(read, where(is_place, y, 0), where(is_place, x, 0), method), fill)


def _require_batch(operation: str, name: str, given: Array, own_axes: int, images: Array) -> None:
    try:
        np.broadcast_shapes(given.shape[: given.ndim - own_axes], images.shape[:-3])
    except ValueError:
        raise ValueError(
            f"{operation}: {name} of shape {given.shape} does not match the batch of images of shape {images.shape}"
        ) from None


def transform(
    images: ArrayLike,
    matrix: ArrayLike,
    size: Any = None,
    *,
    method: str = "bilinear",
    mode: str = "constant",
    fill_value: ArrayLike = 0,
) -> Array:
    """Warp `images` by a projective `matrix`, (..., 3, 3), which takes (x, y, 1) of the result to its source.

    `size` is that of the result; by default, that of the images. Beyond their edges they go on as `pad` would have
    them in the `mode` "constant", "edge", "symmetric" or "wrap". `fill_value` may differ for each channel.

    >>> sr.image.transform(sr.asarray([[[2.0], [4.0]]]), [[1, 0, 0.5], [0, 1, 0], [0, 0, 1]]).ravel()
    Array([3., 2.])
    """
    name = "transform"
    dtype, images, fill = _operands(name, images, method, fill_value, matrix)
    matrix = _geometry(name, matrix, images)
    if matrix.shape[-2:] != (3, 3):
        raise ValueError(
            f"{name}: images of shape {images.shape} need a matrix of shape (..., 3, 3), not {matrix.shape}"
        )
    _require_batch(name, "matrix", matrix, 2, images)
    height, width = images.shape[-3:-1] if size is None else per_axis(name, "size", size, images.shape, 2)
    rows, columns = _pixels(height, images)[:, None, None], _pixels(width, images)[:, None]
    entries = matrix[..., None, None, None, :, :]
    x, y, depth = (entries[..., k, 0] * columns + entries[..., k, 1] * rows + entries[..., k, 2] for k in range(3))
    return build.cast(_warped(name, images, y / depth, x / depth, method, mode, fill), dtype)


def rotate(
    images: ArrayLike,
    angle: ArrayLike,
    *,
    center: ArrayLike = None,
    method: str = "bilinear",
    mode: str = "constant",
    fill_value: ArrayLike = 0,
) -> Array:
    """Turn `images` anticlockwise by `angle`, in radians, about the point `center`, (x, y); by default, the middle.

    Each image may have its own angle and centre. The other arguments are those of `transform`.

    >>> sr.image.rotate(sr.arange(4).reshape(2, 2, 1), sr.pi / 2, method="nearest")[..., 0].tolist()
    [[1, 3], [0, 2]]
    """
    name = "rotate"
    dtype, images, fill = _operands(name, images, method, fill_value, angle, center)
    height, width = images.shape[-3:-1]
    angle = _geometry(name, angle, images)
    _require_batch(name, "angle", angle, 0, images)
    across: Any = (width - 1) / 2
    down: Any = (height - 1) / 2
    if center is not None:
        center = _geometry(name, center, images)
        if center.shape[-1:] != (2,):
            raise ValueError(f"{name}: images of shape {images.shape} need a center (x, y), not shape {center.shape}")
        _require_batch(name, "center", center, 1, images)
        across, down = center[..., 0, None, None, None], center[..., 1, None, None, None]
    rows, columns = _pixels(height, images)[:, None, None] - down, _pixels(width, images)[:, None] - across
    cosine, sine = (function(angle)[..., None, None, None] for function in (cos, sin))
    y, x = columns * sine + rows * cosine + down, columns * cosine - rows * sine + across
    return build.cast(_warped(name, images, y, x, method, mode, fill), dtype)


def _spaced(start: Array, stop: Array, count: int, size: int, images: Array) -> Array:
    """Return (boxes, count) places between shares of an axis of `size` pixels. The ends are met exactly."""
    steps = _pixels(count, images) / (count - 1) if count > 1 else build.constant(0.5, start.dtype, start.device)
    return _between(start[:, None], stop[:, None], steps) * (size - 1)


def crop_and_resize(
    images: ArrayLike,
    boxes: ArrayLike,
    indices: ArrayLike,
    size: Any,
    *,
    method: str = "bilinear",
    fill_value: ArrayLike = 0,
) -> Array:
    """Cut each of `boxes` out of the image of a batch that `indices` names, and resize it to `size`.

    A box is (top, left, bottom, right), where 0 is the first pixel and 1 the last. Those are the places of its
    corner pixels, so ends that are swapped flip it. A place outside the image gives `fill_value`.

    >>> sr.image.crop_and_resize(sr.arange(5.0).reshape(1, 1, 5, 1), [[0, 0.25, 1, 0.5]], [0], (1, 3)).ravel()
    Array([1. , 1.5, 2. ])
    """
    name = "crop_and_resize"
    dtype, images, fill = _operands(name, images, method, fill_value, boxes, indices)
    boxes, chosen = _geometry(name, boxes, images), host_or_device_indices(name, "indices", indices, images.device)
    if images.ndim != 4 or chosen.ndim != 1 or boxes.shape != (*chosen.shape, 4):
        raise ValueError(
            f"{name}: images, boxes and indices need the shapes (batch, height, width, channels), (boxes, 4) and "
            f"(boxes,), not {images.shape}, {boxes.shape} and {chosen.shape}"
        )
    chosen = in_range(chosen, len(images), 0, images.device, name)[:, None, None, None]
    (rows, columns), (height, width) = per_axis(name, "size", size, images.shape, 2), images.shape[1:3]
    y = _spaced(boxes[:, 0], boxes[:, 2], rows, height, images)[:, :, None, None]
    x = _spaced(boxes[:, 1], boxes[:, 3], columns, width, images)[:, None, :, None]

    def read(row: Array, column: Array) -> Array:
        return gather_elements(images, [chosen, clip(row, 0, height - 1), clip(column, 0, width - 1)], name)

    is_row, is_column = (y >= 0) & (y <= height - 1), (x >= 0) & (x <= width - 1)
    values = _sampled(read, where(is_row, y, 0), where(is_column, x, 0), method)
    return build.cast(where(is_row & is_column, values, fill), dtype)
