"""Exact distance transforms, an axis at a time and without waiting.

Along the first axis, two scans find the nearest zero on each line. Each further axis takes the distances so far as
heights, and finds their lower envelope.
"""

from functools import reduce
from math import inf
from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import to_host
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, FLOAT64, INT32, UINT32, DType
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import along, flip, moveaxis, with_rank
from shaderray._numpy.math.arithmetic import add, maximum, minimum, sqrt
from shaderray._scipy.lacking import lacking
from shaderray._scipy.ndimage.arguments import Output, host_mask, image, is_array, per_axis
from shaderray._scipy.ndimage.structures import neighbourhood
from shaderray._scipy.ndimage.windows import stored

_FAR = 1 << 31  # the height of a line with no zero; uint32 has room to add any true distance
_METRICS = {"chessboard": "chessboard"} | dict.fromkeys(("taxicab", "cityblock", "manhattan"), "taxicab")


class _Nearest(NamedTuple):
    heights: Array  # the distances, squared if they are Euclidean
    is_missing: Array  # there is no zero at all
    sites: dict[int, Array]  # for each axis, in the order in which they were taken


def _places(x: Array, axis: int) -> Array:
    return along(build.iota(x.shape[axis], x.device), axis, x.ndim)


def _taken(x: Array, axis: int, places: Array) -> Array:
    source = moveaxis(x, axis, 0)[(slice(None),) * (axis + 1) + (None,)]
    return gather_elements(source, [places], "distance transform")


def _nearest_zero(x: Array, axis: int) -> Array:
    """Return its place on each line, the lower of two; or a negative number, if there is none."""
    places, size = _places(x, axis), x.shape[axis]
    before = maximum.accumulate(where(x, -1, places), axis)
    after = flip(minimum.accumulate(flip(where(x, size, places), axis), axis), axis)
    return where((after == size) | ((before >= 0) & (places - before <= after - places)), before, after)


def _cost(sites: Array, axis: int, metric: str, spacing: float, dtype: DType) -> Array:
    gaps = build.cast(abs(sites - _places(sites, axis)), dtype)
    gaps = gaps if spacing == 1 else gaps * spacing
    return gaps * gaps if metric == "euclidean" else gaps


def _nearest(name: str, x: Array, metric: str, spacings: tuple[float, ...]) -> _Nearest:
    first = 0 if max(x.shape) <= primitives.MOST_SITES else x.shape.index(max(x.shape))
    if sum(size > primitives.MOST_SITES for size in x.shape) > 1:
        raise lacking(name, f"distances along two axes of over {primitives.MOST_SITES} elements")
    is_whole = set(spacings) == {1} and sum(size ** (1 + (metric == "euclidean")) for size in x.shape) < _FAR
    dtype, far = (UINT32, _FAR) if is_whole else (FLOAT64, inf)
    sites = {first: _nearest_zero(x, first)}
    heights = where(sites[first] < 0, far, _cost(sites[first], first, metric, spacings[first], dtype))
    for axis in range(x.ndim):
        if axis != first:
            heights, how = stored(heights.copy("C")), primitives.Distance(metric, axis - x.ndim, spacings[axis])
            sites[axis] = build.make(primitives.ENVELOPE, INT32, x.shape, x.device, [build.operand(heights)], how)
            terms = _taken(heights, axis, sites[axis]), _cost(sites[axis], axis, metric, spacings[axis], dtype)
            heights = maximum(*terms) if metric == "chessboard" else terms[0] + terms[1]
    return _Nearest(heights, heights >= far, sites)


def _coordinates(sites: dict[int, Array]) -> list[Array]:
    """Follow the sites back from the last axis to the first."""
    found: dict[int, Array] = {}
    for axis, own in sites.items():
        found = {other: _taken(places, axis, own) for other, places in found.items()} | {axis: own}
    return [found[axis] for axis in sorted(found)]


def _outputs(
    name: str, x: Array, dtype: DType, error: type[Exception], wanted: tuple[bool, bool], *arrays: Any
) -> list[Output | None]:
    if not any(wanted):
        raise RuntimeError(f"{name}: at least one of return_distances/return_indices must be True")
    found: list[Output | None] = []
    forms = {"distances": (dtype, x.shape), "indices": (INT32, (x.ndim, *x.shape))}
    for (what, (kind, shape)), is_wanted, array in zip(forms.items(), wanted, arrays):
        if is_array(name, array) and not is_wanted:
            raise RuntimeError(f"{name}: return_{what} must be True if {what} is supplied")
        if array is not None and (array.dtype, array.shape) != (kind, shape):
            raise error(f"{name}: {what} array must be {kind} of shape {shape}, not {array.dtype} of {array.shape}")
        found.append(Output(name, kind, array) if is_wanted else None)
    return found


