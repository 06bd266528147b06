"""Structuring elements. They are tiny and decide which work is done, so they are made on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array.conversion import common_device, from_host
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.primitives import DATA
from shaderray._scipy.ndimage.arguments import host_mask, per_axis


def neighbourhood(rank: int, connectivity: int) -> NDArray[np.bool_]:
    return np.asarray(abs(np.indices((3,) * max(rank, 0)) - 1).sum(axis=0) <= max(connectivity, 1))


def _known(structure: NDArray[np.bool_], name: str, *others: Any) -> Array:
    """Return an array whose bytes the host remembers, so that a function reads it without waiting."""
    x = from_host(structure, common_device(others, name), name)
    if x._cell.node.op == DATA:
        x._cell.node.host = 0, structure.ravel().view(np.uint8)
    return x


def generate_binary_structure(rank: int, connectivity: int) -> Array:
    """Return 3 elements along each axis, true where they differ from the centre along at most `connectivity` axes.

    >>> sr.scipy.ndimage.generate_binary_structure(2, 1).astype(int).tolist()
    [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    """
    return _known(neighbourhood(rank, connectivity), "generate_binary_structure")


def iterate_structure(structure: ArrayLike, iterations: int, origin: Any = None) -> Any:
    """Return the structure of which one dilation equals `iterations` of this one; given an `origin`, also the new one.

    >>> sr.scipy.ndimage.iterate_structure(sr.asarray([1, 0, 1]), 2).astype(int)
    Array([1, 0, 1, 0, 1])
    """
    name = "iterate_structure"
    grown = element = np.ascontiguousarray(host_mask(name, structure))
    for _ in range(iterations - 1):
        last, grown = grown, np.zeros(np.add(grown.shape, element.shape) - 1, bool)
        for corner in np.argwhere(element):
            grown[tuple(map(slice, corner, corner + last.shape))] |= last
    result = _known(grown, name, structure)
    if origin is None or iterations < 2:
        return result
    return result, [iterations * shift for shift in per_axis(name, "origin", origin, element.ndim)]
