"""A device proves itself as it opens: it runs the probe, and keeps only the features with which that is right."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from shaderray._errors import CompileError, DeviceError, warn_performance
from shaderray._kernels.probe import LONGEST_LOOP, probe_kernel, trials
from shaderray._runtime.backend import Device
from shaderray._runtime.queue import BatchingBackend
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target

_FEATURES = "subgroups", "float64", "int64"  # the least missed first
_ULP = 16  # for results that are not exact; the faults that matter are thousands


def prove(device: Device) -> None:
    """Raise DeviceError if the device cannot be opened, or is wrong whatever is switched off."""
    backend = device._backend
    assert isinstance(backend, BatchingBackend)
    with backend.lock:
        if backend.is_open:
            return
        if not backend.fault:
            _settle(backend)
        if not backend.is_open:
            raise DeviceError(
                f"{device!r} cannot be trusted: {backend.fault}. A newer driver may mend that. "
                f"Please report it, with what `shaderray check {device}` prints"
            )
    if backend.switched_off:
        warn_performance(
            f"{device!r} runs more slowly, without {' and '.join(backend.switched_off)}: with all its features "
            f"{backend.fault}. Please report it, with what `shaderray check {device}` prints"
        )


def _settle(backend: BatchingBackend) -> None:
    """One fault can spoil the trials of other features, so features are not blamed, but left out in turn."""
    faults = []
    for features in _omissions(backend.target):
        target = replace(backend.target, **dict.fromkeys(features, False))  # type: ignore[arg-type]
        faults.append(_fault(backend, target))
        if not faults[-1]:
            backend.retarget(target)
            backend.switched_off, backend.fault, backend.is_open = features, faults[0], True
            return
    backend.fault = faults[-1]


def _omissions(target: Target) -> Iterator[tuple[str, ...]]:
    """Yield the sets of features that the target could do without, the smallest first."""
    present = [feature for feature in _FEATURES if getattr(target, feature)]
    for count in range(len(present) + 1):
        for features in combinations(present, count):
            if not (target.float64 and "int64" in features and "float64" not in features):
                yield features


def _fault(backend: BatchingBackend, target: Target) -> str:
    """Return what goes wrong when the device runs the probe for `target`, if anything."""
    given = (np.arange(1, 4 * WORKGROUP_SIZE + 1, dtype=np.uint32) * 0x9E3779B1).reshape(-1, 4)
    for trial, items in trials(target):
        _column(given, items, trial.dtype)[:], _column(given[:, 2:], items, trial.dtype)[:] = zip(*trial.operands)
    try:
        found = backend.run_apart(probe_kernel(target), given.view(np.uint8).ravel(), len(given))
    except CompileError as error:
        return f"its driver refuses our shaders ({' '.join(str(error).split())[:400]})"
    with np.errstate(all="ignore"):
        wrong = list(_wrong(given, found.view(np.uint32).reshape(-1, 4), target))
    others = f", and {len(wrong) - 3} more" * (len(wrong) > 3)
    return f"it gives wrong results for {', '.join(wrong[:3])}{others}" if wrong else ""


def _column(quads: NDArray[np.uint32], items: range, dtype: str) -> NDArray[np.generic]:
    return quads[items.start : items.stop].view(dtype)[:, 0]


def _wrong(given: NDArray[np.uint32], found: NDArray[np.uint32], target: Target) -> Iterator[str]:
    words = given[:, 0]
    if target.draws:
        if (found[:, 2] != words).any():
            yield "a copy"
    else:
        sums = np.cumsum(words, dtype=np.uint32)
        if (found[:, 2] != sums - words).any():
            yield f"sums across {'subgroups' if target.subgroups else 'a workgroup'}"
        if (found[:, 3] != sums[-1]).any():
            yield "atomics"
    if found[0, 0] != np.bitwise_xor.reduce(np.arange(LONGEST_LOOP, dtype=np.uint32) ** 2):
        yield "a long loop"
    for trial, items in trials(target):
        expected = trial.program(np, *(_column(part, items, trial.dtype) for part in (given, given[:, 2:])))
        result, bits = _column(found, items, trial.dtype), f"u{expected.itemsize}"
        is_right = (result.view(bits) == expected.view(bits)) | np.isnan(result) & np.isnan(expected)
        if not trial.is_exact:
            is_right |= abs(result - expected) <= _ULP * np.spacing(abs(expected))
        if not is_right.all():
            yield f"{expected.dtype} {trial.name}"
