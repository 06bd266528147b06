"""Filtering by a finite response, between a rise and a fall of the rate. Only the products that count are made."""

from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array
from shaderray._compiler.limits import index_dtype
from shaderray._numpy import algorithms
from shaderray._numpy.fft.lengths import resized
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.math.sliding_products import sliding_products
from shaderray._scipy.signal.edges import extended, frames


def filtered(
    taps: Array, x: Array, start: int, count: int, up: int = 1, down: int = 1, mode: str = "constant", fill: Any = 0
) -> Array:
    """Return `count` results, `down` apart from `start` on, of the convolution with the last axis of `x`.

    The samples lie `up` apart, and go on beyond the ends in one of the `edges.MODES`.
    """
    *batch, n = x.shape
    if not x.size or not count:
        return build.stretch(build.constant(0, x.dtype, x.device), (*batch, count)).copy()
    # Each group of `up` results moves on by `down` samples.
    width, groups = -(-len(taps) // up), -(-count // up)
    before, last = width - 1 - start // up, (start + (groups * up - 1) * down) // up
    x = extended(x, before, last + 1 - n, mode, fill)
    if up == down == 1:
        return sliding_products(x, build.stretch(taps[::-1], (*batch, width)), count)
    if up == 1:
        return algorithms.matmul(frames(x, width, down), taps[::-1], x.ndim, 1, 0)
    phases = resized(taps, width * up).reshape(width, up)[::-1]
    if down == 1:
        y = algorithms.matmul(frames(x, width, 1), phases, x.ndim)
        return y.reshape(*batch, -1)[..., start % up : start % up + count]
    dtype = index_dtype(x.shape[-1])
    shift, phase = from_host(np.array(divmod(start % up + np.arange(up) * down, up), dtype), x.device, "upfirdn")
    rows = pick(
        frames(x, width, 1), len(batch), build.cast(build.iota(groups, x.device), dtype)[:, None] * down + shift
    )
    y = build.reduce("add", rows * pick(phases.T, 0, phase), 1)
    return y.reshape(*batch, groups * up)[..., :count]
