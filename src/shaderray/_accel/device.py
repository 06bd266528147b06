"""The one device that the accelerator uses, and how much of its memory."""

import os
import sys
import warnings
from functools import cache
from math import inf

from shaderray._devices import registry
from shaderray._errors import DeviceError, PerformanceWarning
from shaderray._runtime.backend import Device

_SHARE_AFTER_RUNNING_OUT = 0.75

_most_bytes = inf
_is_given_up = False


@cache
def _choose() -> Device | None:
    warnings.filterwarnings("ignore", category=PerformanceWarning)  # the accelerator weighs those costs itself
    if os.environ.get("SHADERRAY_DEVICE"):
        return registry.resolve(None)
    try:
        if any(gpu[0]._backend.is_hardware for kind in ("webgpu", "webgl") for gpu in registry.gpus(kind)):
            found = registry.resolve(None)
            if found._backend.is_hardware:
                return found
    except DeviceError:
        pass
    print("shaderray.accel: found no GPU, so all work runs in NumPy; see `shaderray info`", file=sys.stderr)
    return None


def chosen() -> Device | None:
    """Return the device, or None if all work is to run in NumPy."""
    return None if _is_given_up else _choose()


def give_up() -> None:
    global _is_given_up
    _is_given_up = True


def is_unlimited() -> bool:
    return _most_bytes == inf


def has_room(device: Device, nbytes: float) -> bool:
    return is_unlimited() or device._backend.stats().bytes_in_use + nbytes <= _most_bytes


def ran_out(device: Device) -> None:
    """Stay well below what is in use now."""
    global _most_bytes
    _most_bytes = min(_most_bytes, _SHARE_AFTER_RUNNING_OUT * device._backend.stats().bytes_in_use)
