"""Convolution by transforms. A long axis is cut into blocks, each short enough for one kernel of the FFT."""

from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._graph.view import Shape
from shaderray._numpy.fft.transforms import fftn, ifftn, irfftn, rfftn
from shaderray._numpy.manipulation.shapes import expand_dims, moveaxis, section
from shaderray._scipy.fft.sizes import next_fast_len
from shaderray._scipy.signal.edges import frames, with_zeros

_LEAST_BLOCK = 256
_TAPS_IN_BLOCK = 4  # at least, so that at most a quarter of each block is overlap


def _block(taps: int) -> int:
    return max(_LEAST_BLOCK, 1 << (_TAPS_IN_BLOCK * taps - 1).bit_length())


@macro
def by_transforms(x: Array, kernel: Array, axes: Shape, starts: Shape, counts: Shape) -> Array:
    """Return `counts` results from `starts` on, along `axes` of the full convolution. The other axes broadcast."""
    rank, points, cuts = x.ndim, [], []
    x, kernel = (expand_dims(each, tuple(range(0, 2 * rank, 2))) for each in (x, kernel))  # for the blocks
    for axis, start, count in zip(axes, starts, counts):
        n, taps = x.shape[2 * axis + 1], kernel.shape[2 * axis + 1]
        if count > 2 * (block := _block(taps)) and n > taps:
            step, before = block - taps + 1, taps - 1 - start
            padded = with_zeros(x, before, -(-count // step) * step + start - n, 2 * axis + 1)
            x = moveaxis(frames(padded, block, step, 2 * axis + 1).squeeze(2 * axis), -1, 2 * axis + 1)
            points.append(block)
            cuts.append((taps - 1, block))
        else:  # what wraps around may spoil the results that are not wanted
            points.append(2 * next_fast_len(-(-max(n + taps - 1 - start, start + count) // 2), real=True))
            cuts.append((start, start + count))
    inner = [2 * axis + 1 for axis in axes]
    forward, backward = (fftn, ifftn) if x.dtype.kind == "c" else (rfftn, irfftn)
    y = backward(forward(x, points, inner) * forward(kernel, points, inner), points, inner)
    for axis, cut in zip(inner, cuts):
        y = section(y, axis, *cut)
    y = y.reshape([y.shape[2 * axis] * y.shape[2 * axis + 1] for axis in range(rank)])
    for axis, count in zip(axes, counts):
        y = section(y, axis, 0, count)
    return y.copy()
