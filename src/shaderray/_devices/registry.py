"""Finds devices by name, and chooses the default."""

import os
import re
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module

from shaderray._errors import DeviceError, warn_performance
from shaderray._runtime import process
from shaderray._runtime.backend import Device

# Imported on first use, so that importing shaderray loads no driver.
_MODULES = {"webgpu": "webgpu", "webgpu-baseline": "webgpu", "webgl": "webgl", "cpu": "cpu"}
KINDS = tuple(_MODULES)

_WEBGPU_ADVICE = (
    "install your GPU's Vulkan, Metal or Direct3D 12 driver (on Debian and Ubuntu, `apt install "
    "mesa-vulkan-drivers` serves AMD, Intel and software rendering)"
)
_WEBGL_ADVICE = (
    "install your GPU's OpenGL driver (on Debian and Ubuntu, `apt install libegl1 libgl1 libgl1-mesa-dri` "
    "serves AMD, Intel and software rendering)"
)
if sys.platform == "emscripten":
    _MODULES |= dict.fromkeys(("webgpu", "webgpu-baseline", "webgl"), "browser")
    _WEBGPU_ADVICE = "open the page over HTTPS or from localhost, in a browser with WebGPU and hardware acceleration on"
    _WEBGL_ADVICE = "open the page in a browser with WebGL2 and hardware acceleration on"

_found: dict[str, list[Device]] = {}
_chosen: ContextVar[Device | None] = ContextVar("default_device", default=None)


def _of_kind(kind: str) -> list[Device]:
    with process.opening:
        if kind not in _found:
            devices = import_module(f"shaderray._devices.{_MODULES[kind]}.backend").find_devices(kind)
            _found.setdefault(kind, devices)  # in a browser that call waits, and another task may have come first
        return _found[kind]


def gpus(kind: str) -> list[list[Device]]:
    """Return the devices of each physical GPU. Windows has one for each of Vulkan and Direct3D 12."""
    found: dict[Hashable, list[Device]] = {}
    with suppress(DeviceError):
        for device in _of_kind(kind):
            found.setdefault(device._backend.gpu, []).append(device)
    return list(found.values())


def available(kind: str) -> list[Device]:
    """Return one device for each GPU, and open none: the first, unless that has failed the probe."""
    return [min(devices, key=lambda x: bool(x._backend.fault) and not x._backend.is_open) for devices in gpus(kind)]


def all_devices() -> list[Device]:
    return [device for kind in KINDS for device in available(kind)]


def opened_devices() -> list[Device]:
    with process.opening:
        found = [device for devices in _found.values() for device in devices]
    return [device for device in found if not isinstance(device._backend.lock, process.Refusal)]


def _after_fork() -> None:
    """Once one driver is loaded, no other is safe in a child either. Each kind gets a device that says so."""
    if process.driven:
        from shaderray._devices.cpu.backend import CpuBackend

        process.disown_drivers()
        for kind in set(KINDS) - {"cpu", *_found}:
            backend = CpuBackend()
            backend.lock, backend.is_hardware = process.Refusal(), True
            _found[kind] = [Device(kind, 0, "not to be opened after a fork", backend)]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def resolve(device: Device | str | None) -> Device:
    """Open and return the device that was asked for, and never another. None is the default."""
    if isinstance(device, Device):
        return device if device._backend.is_open else _opened(device)
    if device is None:
        return _chosen.get() or _named(os.environ.get("SHADERRAY_DEVICE") or "")
    if not isinstance(device, str):
        raise TypeError(f"a device is a Device or a name such as 'webgpu', not {device!r}")
    return _named(device or repr(device))


def _opened(device: Device) -> Device:
    if not device._backend.is_open and not isinstance(device._backend.lock, process.Refusal):
        from shaderray._devices.opening import prove

        prove(device)
    return device


@cache
def _named(name: str) -> Device:
    if not name:
        return best()
    device = find(name)
    return _opened(device) if ":" in name else _first_to_open(gpus(device.kind)[0])


def find(name: str) -> Device:
    """Return a device by its name, without opening it."""
    match = re.fullmatch(r"([a-z-]+)(?::(\d+))?", name)
    if not match or match[1] not in KINDS:
        raise DeviceError(f"unknown device {name!r}; the names are {', '.join(KINDS)}, with :N for the Nth")
    kind, index = match[1], int(match[2] or 0)
    devices = _of_kind(kind)
    if not devices:
        raise DeviceError(f"there is no {kind} device: {_WEBGL_ADVICE if kind == 'webgl' else _WEBGPU_ADVICE}")
    if index >= len(devices):
        raise DeviceError(f"there is no device {name!r}; found {', '.join(map(repr, devices))}")
    return devices[index]


def _first_to_open(devices: Iterable[Device]) -> Device:
    refusals: list[DeviceError] = []
    for device in devices:
        try:
            _opened(device)
        except DeviceError as error:
            refusals.append(error)
            continue
        for refusal in refusals:
            warn_performance(f"using {device!r}, because {refusal}")
        return device
    raise refusals[0]


def _in_turn(kind: str, is_hardware: bool, turn: int) -> Iterator[Device]:
    peers = [devices for devices in gpus(kind) if devices[0]._backend.is_hardware == is_hardware]
    for step in range(len(peers)):
        yield from peers[(turn + step) % len(peers)]


def best(turn: int = 0) -> Device:
    """Return the first device that opens. Among GPUs of one kind, start from the one whose `turn` it is."""
    ranks = [("webgpu", True), ("webgl", True), ("webgpu", False), ("webgl", False), ("cpu", False)]
    device = _first_to_open(device for rank in ranks for device in _in_turn(*rank, turn))
    if not device._backend.is_hardware:
        warn_performance(f"found no GPU, so work runs in software on {device!r}. To use a GPU, {_WEBGPU_ADVICE}")
    return device


def best_of(kind: str, turn: int) -> Device:
    """As `best`, but only among the first device of `kind` and its peers."""
    return _first_to_open(_in_turn(kind, find(kind)._backend.is_hardware, turn))


@contextmanager
def using(device: Device) -> Iterator[Device]:
    token = _chosen.set(device)
    try:
        yield device
    finally:
        _chosen.reset(token)
