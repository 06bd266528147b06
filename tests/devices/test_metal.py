"""What wgpu's Metal back end asks of our shaders, as far as that can be seen without it."""

import re

import shaderray as sr
from shaderray._cli.cases import cases
from shaderray._devices import registry
from shaderray._devices.webgpu import backend as webgpu

from adapters import APPLE, pretend
from planning import LARGE_TARGETS, planning

LIMITS = {"max-storage-buffers-per-shader-stage": 8, "max-compute-workgroup-storage-size": 32768}
_BYTES = {"vec2u": 8, "vec4u": 16, "u64": 8, "i64": 8}


def _apple(monkeypatch):
    pretend(monkeypatch, APPLE)
    (adapter,) = webgpu._adapters()
    adapter.limits, adapter.features = adapter.limits | LIMITS, set(adapter.features) - {"shader-f64"}
    return registry.find("webgpu")


def test_no_workgroup_is_wider_or_larger_than_metal_always_runs(monkeypatch):
    monkeypatch.setitem(LARGE_TARGETS, "webgpu", _apple(monkeypatch)._backend.target)
    with planning("webgpu") as launches:
        for case in cases():
            if case.name.startswith(("sort", "argsort", "add.at", "matmul", "fft", "transpose", "svd", "eigh")):
                sr.compute(case.program(sr, *map(sr.asarray, case.inputs)))
        sr.compute(*sr.linalg.qr(sr.ones((2000, 40), "f4")))
    for kernel in {launch.kernel for launch in launches}:
        arrays = re.findall(r"var<workgroup> \w+: array<(.*), (\d+)>", kernel.source)
        sizes = [_BYTES.get(element, 4) * int(length) + 15 & -16 for element, length in arrays]  # as wgpu pads them
        assert (kernel.threads <= 256, len(sizes) <= 31, sum(sizes) <= 32768) == (True,) * 3, kernel.name
    assert "QR panel float32" in {launch.kernel.name for launch in launches}
