"""`shaderray info`: the devices, their limits and what each emulates."""

import warnings

from shaderray._devices import registry
from shaderray._errors import DeviceError, PerformanceWarning
from shaderray._runtime.backend import Device


def describe(device: Device) -> str:
    backend = device._backend
    target = backend.target
    lines = [f"{device}  {device.name} ({'hardware' if backend.is_hardware else 'software'})"]
    if target.language == "numpy":
        return "\n".join([*lines, "  evaluates with NumPy: limited by the host's memory, and emulates nothing"])
    emulated = ["8- and 16-bit integers", "float16"]
    emulated += [] if target.int64 else ["int64", "uint64"]
    emulated += [] if target.float64 else ["float64", "complex128"]
    facts = {
        "driver": backend.driver,
        "largest array": f"{target.max_bytes:,} bytes",
        "inputs of a kernel": target.max_inputs,
        "emulates": ", ".join(emulated),
    }
    return "\n".join(lines + [f"  {name + ':':20}{fact}" for name, fact in facts.items()])


def info() -> int:
    for kind in registry.KINDS:
        try:
            registry.resolve(kind)
        except DeviceError as error:
            print(f"{kind}  missing: {error}")
        for device in registry.available(kind):
            print(describe(device))
    with warnings.catch_warnings(action="ignore", category=PerformanceWarning):
        print(f"default: {registry.resolve(None)}")
    return 0
