"""Splitting arrays into views."""

from itertools import pairwise
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array.arguments import integers, require_rank
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.manipulation.shapes import moveaxis, section

__all__ = ["array_split", "dsplit", "hsplit", "split", "unstack", "vsplit"]


def _split(name: str, x: Array, cuts: Any, axis: int, is_even: bool = True) -> list[Array]:
    axis = normalize_axis_index(axis, x.ndim, name)
    size = x.shape[axis]
    if getattr(cuts, "ndim", hasattr(cuts, "__len__")):
        edges = [0, *integers(cuts), size]
    else:
        count = int(cuts)
        if count <= 0:
            raise ValueError(f"{name}: the number of sections must be positive, not {count}")
        each, longer = divmod(size, count)
        if is_even and longer:
            raise ValueError(f"{name}: an axis of size {size} does not split into {count} equal sections")
        edges = [number * each + min(number, longer) for number in range(count + 1)]
    return [section(x, axis, start, stop) for start, stop in pairwise(edges)]


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Return views of `ary` cut at some indices, or into a number of nearly equal sections.

    >>> sr.array_split(sr.arange(3), 2)
    [Array([0, 1]), Array([2])]
    """
    return _split("array_split", asarray(ary), indices_or_sections, axis, is_even=False)


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Return views of `ary` cut at some indices, or into a number of equal sections.

    >>> sr.split(sr.arange(3), [1])
    [Array([0]), Array([1, 2])]
    """
    return _split("split", asarray(ary), indices_or_sections, axis)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """As `split`, along the first axis of a matrix.

    >>> sr.vsplit([[1, 2], [3, 4]], 2)
    [Array([[1, 2]]), Array([[3, 4]])]
    """
    return _split("vsplit", require_rank(asarray(ary), 2, "vsplit"), indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """As `split`, along the second axis, or the only one of a vector.

    >>> sr.hsplit([[1, 2]], 2)
    [Array([[1]]), Array([[2]])]
    """
    x = require_rank(asarray(ary), 1, "hsplit")
    return _split("hsplit", x, indices_or_sections, 0 if x.ndim == 1 else 1)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """As `split`, along the third axis.

    >>> sr.dsplit([[[1, 2]]], 2)
    [Array([[[1]]]), Array([[[2]]])]
    """
    return _split("dsplit", require_rank(asarray(ary), 3, "dsplit"), indices_or_sections, 2)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return a view for each position on an axis.

    >>> sr.unstack(sr.asarray([[1, 2], [3, 4]]), axis=1)
    (Array([1, 3]), Array([2, 4]))
    """
    return tuple(moveaxis(require_rank(asarray(x), 1, "unstack"), axis, 0))