def _distances(nearest: _Nearest, metric: str, spacings: tuple[float, ...], unit: float) -> Array:
    """Where there is no zero at all, SciPy gives -1 steps, or the length to the element before the first row."""
    heights, is_missing, _ = nearest
    if metric != "euclidean":
        return where(is_missing, -1, build.cast(heights, INT32))
    gaps = [build.cast(_places(heights, axis) + (not axis), heights.dtype) for axis in range(heights.ndim)]
    gaps = [gap if step == 1 else gap * step for gap, step in zip(gaps, spacings)]
    lengths = sqrt(build.cast(where(is_missing, reduce(add, (gap * gap for gap in gaps)), heights), FLOAT64))
    return lengths if unit == 1 else lengths * unit


@macro
def _distances_alone(name: str, x: Array, metric: str, spacings: tuple[float, ...], unit: float) -> Array:
    return _distances(_nearest(name, x, metric, spacings), metric, spacings, unit)


def _transformed(name: str, x: Array, metric: str, steps: list[float], outputs: list[Output | None]) -> Any:
    unit = steps[0] if len(set(steps)) == 1 and steps[0] else 1  # in equal steps the search is in integers
    spacings, results = tuple(step / unit for step in steps), [x, build.stretch(x, (x.ndim, *x.shape))]
    if x.size and outputs[1]:
        nearest = _nearest(name, x, metric, spacings)
        lost = [-(not axis) if metric == "euclidean" else _places(x, axis) for axis in range(x.ndim)]
        indices = [where(nearest.is_missing, *pair) for pair in zip(lost, _coordinates(nearest.sites))]
        results = [_distances(nearest, metric, spacings, unit), stack(indices)]
    elif x.size:
        results[0] = _distances_alone(name, x, metric, spacings, unit)
    delivered = [(out.of(result), out) for result, out in zip(results, outputs) if out]
    returned = tuple(result for result, out in delivered if out.array is None)
    return returned if len(returned) > 1 else returned[0] if returned else None


def _foreground(name: str, input: ArrayLike, *others: Any) -> Array:
    return with_rank(build.cast(image(name, input, *others), BOOL), 1)


def distance_transform_edt(
    input: ArrayLike,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Any:
    """Return the exact Euclidean distance from each element to the nearest zero, the indices of that zero, or both.

    `sampling` is the distance between neighbours along each axis. What is written to a given array is not returned.

    >>> sr.scipy.ndimage.distance_transform_edt(sr.asarray([[0, 1], [1, 1]]), (3, 4)).tolist()
    [[0.0, 4.0], [3.0, 5.0]]
    """
    name = "distance_transform_edt"
    x = _foreground(name, input, distances, indices)
    outputs = _outputs(name, x, FLOAT64, RuntimeError, (return_distances, return_indices), distances, indices)
    steps = per_axis(name, "sampling", to_host(1 if sampling is None else sampling, name).tolist(), x.ndim)
    return _transformed(name, x, "euclidean", [abs(float(step)) for step in steps], outputs)


def distance_transform_cdt(
    input: ArrayLike,
    metric: Any = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Any:
    """As `distance_transform_edt`, in whole steps by the `metric` "chessboard" or "taxicab".

    Of several zeros that are equally near, SciPy may name another.

    >>> sr.scipy.ndimage.distance_transform_cdt(sr.asarray([[0, 1], [1, 1]]), "taxicab").tolist()
    [[0, 1], [1, 2]]
    """
    name = "distance_transform_cdt"
    x = _foreground(name, input, distances, indices)
    if not isinstance(metric, str):
        if set((steps := host_mask(name, metric)).shape) != {3}:
            raise ValueError(f"{name}: metric sizes must be equal to 3, not {steps.shape}")
        known = {"taxicab": neighbourhood(x.ndim, 1), "chessboard": neighbourhood(x.ndim, x.ndim)}
        if not (metric := next((word for word, own in known.items() if np.array_equal(own, steps)), None)):
            raise lacking(name, "a metric other than the taxicab's or the chessboard's")
    if metric not in _METRICS:
        raise ValueError(f"{name}: invalid metric provided: {metric!r} is none of {tuple(_METRICS)}")
    outputs = _outputs(name, x, INT32, ValueError, (return_distances, return_indices), distances, indices)
    return _transformed(name, x, _METRICS[metric], [1] * x.ndim, outputs)
