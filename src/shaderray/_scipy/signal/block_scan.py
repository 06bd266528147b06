"""Runs a recursive filter as a parallel scan over blocks of samples.

One matrix product finds what each block adds to the state. A few small ones sum those over ever longer spans, which
gives the state at the start of each block. A last one makes each block's results from its samples and that state.
"""

from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT64, DType
from shaderray._numpy import algorithms
from shaderray._numpy.fft.lengths import resized
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import isfinite
from shaderray._runtime.backend import Device
from shaderray._scipy.signal.coefficients import Numbers, joined, uploaded
from shaderray._scipy.signal.edges import frames, with_zeros
from shaderray._scipy.signal.state_space import cascade, sections

_BLOCK = 64  # samples, unless the state is longer
_TERMS = 128  # of each sum in the scan; more would save launches, and take more arithmetic
_MOST_EXTENDED = 64  # the order up to which the host works in extended precision, where it has that


class _Tables(NamedTuple):
    gather: Array  # from a block's samples to what they add to the state
    respond: Array  # from a block's samples and its state to its results
    from_delays: Array
    to_delays: Array  # from the last block's samples and its state


def _squares(matrix: Numbers, count: int) -> list[Numbers]:
    """Return the powers 1, 2, 4 ... of a matrix, up to the `count`-th at least."""
    found = [matrix]
    while 1 << len(found) <= count:
        found.append(found[-1] @ found[-1])
    return found


def _orbit(start: Numbers, squares: list[Numbers], count: int) -> Numbers:
    """Return `start` times each of the first `count` powers of a matrix."""
    found = start[None]
    for square in squares[: (count - 1).bit_length()]:
        found = joined([found, found @ square], 0)
    return found[:count]


def _tables(b: Numbers, a: Numbers, block: int, blocks: int, last: int, dtype: DType, device: Device) -> list[Array]:
    """Return the `_Tables`, and then for each round of the scan the powers of its transition, highest first."""
    step, into, out, direct, from_delays, to_delays = cascade(sections(b / a[:, :1], a / a[:, :1]))
    squares, order = _squares(step, block), len(step)
    gather, free = _orbit(into, squares, block), _orbit(out, [square.T for square in squares], block)
    impulse = np.pad(joined([direct[None], gather[:-1] @ out]), (block - 1, 0))
    forced = np.lib.stride_tricks.sliding_window_view(impulse, block)[::-1]
    ending = to_delays
    for bit, square in enumerate(squares):
        ending = square @ ending if last >> bit & 1 else ending
    ending = joined([np.pad(gather[:last][::-1] @ to_delays, ((0, block - last), (0, 0))), ending], 0)
    found = [gather[::-1], joined([forced, free.T], 0), from_delays, ending]

    radix, span, leap = 1 << max((_TERMS // order).bit_length() - 1, 1), 1, squares[-1]
    # Once a stable filter has forgotten everything, further rounds would only add zeros.
    while span < blocks and (isinstance(leap, Array) or not (abs(leap) < np.finfo(dtype).tiny).all()):
        count = min(radix, -(-blocks // span))
        leaps = _squares(leap, count)
        found.append(_orbit(np.zeros_like(leap) + np.eye(order), leaps, count)[::-1])
        span, leap = span * count, leaps[-1]
    # An unstable filter's powers overflow. They also meet the zeros before the signal, and must leave those zero.
    largest = float(np.finfo(dtype).max)
    return [uploaded(np.where(abs(table) <= largest, table, largest), dtype, device) for table in found]


@kept_on_device
def _kept_tables(pair: bytes, shape: tuple[int, ...], kind: DType, *sizes: Any) -> list[Array]:
    numbers = np.frombuffer(pair, kind).reshape(shape)
    with np.errstate(all="ignore"):
        return _tables(*numbers.astype(np.result_type(kind, "g" if shape[-1] <= _MOST_EXTENDED else "d")), *sizes)


def _times(rows: Array, table: Array, inner: int = 1) -> Array:
    return algorithms.matmul(rows, table, rows.ndim - inner, inner)


def _carried(states: Array, rounds: list[Array]) -> Array:
    """Return the state before each block, given what the block before it adds. Hillis and Steele's scan."""
    span = 1
    for powers in rounds:
        reach = (len(powers) - 1) * span
        earlier = frames(with_zeros(states, reach, 0, -2), reach + 1, 1, -2)[..., ::span]
        states, span = _times(earlier.mT, powers, 2), span * len(powers)
    return states


def scanned(b: Numbers, a: Numbers, x: Array, delays: Array | None = None) -> tuple[Array, Array | None]:
    """Filter the last axis of `x`, which is not empty, by each row of `b` and `a` in turn.

    Given the sections' `delays`, all on one axis, return their final values too.
    """
    *batch, n = x.shape
    order, device = len(a) * (a.shape[1] - 1), x.device
    block = min(max(_BLOCK, 1 << order.bit_length()), 1 << (n - 1).bit_length())
    blocks = -(-n // block)
    pair = np.stack([b, a]).astype(np.result_type(b, a, FLOAT64))
    sizes = block, blocks, (n - 1) % block + 1, x.dtype, device
    is_host = isinstance(pair, np.ndarray)
    found = (
        _kept_tables(pair.tobytes(), pair.shape, pair.dtype, *sizes) if is_host else _tables(pair[0], pair[1], *sizes)
    )
    tables = _Tables(*found[:4])

    # A NaN spoils all later results, and no earlier one. In a product it would spoil its whole block.
    is_finite, places = isfinite(x), build.iota(blocks * block, device)
    spoilt = build.reduce("minimum", where(is_finite, n, places[:n]), 1)[..., None]
    samples = resized(where(is_finite, x, 0), blocks * block).reshape(*batch, blocks, block)

    added = _times(samples[..., :-1, :], tables.gather)
    if delays is None:
        states = with_zeros(added, 1, 0, -2)
    else:
        states = concatenate([_times(delays[..., None, :], tables.from_delays), added], -2)
        spoilt = where(isfinite(delays).all(-1, keepdims=True), spoilt, 0)
    given = concatenate([samples, _carried(states, found[4:])], -1)
    y = where(places.reshape(blocks, block) < spoilt[..., None], _times(given, tables.respond), np.nan)
    final = None if delays is None else where(spoilt < n, np.nan, _times(given[..., -1, :], tables.to_delays))
    return y.reshape(*batch, blocks * block)[..., :n], final
