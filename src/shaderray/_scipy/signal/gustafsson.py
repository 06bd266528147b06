"""Gustafsson's start for a forward and a backward pass: the delays with which their order matters least."""

from collections.abc import Callable

import numpy as np

from shaderray._array.ndarray import Array
from shaderray._numpy import algorithms
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._scipy.lacking import lacking
from shaderray._scipy.signal.coefficients import Numbers, designs, uploaded
from shaderray._scipy.signal.edges import with_zeros


def _matrices(b: Numbers, a: Numbers, reach: int, is_whole: bool) -> tuple[Numbers, Numbers]:
    """Return those from the orders' difference to the best delays, and from these to what they add to the result."""
    lfilter, order = designs("filtfilt", "Gustafsson's start").lfilter, max(len(a), len(b)) - 1
    once = lfilter(b, a, np.zeros((order, reach)), zi=np.eye(order))[0]
    twice = lfilter(b, a, once[:, ::-1])

    def at_ends(start: Numbers, end: Numbers) -> Numbers:
        return np.block([[start], [end]] if is_whole else [[start, 0 * end], [0 * start, end]])

    return np.linalg.pinv(at_ends(twice[:, ::-1] - once, once[:, ::-1] - twice)), at_ends(twice[:, ::-1], once[:, ::-1])


def both_ways(run: Callable[[Array], Array], b: Numbers, a: Numbers, x: Array, irlen: int | None) -> Array:
    """The filter's response is taken to end after `irlen` samples."""
    if isinstance(a, Array):
        raise lacking("filtfilt", "Gustafsson's method for coefficients on the device")
    n, y = x.shape[-1], run(run(x)[..., ::-1])[..., ::-1]
    if len(a) == len(b) == 1 or not x.size:
        return y
    reach = n if irlen is None or n <= 2 * irlen else irlen
    gap = run(run(x[..., ::-1])[..., ::-1]) - y
    gap = gap if reach == n else concatenate([gap[..., :reach], gap[..., -reach:]], -1)
    for matrix in _matrices(b, a, reach, reach == n):
        gap = algorithms.matmul(gap, uploaded(matrix, x.dtype, x.device), x.ndim - 1)
    if reach == n:
        return y + gap
    return y + with_zeros(gap[..., :reach], 0, n - reach) + with_zeros(gap[..., reach:], n - reach, 0)
