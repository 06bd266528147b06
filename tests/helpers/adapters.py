"""Machines with other GPUs, and drivers with faults. The work is done by the first real adapter."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from shaderray._devices import registry
from shaderray._devices.webgpu import backend as webgpu


def adapter(name, model, backend_type, driver="", adapter_type="DiscreteGPU", description=""):
    """Return what wgpu tells of an adapter. `model` is its PCI vendor and device."""
    info = {"device": name, "vendor_id": model[0], "device_id": model[1], "vendor": driver, "description": description}
    return info | {"backend_type": backend_type, "adapter_type": adapter_type}


NVIDIA_VULKAN = adapter("RTX 4060", (0x10DE, 0x28E0), "Vulkan", "NVIDIA", description="580.1")
NVIDIA_D3D12 = adapter("RTX 4060", (0x10DE, 0x28E0), "D3D12", "32.0.15.8010")
APPLE = adapter("Apple M1", (0, 0), "Metal", adapter_type="IntegratedGPU")
WINDOWS_LAPTOP = (
    NVIDIA_VULKAN,
    NVIDIA_D3D12,
    adapter("Iris Xe", (0x8086, 0x9A49), "Vulkan", "Intel Corporation", "IntegratedGPU"),
    adapter("Iris Xe", (0x8086, 0x9A49), "D3D12", "31.0.101.4502", "IntegratedGPU"),
    adapter("Basic Render Driver", (0x1414, 0x8C), "D3D12", "10.0.22621", "CPU"),
)


def pretend(monkeypatch, *infos):
    """Make the registry find just these adapters, no GL, and nothing that it has found before."""
    real = webgpu._adapters()[0]
    shared = {name: getattr(real, name) for name in ("features", "limits", "request_device_sync")}
    adapters = [SimpleNamespace(info=info, **shared) for info in infos]
    monkeypatch.setattr(webgpu, "_adapters", lambda: adapters)
    monkeypatch.setattr(registry, "_found", {"webgl": []})
    monkeypatch.setattr(registry, "_named", cache(registry._named.__wrapped__))
    monkeypatch.delenv("SHADERRAY_DEVICE", raising=False)


def miscompile(device, edit):
    """Have the device's driver compile `edit(source)` in place of each shader."""
    compile = device._backend._compile
    device._backend._compile = lambda kernel: compile(replace(kernel, source=edit(kernel.source)))
