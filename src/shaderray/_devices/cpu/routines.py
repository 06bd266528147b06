"""The primitives on the cpu device. Each fills `out` from its operands, as NumPy arrays."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from shaderray._compiler.snapshot import Record
from shaderray._devices.cpu import elementwise, envelope, factorisations, long_products
from shaderray._devices.cpu.elementwise import Host
from shaderray._graph import primitives

_SCAN_BLOCK = 256


def positions(source: Host, indices: Sequence[Host]) -> tuple[Any, ...]:
    """Return the NumPy index of a gather from, or a scatter to, `source`."""
    picks = []
    for index, size in zip(indices, source.shape):
        compact = index[(*(slice(None if stride else 1) for stride in index.strides), ...)].astype(np.intp)
        picks.append(np.clip(np.where(compact < 0, compact + size, compact), 0, size - 1))
    others = zip(source.shape[len(indices) :], source.strides[len(indices) :])
    return *picks, *np.indices([size if stride else 1 for size, stride in others], sparse=True)


def written(region: Host, value: Host, indices: Sequence[Host]) -> Any:
    """Return the NumPy index of what an update, or a scatter, writes in `region`."""
    return tuple(np.broadcast_to(index, value.shape) for index in positions(region, indices)) if indices else ...


def _gather(record: Record, out: Host, source: Host, *indices: Host) -> None:
    out[...] = source[positions(source, indices)]


def _scatter_reduce(record: Record, out: Host, values: Host, initial: Host, *indices: Host) -> None:
    out[...] = initial
    function, flat, terms = getattr(np, record.attr), out.reshape(-1), values.ravel()
    steps = [prod(out.shape[axis + 1 :]) for axis in range(out.ndim)]
    places = np.broadcast_to(sum(map(np.multiply, positions(out, indices), steps)), values.shape).ravel()
    if record.attr == "add" and out.dtype.kind == "f":  # NumPy's `at` adds in turn, and its `reduceat` pairwise
        order = np.argsort(places, stable=True)
        starts = np.flatnonzero(np.diff(places[order], prepend=-1))
        places, terms = places[order[starts]], np.add.reduceat(terms[order], starts, dtype=np.float64)
    function.at(flat, places, terms)


def _pad(record: Record, out: Host, background: Host, piece: Host) -> None:
    out[...] = background
    out[tuple(slice(corner, corner + size) for corner, size in zip(record.attr, piece.shape))] = piece


def _reduce(record: Record, out: Host, x: Host) -> None:
    # NumPy sums pairwise only along the contiguous axis.
    rows = np.ascontiguousarray(x).reshape(out.size, -1)
    if record.attr.op == primitives.LONG_MULTIPLY:
        out[...] = long_products.scan(rows)[:, -1].reshape(out.shape)
    else:
        getattr(np, record.attr.op).reduce(rows, axis=1, dtype=out.dtype, out=out.reshape(-1))


def _scan(record: Record, out: Host, x: Host) -> None:
    """In blocks, since the error of NumPy's running sum grows with its length."""
    if record.attr == primitives.LONG_MULTIPLY:
        out[...] = long_products.scan(x)
        return
    function, length = getattr(np, record.attr), x.shape[-1]
    step = max(_SCAN_BLOCK, int(length**0.5))
    for start in range(0, length, step):
        block = (..., slice(start, start + step))
        function.accumulate(x[block], axis=-1, dtype=out.dtype, out=out[block])
        if start:
            function(out[..., start - 1 : start], out[block], out=out[block])


def _matmul(record: Record, out: Host, a: Host, b: Host) -> None:
    batch, *others = record.attr.groups(a.shape, b.shape)
    rows, inner, columns = map(prod, others)
    np.matmul(a.reshape(*batch, rows, inner), b.reshape(*batch, inner, columns), out=out.reshape(*batch, rows, columns))


def _correlate(record: Record, out: Host, signal: Host, taps: Host) -> None:
    samples, width, length = signal.shape[-1], taps.shape[-1], out.shape[-1]
    mode: Any = "valid" if length <= samples - width + 1 else "same" if length == samples else "full"
    for row in np.ndindex(out.shape[:-1]):
        out[row] = np.correlate(signal[row], taps[row].conj(), mode)


def _fft(record: Record, out: Host, z: Host, *tables: Host) -> None:
    is_inverse, axis, factor, is_real = record.attr
    forward, backward = (np.fft.rfft, np.fft.irfft) if is_real else (np.fft.fft, np.fft.ifft)
    out[...] = backward(z, axis=axis, norm="forward") if is_inverse else forward(z, axis=axis)
    if factor != 1:
        out.real *= factor
        if out.dtype.kind == "c":
            out.imag *= factor


_RULES: dict[str, Callable[..., Any]] = {
    primitives.IOTA: lambda record, out: np.copyto(out, np.arange(out.size), casting="unsafe"),
    primitives.GATHER: _gather,
    primitives.SCATTER_REDUCE: _scatter_reduce,
    primitives.PAD: _pad,
    primitives.REDUCE: _reduce,
    primitives.SCAN: _scan,
    primitives.SORT: lambda record, out, x: np.copyto(out, np.argsort(x, stable=True)),
    primitives.SORTED: lambda record, out, x: np.copyto(out, np.sort(x, stable=True)),
    primitives.SEARCH: lambda record, out, ordered, x: np.copyto(out, np.searchsorted(ordered, x, record.attr.side)),
    primitives.ENVELOPE: envelope.nearest_sites,
    primitives.MATMUL: _matmul,
    primitives.CORRELATE: _correlate,
    primitives.FFT: _fft,
    primitives.SOLVE: factorisations.solve,
    primitives.LU: factorisations.lu,
    primitives.TRIANGULAR: factorisations.triangular,
    primitives.CHOLESKY: factorisations.cholesky,
    primitives.HOUSEHOLDER: factorisations.householder,
    primitives.ORTHOGONAL: factorisations.orthogonal,
    primitives.HERMITIAN: factorisations.hermitian,
    primitives.JACOBI: factorisations.jacobi,
    primitives.SPECTRUM: factorisations.spectrum,
}


def evaluate(record: Record, out: Host, *args: Host) -> None:
    if record.op in _RULES:
        _RULES[record.op](record, out, *args)
    else:
        elementwise.evaluate(record.op, out, *args)
