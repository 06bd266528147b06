"""The weights of a manifest. Those of a group lie end to end in its shards, and are read one at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from math import frexp
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array
from shaderray._models.errors import within
from shaderray._models.files import Span, beside, element_count, read_spans
from shaderray._models.values import HOST_FLOATS, Value
from shaderray._models.weights import constant

_PLAIN = {"float32": "<f4", "int32": "<i4", "bool": "u1", "complex64": "<c8"}
_QUANTISED = {"float32": {"uint8": "u1", "uint16": "<u2", "float16": "<f2"}, "int32": {"uint8": "u1", "uint16": "<u2"}}
_TINY, _HUGE = 1e-25, 1e30  # between these, no step of `_dequantised` leaves the range of float32


class _Shards:
    """The files of a group, as one run of bytes."""

    def __init__(self, model: Path, names: Sequence[str]) -> None:
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"the paths of a group of weights must be a list of file names, not {names!r}")
        self._paths = [beside(model, name) for name in names]
        # Else a small file that is named many times could stand for any size.
        if len({path.resolve() for path in self._paths}) < len(names):
            raise ValueError(f"a group of weights names one file twice: {names[:20]}")
        self._sizes = [path.stat().st_size for path in self._paths]
        self._starts = [0, *accumulate(self._sizes)]
        self.size = self._starts[-1]

    def __str__(self) -> str:
        # The converter cuts shards of one size, so after a broken download the odd one shows.
        usual = max(self._sizes, default=0)
        odd = [(path, size) for path, size in zip(self._paths, self._sizes) if size < usual or path is self._paths[-1]]
        others = [f"{len(self._paths) - len(odd)} of {usual:,} each"] * (len(odd) < len(self._paths))
        return f"{self.size:,} ({', '.join([*(f'{path.name!r} has {size:,}' for path, size in odd), *others])})"

    def read(self, start: int, stop: int) -> NDArray[np.uint8]:
        spans, shard = [], bisect_right(self._starts, start) - 1
        while start < stop:
            end = min(stop, self._starts[shard + 1])
            spans.append(Span(self._paths[shard], start - self._starts[shard], end - start))
            start, shard = end, shard + 1
        return read_spans(spans)


class _Entry(NamedTuple):
    declared: Mapping[str, Any]
    shards: _Shards
    start: int
    stop: int


def _stored_dtype(declared: Mapping[str, Any]) -> np.dtype[Any]:
    dtype, quantised = declared["dtype"], (declared.get("quantization") or {}).get("dtype")
    code = _PLAIN.get(dtype) if quantised is None else _QUANTISED.get(dtype, {}).get(quantised)
    if code is None:
        raise ValueError(f"the format has no dtype {dtype!r}" + f" quantised to {quantised!r}" * bool(quantised))
    return np.dtype(code)


def _end_of(declared: Mapping[str, Any], shards: _Shards, start: int) -> int:
    count = element_count(declared["shape"])
    if declared["dtype"] != "string":
        return start + count * _stored_dtype(declared).itemsize
    # Each string follows its length. No operator takes them, but the weights behind them must be found.
    while count and start + 4 * count <= shards.size:
        start, count = start + 4 + int(shards.read(start, start + 4).view("<u4")[0]), count - 1
    return start + 4 * count


def _decoded(declared: Mapping[str, Any], stored: NDArray[Any]) -> NDArray[Any]:
    dtype = np.dtype(declared["dtype"])
    if (quantisation := declared.get("quantization")) and stored.dtype.kind == "u":
        # Through a table, each value is rounded once and no float64 copy of the weight is made.
        levels = np.arange(256**stored.itemsize) * float(quantisation["scale"]) + float(quantisation["min"])
        stored = (levels if dtype.kind == "f" else np.floor(levels + 0.5)).astype(dtype)[stored]
    return np.asarray(stored, dtype)


def _dequantised(scale: float, least: float, levels: Array) -> Array:
    """Return `levels * scale + least`, which TensorFlow.js rounds only once.

    So both numbers are split at a unit whose multiples float32 holds exactly, and only small remainders round early.
    """
    top = 256**levels.itemsize - 1
    centre = round(min(max(-least / scale, 0), top))
    start, unit = least + centre * scale, 2.0 ** (frexp(max(abs(least), abs(least + top * scale)) * 1.01)[1] - 24)
    coarse, base = (round(number / unit) * unit for number in (scale, start))
    steps = levels.astype(np.float32) - centre
    return (steps * coarse + base if base else steps * coarse) + (steps * (scale - coarse) + (start - base))


def _unpacker(declared: Mapping[str, Any], stored: NDArray[Any]) -> Callable[[Array], Array] | None:
    """Return what makes float32 of a weight that is worth keeping as it is stored."""
    if declared["dtype"] != "float32" or stored.dtype == np.float32 or stored.size <= HOST_FLOATS:
        return None
    if stored.dtype.kind == "f":
        return widened
    scale, least = (float(declared["quantization"][key]) for key in ("scale", "min"))
    return partial(_dequantised, scale, least) if _TINY < scale < _HUGE and abs(least) < _HUGE else None


class Weights:
    """Finds every weight and checks the files' sizes, before any is read."""

    def __init__(self, model: Path, manifest: Sequence[Mapping[str, Any]]) -> None:
        self._entries: dict[str, _Entry] = {}
        self.taken: dict[str, Value] = {}
        for group in manifest:
            shards, start = _Shards(model, group["paths"]), 0
            for declared in group["weights"]:
                with within(f"the weight {declared['name']!r}"):
                    entry = _Entry(declared, shards, start, _end_of(declared, shards, start))
                    if self._entries.setdefault(declared["name"], entry) is not entry:
                        raise ValueError("it is declared twice")
                start = entry.stop
            if start != shards.size:
                verdict = "too short" if start > shards.size else "too long"
                raise ValueError(f"the shards are {verdict}: {start:,} bytes are declared, and they hold {shards}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def read(self, name: str, is_learned: Callable[[str], bool]) -> Value:
        if name not in self._entries:
            raise ValueError(f"the weightsManifest lacks the weight {name!r}")
        declared, shards, start, stop = self._entries[name]
        with within(f"the weight {name!r}"):
            if declared["dtype"] == "string":
                raise NotImplementedError("arrays hold no strings")
            if name not in self.taken:
                stored = shards.read(start, stop).view(_stored_dtype(declared)).reshape(declared["shape"])
                unpack = _unpacker(declared, stored)
                self.taken[name] = constant(name, stored if unpack else _decoded(declared, stored), unpack, is_learned)
        return self.taken[name]
