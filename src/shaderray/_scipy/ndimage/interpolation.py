"""Geometric transforms. Each finds where its elements come from, in float64, and samples a spline there."""

import math
import warnings
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import as_float, as_shape, to_host, unless
from shaderray._array.conversion import arrays_within, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import TracedNumber
from shaderray._graph.dtypes import FLOAT32, FLOAT64, real_dtype
from shaderray._graph.view import Shape
from shaderray._numpy.manipulation.shapes import along
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.math.transcendental import cos, sin
from shaderray._scipy.ndimage.arguments import (
    Output,
    fill_value,
    holds,
    image,
    is_array,
    one_mode,
    output_for,
    per_axis,
    working_float,
)
from shaderray._scipy.ndimage.sampling import Spline, sampled
from shaderray._scipy.ndimage.splines import require_order


def _resampled(name: str, x: Array, places: list[Array], spline: Spline, cval: Any) -> Array:
    if x.dtype.kind == "c":
        real = spline._replace(dtype=real_dtype(spline.dtype))
        return from_parts(
            *(_resampled(name, p, places, real, c) for p, c in ((x.real, cval.real), (x.imag, cval.imag)))
        )
    is_moved = not spline.order and x.dtype == spline.dtype and holds(x.dtype, cval)
    working = x.dtype if is_moved else working_float(x.dtype, spline.dtype)
    fill = fill_value(name, cval, build.constant(0, working, x.device))
    if not x.size:
        return fill
    return sampled(x, fill, *places, spline=spline)


def _warped(
    out: Output,
    x: Array,
    shape: Shape,
    places: list[Array],
    options: tuple[int, str, Any, bool],
    axes: Shape | None = None,
    is_separable: bool = False,
) -> Array:
    order, mode, cval, prefilter = options
    require_order(out.name, order)
    if not x.ndim or not shape:
        raise RuntimeError(f"{out.name}: input and output rank must be > 0, not shapes {x.shape} and {shape}")
    axes = tuple(range(x.ndim)) if axes is None else axes
    spline = Spline(int(order), one_mode(out.name, mode), bool(prefilter), axes, is_separable, out.dtype)
    values = _resampled(out.name, x, places, spline, cval) if all(shape) else build.constant(0, out.dtype, x.device)
    return out.of(build.stretch(values, shape))


def _grid(x: Array, shape: Shape, axis: int) -> Array:
    return along(build.cast(build.iota(shape[axis], x.device), FLOAT64), axis, len(shape))


