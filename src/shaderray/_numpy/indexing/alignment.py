"""Checks the index arrays of a selection, and lines them up with the axes that are sliced."""

from shaderray._array import build
from shaderray._array.conversion import on_device
from shaderray._array.indexing import INDEXING, IndexArray, Selection, is_mask
from shaderray._array.ndarray import Array, view_of
from shaderray._compiler.limits import index_dtype
from shaderray._graph.view import Shape
from shaderray._numpy.indexing.gather import in_range
from shaderray._numpy.indexing.masks import true_coordinates, true_places


def _with_flat_mask(selection: Selection) -> Selection:
    """Make one axis of those under a lone mask, if the strides allow it, since one index costs less than several."""
    view, ((mask, axis, _), *others), place, is_element = selection
    if others or not isinstance(mask, Array) or not is_mask(mask) or mask.ndim < 2 or not mask.size:
        return selection
    flat = view.reshape((*view.shape[:axis], mask.size, *view.shape[axis + mask.ndim :])) if view.size else None
    if flat is None:
        return selection
    return Selection(flat, [IndexArray(true_places(mask), axis, -1)], place, is_element)


def align(x: Array, selection: Selection) -> tuple[Array, list[Array], Shape]:
    """Return the source and the checked indices in the form that `gather_elements` takes, and their block's shape."""
    view, arrays, place, _ = _with_flat_mask(selection)
    parts = []  # (indices, axis, named axis), where that is -1 for those that need no check
    for given, axis, named_axis in arrays:
        if not is_mask(given):
            parts.append((given, axis, named_axis))
            continue
        mask = given if given.ndim else given[None]
        dtype = index_dtype(max(mask.shape))
        found = true_coordinates(mask) if isinstance(mask, Array) else [part.astype(dtype) for part in mask.nonzero()]
        parts += [(part, axis + k, -1) for k, part in enumerate(found)]
    block = build.broadcast_shapes([given.shape for given, _, _ in parts], INDEXING, IndexError)
    axes = [axis for _, axis, _ in parts]
    moved = view.transpose(axes + [axis for axis in range(len(view.shape)) if axis not in axes])
    split = len(axes) + place
    indices = []
    for given, axis, named_axis in parts:
        if 0 in block or named_axis < 0:
            index = on_device(given, x.device, INDEXING)
        else:
            index = in_range(given, view.shape[axis], named_axis, x.device, INDEXING)
        indices.append(view_of(index, index._view.insert_axes(index.ndim, len(moved.shape) - split)))
    return view_of(x, moved.insert_axes(split, len(block))), indices, block
