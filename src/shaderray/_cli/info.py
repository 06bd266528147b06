"""`shaderray info`: the devices, their limits and what each emulates."""

import warnings

from shaderray._devices import registry
from shaderray._errors import DeviceError, PerformanceWarning
from shaderray._runtime.backend import Device


def _describe(device: Device) -> str:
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
        "one binding": f"{target.max_bytes:,} bytes",
        "inputs of a kernel": target.max_inputs,
        "subgroups": "used" if target.subgroups else "not used",
        "emulates": ", ".join(emulated),
    }
    if backend.switched_off:
        facts["switched off"] = f"{', '.join(backend.switched_off)}; with all its features {backend.fault}"
    return "\n".join(lines + [f"  {name + ':':20}{fact}" for name, fact in facts.items()])


def open_to_report(device: Device) -> str:
    """Open the device if that can be done, and describe it either way."""
    try:
        with warnings.catch_warnings(action="ignore", category=PerformanceWarning):
            registry.resolve(device)
    except DeviceError as error:
        return f"{_describe(device)}\n  {'FAILED:':20}{device._backend.fault or error}"
    return _describe(device)


def info() -> int:
    for kind in registry.KINDS:
        try:
            registry.find(kind)
        except DeviceError as error:
            print(f"{kind}  missing: {error}")
        for first, *others in registry.gpus(kind):
            print(open_to_report(first))
            for other in others:
                print(f"  {'the same GPU:':20}{other}, through {other._backend.driver}")
    with warnings.catch_warnings(action="ignore", category=PerformanceWarning):
        print(f"default: {registry.resolve(None)}")
    return 0
