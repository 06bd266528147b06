"""`shaderray check`: tests a device against NumPy, and prints a report."""

import os
import platform
import sys
import time
import warnings
from importlib.metadata import version

import numpy as np

import shaderray as sr
from shaderray._cli.cases import Case, cases
from shaderray._cli.info import open_to_report
from shaderray._cli.speed import print_speeds
from shaderray._devices import registry
from shaderray._runtime.backend import Device


def _fault(case: Case) -> str | None:
    """Return what is wrong with the device's result, if anything."""
    found = np.asarray(case.program(sr, *map(sr.asarray, case.inputs))).ravel()
    precise = np.float64 if case.is_overall else np.longdouble  # LAPACK has nothing longer
    inputs = (x.astype(np.promote_types(x.dtype, precise) if case.ulp else x.dtype) for x in case.inputs)
    exact = np.ravel(case.program(np, *inputs))
    rounded = exact.astype(found.dtype)
    is_right = (found.view(f"V{found.itemsize}") == rounded.view(f"V{found.itemsize}")) | (
        (found != found) & (rounded != rounded)
    )
    if case.ulp:
        size = np.abs(rounded).max() if case.is_overall else np.abs(rounded)
        is_right |= np.abs(found - exact) <= case.ulp * np.spacing(size)
    if is_right.all():
        return None
    at = int(np.argmin(is_right))
    given = ", ".join(repr(x.flat[at]) for x in case.inputs if x.size == found.size)
    return f"{(~is_right).sum()} of {found.size} wrong; at {at} ({given}): {found[at]!r}, not {rounded[at]!r}"


def _run_cases() -> int:
    """Print a line for each, and return how many failed."""
    start, faults = time.perf_counter(), []
    for case in cases():
        print(f"{case.name:30}", end="", flush=True)  # first, in case the driver takes the process down
        try:
            faults.append(_fault(case))
        except Exception as error:
            faults.append(f"{type(error).__name__}: {error}")
        print("ok" if faults[-1] is None else f"FAILED: {faults[-1]}")
    print(f"\n{faults.count(None)} of {len(faults)} checks passed in {time.perf_counter() - start:.0f} s")
    return len(faults) - faults.count(None)


def _default() -> Device:
    with warnings.catch_warnings(record=True, action="always") as caught:
        device = registry.resolve(None)
    for warning in caught:  # they tell of the GPUs that were passed over
        print(f"note: {warning.message}")
    return device


def check(name: str | None, with_speeds: bool = False) -> int:
    name = name or os.environ.get("SHADERRAY_DEVICE")
    device = registry.find(name) if name else _default()
    binding = "in a browser" if sys.platform == "emscripten" else f"wgpu {version('wgpu')}"
    print(f"shaderray {sr.__version__}, NumPy {np.__version__}, {binding}")
    print(f"Python {platform.python_version()}, {platform.platform()}", flush=True)
    print(f"{open_to_report(device)}\n")
    backend = device._backend
    has_passed = backend.is_open
    if not has_passed and not backend.fault:
        return 1
    try:
        backend.is_open = True  # of a device that fails the probe, the report should tell all the more
        with warnings.catch_warnings(action="ignore"), registry.using(device):
            failures = _run_cases()
            if with_speeds:
                print_speeds(device)
    finally:
        backend.is_open = has_passed
    return 0 if has_passed and not failures else 1