def _is_on_device(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return next(arrays_within(value), None) is not None or any(isinstance(item, TracedNumber) for item in items)


def _numbers(name: str, value: Any, x: Array) -> Any:
    """Return float64. Those on the host stay there, and become a kernel's parameters."""
    return on_device(value, x.device, name, FLOAT64) if _is_on_device(value) else np.asarray(value, FLOAT64)


def _affine(x: Array, shape: Shape, axes: Shape, rows: Any, offsets: Any) -> list[Array]:
    grids = [_grid(x, shape, axis) for axis in axes]
    return [sum((grid * factor for grid, factor in zip(grids, row)), offset) for row, offset in zip(rows, offsets)]


def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Return the values of a spline through `input` at `coordinates`, whose first axis has one for each of its axes.

    >>> sr.scipy.ndimage.map_coordinates(sr.asarray([[0.0, 2.0], [4.0, 6.0]]), [[0.5, 0], [0.5, 3]], order=1)
    Array([3., 0.])
    """
    name = "map_coordinates"
    x = image(name, input, coordinates, output)
    given = on_device(coordinates, x.device, name)
    if given.dtype.kind == "c":
        raise TypeError(f"{name}: Complex type not supported, as coordinates of {given.dtype} are")
    if given.shape[:1] != (x.ndim,):
        raise RuntimeError(f"{name}: invalid shape for coordinate array: {given.shape}, for an input of {x.shape}")
    out = output_for(name, output, x, given.shape[1:])
    # Odd orders split a place into its cell and a fraction, which is exact in any precision.
    is_exact = given.dtype == FLOAT32 and order % 2 and mode == "constant" and max(x.shape) <= 1 << 24
    places = [given[k, ...] if is_exact else build.cast(given[k, ...], FLOAT64) for k in range(x.ndim)]
    return _warped(out, x, given.shape[1:], places, (order, mode, cval, prefilter))


def affine_transform(
    input: ArrayLike,
    matrix: ArrayLike,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Take each element `i` of the result from the place `matrix @ i + offset`.

    The matrix may be a diagonal, or have the offset as a further column.

    >>> sr.scipy.ndimage.affine_transform(sr.asarray([0.0, 2.0, 4.0]), [[0.5]], 1, order=1)
    Array([2., 3., 4.])
    """
    name = "affine_transform"
    x = image(name, input, matrix, offset, output)
    rank, matrix = x.ndim, _numbers(name, matrix, x)
    shape = (
        as_shape(output_shape, name) if output_shape is not None else (output if is_array(name, output) else x).shape
    )
    out = output_for(name, output, x, shape)
    if matrix.shape == (rank + 1, rank + 1):
        error = ValueError(f"{name}: the bottom row of a homogeneous matrix must be {[0] * rank + [1]}")
        matrix = unless(matrix[rank] != np.eye(rank + 1)[rank], matrix[:rank], error)
    if matrix.shape == (rank, rank + 1):
        matrix, offset = matrix[:, :rank], matrix[:, rank]
    if matrix.shape != (rank, len(shape)) and not (matrix.shape == (rank,) == (len(shape),)):
        raise RuntimeError(f"{name}: a matrix of shape {matrix.shape} does not take the shape {shape} to {x.shape}")
    offsets, options = per_axis(name, "offset", _numbers(name, offset, x), rank), (order, mode, cval, prefilter)
    if matrix.ndim == 1:
        places = [(_grid(x, shape, axis) + offsets[axis] / matrix[axis]) * matrix[axis] for axis in range(rank)]
    elif not isinstance(matrix, Array) and len(shape) == rank and not matrix[~np.eye(rank, dtype=bool)].any():
        places = [_grid(x, shape, axis) * matrix[axis, axis] + offsets[axis] for axis in range(rank)]
    else:
        return _warped(out, x, shape, _affine(x, shape, tuple(range(len(shape))), matrix, offsets), options)
    return _warped(out, x, shape, places, options, is_separable=True)


def shift(
    input: ArrayLike,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Move the elements along each axis, by any distance.

    >>> sr.scipy.ndimage.shift(sr.asarray([2.0, 4.0, 8.0]), 0.5, order=1)
    Array([0., 3., 6.])
    """
    x = image("shift", input, shift, output)
    moves = per_axis("shift", "shift", _numbers("shift", shift, x), x.ndim)
    places = [_grid(x, x.shape, axis) - move for axis, move in enumerate(moves)]
    return _warped(
        output_for("shift", output, x), x, x.shape, places, (order, mode, cval, prefilter), is_separable=True
    )


def zoom(
    input: ArrayLike,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Resize by a factor along each axis. The corner elements coincide; with `grid_mode`, their outer edges do.

    >>> sr.scipy.ndimage.zoom(sr.asarray([0.0, 3.0]), 2, order=1)
    Array([0., 1., 2., 3.])
    """
    x = image("zoom", input, output)
    require_order("zoom", order)
    factors = per_axis("zoom", "zoom", to_host(zoom, "zoom").tolist(), x.ndim)
    shape = as_shape([round(size * factor) for size, factor in zip(x.shape, factors)], "zoom")
    out = output_for("zoom", output, x, shape)
    if set(factors) == {1} and prefilter:
        return out.of(x)
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} instead of {mode} when grid_mode is True.", stacklevel=2
        )
    places = []
    for axis, (old, new) in enumerate(zip(x.shape, shape)):
        if grid_mode:
            places.append((_grid(x, shape, axis) + 0.5) * (old / max(new, 1)) - 0.5)
        else:
            places.append(_grid(x, shape, axis) * ((old - 1) / max(new - 1, 1)))
    return _warped(out, x, shape, places, (order, mode, cval, prefilter), is_separable=True)


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    """Whole quarter turns are exact."""
    quarters = math.floor(abs(degrees) / 90 + 0.5)
    rest = math.radians(abs(degrees) - 90 * quarters)
    cosine, sine = math.cos(rest), math.sin(rest)
    for _ in range(quarters % 4):
        cosine, sine = -sine, cosine
    return cosine, sine if degrees >= 0 else -sine


def rotate(
    input: ArrayLike,
    angle: Any,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Turn each plane of two `axes` by `angle`, in degrees. With `reshape`, the result grows to hold all of it.

    >>> sr.scipy.ndimage.rotate(sr.asarray([[1, 2, 3]]), 90).tolist()
    [[3], [2], [1]]
    """
    x = image("rotate", input, angle, output)
    plane = tuple(sorted({int(axis) % x.ndim for axis in axes if axis in range(-x.ndim, x.ndim)}))
    if len(plane) != 2 or len(axes) != 2:
        raise ValueError(f"rotate: axes must be two different axes of an array of shape {x.shape}, not {axes}")
    old = new = [x.shape[axis] for axis in plane]
    cosine: Any
    sine: Any
    if _is_on_device(angle) and not reshape:
        radians = _numbers("rotate", angle, x).reshape(()) * (math.pi / 180)
        cosine, sine = cos(radians), sin(radians)
    else:
        cosine, sine = _cosine_and_sine(as_float(angle, "rotate"))
    rows = (cosine, sine), (-sine, cosine)
    if reshape:
        new = [int(abs(a) * old[0] + abs(b) * old[1] + 0.5) for a, b in rows]
    middle = [(size - 1) / 2 for size in new]
    if isinstance(cosine, Array):
        turned = [a * middle[0] + b * middle[1] for a, b in rows]
    else:
        turned = np.array(rows) @ middle  # as SciPy rounds it, which decides the elements at the very edge
    offsets = [(size - 1) / 2 - at for size, at in zip(old, turned)]
    shape = tuple(new[plane.index(axis)] if axis in plane else size for axis, size in enumerate(x.shape))
    places = _affine(x, shape, plane, rows, offsets)
    return _warped(output_for("rotate", output, x, shape), x, shape, places, (order, mode, cval, prefilter), plane)
