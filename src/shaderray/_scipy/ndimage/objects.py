"""Finding the elements of each label. The results are Python's containers, so their sizes are read from the device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import to_host
from shaderray._array.assignment import as_value
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._graph.dtypes import INT32, INTP, UINT32, supported
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate, stack
from shaderray._numpy.manipulation.shapes import along, section
from shaderray._numpy.math.arithmetic import maximum
from shaderray._scipy.ndimage.arguments import image, real_image
from shaderray._scipy.ndimage.groups import Groups, folded_at
from shaderray._scipy.ndimage.windows import extended, on_axis


def find_objects(input: ArrayLike, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """Return the slices of the box around each label from 1 on, or None if no element has it.

    >>> sr.scipy.ndimage.find_objects(sr.asarray([0, 2, 2, 0]))
    [None, (slice(1, 3, None),)]
    """
    x = real_image("find_objects", input)
    if x.dtype.kind == "f" and max_label < 1:
        raise TypeError(f"find_objects: the labels must be integers, not {x.dtype}")
    count = max(int(x.max() if max_label < 1 else max_label), 0)
    if not count or not x.size:
        return [None] * count
    labels = where((x >= 1) & (x < count + 1), build.cast(x, INT32), 0)
    if not x.ndim:
        found = int(labels)
        return [() if number == found else None for number in range(1, count + 1)]
    zero, ends = build.constant(0, INT32, x.device), []
    for axis, size in enumerate(x.shape):
        places = build.cast(along(build.iota(size, x.device), axis, x.ndim), UINT32)
        padded = extended(labels, on_axis(3, axis, x.ndim, 1), on_axis(1, axis, x.ndim), "constant", zero, 2)
        for side, reach in ((0, size - places), (2, places + 1)):
            # Only the rim of an object can be its end, and a maximum spends no atomic on the zeros.
            is_rim = (labels != section(padded, axis, side, side + size)) & (labels != 0)
            initial = build.stretch(build.cast(zero, UINT32), (count + 1,))
            ends.append(folded_at(maximum, initial, labels, where(is_rim, reach, 0))[1:])
    return [
        tuple(slice(size - back, stop) for size, back, stop in zip(x.shape, row[::2], row[1::2])) if row[0] else None
        for row in stack(ends, axis=1).tolist()
    ]


def value_indices(arr: ArrayLike, *, ignore_value: Any = None) -> dict[Any, tuple[Array, ...]]:
    """Return, for each distinct integer but `ignore_value`, the indices at which it occurs, an array for each axis.

    >>> sr.scipy.ndimage.value_indices(sr.asarray([7, 0, 7]))[7]
    (Array([0, 2]),)
    """
    x = image("value_indices", arr)
    if x.dtype.kind not in "iu":
        raise ValueError(f"value_indices: Parameter 'arr' must be an integer array, not one of {x.dtype}")
    if not x.size:
        return {}
    order = algorithms.argsort(x.ravel())
    ordered = pick(x.ravel(), 0, order)
    starts = true_places(concatenate([ordered[:1] == ordered[0], ordered[1:] != ordered[:-1]]))
    bounds, rest, columns = [*starts.tolist(), x.size], build.cast(order, INTP), list[Array]()
    for size in reversed(x.shape):
        columns.insert(0, rest % size)
        rest = rest // size
    return {
        value: tuple(column[start:stop] for column in columns)
        for value, start, stop in zip(to_host(pick(ordered, 0, starts), "value_indices"), bounds, bounds[1:])
        if ignore_value is None or value != ignore_value
    }


def labeled_comprehension(
    input: ArrayLike,
    labels: ArrayLike,
    index: Any,
    func: Callable[..., Any],
    out_dtype: DTypeLike,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """Return `func` of the elements with each label in `index`, and of their flat positions if those are passed too.

    It gets arrays on the device, one call for each label. A label that no element has gives `default`.

    >>> sr.scipy.ndimage.labeled_comprehension(sr.asarray([1, 3, 4]), [1, 1, 2], [1, 5], sr.prod, int, -1)
    Array([ 3, -1])
    """
    name = "labeled_comprehension"
    if labels is None and index is not None:
        raise ValueError(f"{name}: index without defined labels")
    groups = Groups(name, input, labels, index)
    order = build.iota(groups.x.size, groups.x.device)
    if labels is not None and order.size:
        order, bounds = groups.in_order(order)
    else:
        bounds = build.iota(groups.count + 1, order.device) * order.size
    operands = [pick(groups.x, 0, order) if order.size else groups.x, *[build.cast(order, INTP)] * pass_positions]
    spans = to_host(stack([groups.listed(bounds[:-1]), groups.listed(bounds[1:])], axis=-1), name)
    if index is None:
        return func(*(values[slice(*spans.tolist())] for values in operands))
    results = [func(*(v[a:b] for v in operands)) if a < b else default for a, b in spans.reshape(-1, 2).tolist()]
    if np.dtype(out_dtype).kind == "O":
        return np.fromiter(results, object, len(results)).reshape(spans.shape[:-1])[()]
    like = build.constant(0, supported(out_dtype, name), order.device)
    listed = stack([as_value(r, like, name).reshape(()) for r in results]) if results else build.stretch(like, (0,))
    return build.as_result(listed.reshape(spans.shape[:-1]))
