"""`shaderray check --speed`: a few timings that place a GPU, and show which family of kernels suits it badly."""

from collections.abc import Callable, Iterator
from math import isqrt
from time import perf_counter
from typing import NamedTuple

import numpy as np

import shaderray as sr
from shaderray._runtime.backend import Device

_BATCH_SECONDS = 0.07  # shorter batches vary by half


class _Row(NamedTuple):
    name: str
    work: Callable[[], object]
    amount: float  # of the unit, in one call
    unit: str = "GB/s"


def _rows(size: int) -> Iterator[_Row]:
    host = np.random.default_rng(0).random(size, np.float32)
    x, giga = sr.asarray(host), host.nbytes / 1e9
    side = isqrt(size // 8)
    square, part = sr.asarray(host[: side**2].reshape(side, side)), sr.asarray(host[: size // 8])
    doubles = sr.asarray(host[: size // 8], sr.float64)
    yield _Row("copy", lambda: -x, 2 * giga)  # a plain copy would share the memory, and launch nothing
    yield _Row("tanh(x) * exp(-x)", lambda: sr.tanh(x) * sr.exp(-x), 2 * giga)
    yield _Row("sum", x.sum, giga)
    yield _Row("cumsum", x.cumsum, 2 * giga)
    yield _Row(f"matmul {side}", lambda: square @ square, 2 * side**3 / 1e9, "GFLOP/s")
    yield _Row("sort, an eighth", lambda: sr.sort(part), part.size / 1e6, "M elements/s")
    yield _Row("fft by 1024, an eighth", lambda: sr.fft.fft(part.reshape(-1, 1024)), part.size / 1e6, "M elements/s")
    yield _Row("float64 x * x + x, an eighth", lambda: doubles * doubles + doubles, 2 * doubles.nbytes / 1e9)
    yield _Row("upload", lambda: sr.asarray(host), giga)
    yield _Row("download", lambda: np.asarray(-x), giga)
    yield _Row("launch and read", lambda: np.asarray(-x[:4]), 1, "a second")


def _seconds(work: Callable[[], object], calls: int) -> float:
    """Return the time of one call, in a batch of that many."""
    sr.synchronize()
    start = perf_counter()
    for _ in range(calls):
        if isinstance(result := work(), sr.Array):
            sr.compute(result)
    sr.synchronize()
    return (perf_counter() - start) / calls


def print_speeds(device: Device) -> None:
    size = 1 << (25 if device._backend.is_hardware else 17)  # more than a GPU's caches hold
    print(f"\n{f'{size:,} float32':30}{'first call':>13}{'later calls':>14}")
    for name, work, amount, unit in _rows(size):
        print(f"{name:30}", end="", flush=True)
        first = _seconds(work, 1)
        calls = int(_BATCH_SECONDS / _seconds(work, 1)) + 1
        best = min(_seconds(work, calls) for _ in range(2))
        print(f"{1e3 * first:10.0f} ms{1e3 * best:11.3f} ms{amount / best:11,.1f} {unit}")
