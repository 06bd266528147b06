"""A device proves itself as it opens, and each GPU is listed once."""

import pickle
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest

import shaderray as sr
from shaderray._devices import registry
from shaderray._devices.webgl import backend as webgl
from shaderray._devices.webgpu import backend as webgpu

from adapters import APPLE, NVIDIA_D3D12, NVIDIA_VULKAN, WINDOWS_LAPTOP, adapter, miscompile, pretend
from children import python
from support import assert_same, moderate
from systems import on_linux


def unopened(kind):
    return (webgl if kind == "webgl" else webgpu).find_devices(kind)[0]


def names(kind="webgpu"):
    return [str(device) for device in sr.devices() if device.kind == kind]


def doubles_its_subgroup_size(source):
    return source.replace("subgroup * subgroup_size", "subgroup * subgroup_size * 2u")


def reverses_its_lanes(source):
    return re.sub(
        r"subgroupShuffleXor\((.*), (\w+)\)", r"subgroupShuffle(\1, (subgroup_size - 1u) ^ lane ^ \2)", source
    )


def drops_signs_of_64_bits(source):
    return source.replace("< 0li", "< -0x7fffffffffffffffli")


def has_short_float64(source):
    return re.sub(r"\b\d\.\d+(e-\d+)?lf", r"f64(f32(\g<0>))", source)


def refuses_float64(source):
    return source.replace("<f64>", "<double>")


def sees_through_zero(source):
    return re.sub(r"zero = params.zero & .*;", "zero = 0u;", source)


def ends_loops_early(source):
    return source.replace("0xea60u", "30000u")


def test_a_sound_device_keeps_its_features_and_its_counters_show_no_probe(shader_device):
    device = unopened(shader_device.kind)
    target = device._backend.target
    with warnings.catch_warnings(action="error"), sr.profile() as profile:
        assert sr.stats(device) == type(sr.stats())()
    assert device._backend.is_open
    assert (device._backend.target, profile.kernels) == (target, [])


@pytest.mark.parametrize(
    ("fault", "features"),
    [
        (doubles_its_subgroup_size, ["subgroups"]),
        (reverses_its_lanes, ["subgroups"]),
        (drops_signs_of_64_bits, ["float64", "int64"]),
        (has_short_float64, ["float64"]),
        (refuses_float64, ["float64"]),
    ],
)
def test_a_feature_that_fails_is_switched_off_with_a_warning(fault, features):
    device = unopened("webgpu")
    target = device._backend.target
    if not getattr(target, features[-1]):
        pytest.skip(f"this GPU has no {features[-1]}")
    miscompile(device, fault)
    with pytest.warns(sr.PerformanceWarning, match=f"without .*{features[-1]}:") as caught:
        x, y = sr.asarray(data := moderate(5000, "i8"), device=device), sr.asarray([-1.5, 2.5], device=device)
    assert [warning.filename for warning in caught] == [__file__]
    assert device._backend.target == replace(target, **dict.fromkeys(features, False))
    assert_same(x.min(), data.min())
    assert sr.floor(y).tolist() == [-2, 2]


@pytest.mark.parametrize(
    ("kind", "fault", "symptom"),
    [
        ("webgpu-baseline", lambda source: source.replace("atomicAdd", "atomicMax"), "atomics"),
        ("webgpu-baseline", lambda source: "nonsense", "refuses our shaders"),
        ("webgl", ends_loops_early, "a long loop"),
        ("webgl", lambda source: "nonsense", "refuses our shaders"),
    ],
)
def test_a_device_whose_basics_fail_is_refused_each_time(kind, fault, symptom):
    miscompile(device := unopened(kind), fault)
    for _ in range(2):
        with pytest.raises(sr.DeviceError, match=f"{symptom}.*shaderray check {kind}:0"):
            sr.ones(3, device=device)


def test_a_driver_that_sees_through_the_barrier_against_fast_math_is_refused():
    miscompile(device := unopened("webgpu-baseline"), sees_through_zero)
    if "Mesa" not in device._backend.driver:
        pytest.skip("only Mesa is known to reassociate the probe's sums")
    with pytest.raises(sr.DeviceError, match=re.escape("float32 a + b - b")):
        sr.ones(3, device=device)


def test_an_interrupted_probe_is_run_again(shader_device, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    device = unopened(shader_device.kind)
    with monkeypatch.context() as patch:
        patch.setattr(device._backend, "_read", interrupt)
        with pytest.raises(KeyboardInterrupt):
            sr.ones(3, device=device)
    assert sr.asarray([1, 2], device=device).tolist() == [1, 2]


def test_listing_opens_no_device_and_gives_each_gpu_once(monkeypatch):
    pretend(monkeypatch, *WINDOWS_LAPTOP)
    assert names() == ["webgpu:0", "webgpu:2", "webgpu:4"]
    assert not any("_gpu" in vars(device._backend) for device in registry.opened_devices())


@pytest.mark.parametrize(
    ("infos", "count"),
    [
        ([NVIDIA_VULKAN, NVIDIA_VULKAN, NVIDIA_D3D12, NVIDIA_D3D12], 2),
        ([adapter("RX 6800", (0x1002, 0x73BF), "Vulkan", driver) for driver in ("radv", "AMD open-source driver")], 1),
        ([adapter(name, (0, 0), "Metal") for name in ("Radeon Pro 5500M", "UHD Graphics 630")], 2),
    ],
)
def test_two_cards_are_two_devices_and_two_drivers_one(monkeypatch, infos, count):
    pretend(monkeypatch, *infos)
    assert names() == [f"webgpu:{index}" for index in range(count)]


def test_the_name_of_a_second_driver_still_works_and_unpickles(monkeypatch):
    pretend(monkeypatch, *WINDOWS_LAPTOP)
    x = pickle.loads(pickle.dumps(sr.asarray([1, 2], device="webgpu:1")))
    assert (x.device.name, x.tolist()) == ("RTX 4060, D3D12", [1, 2])


def _refuse(**_):
    raise RuntimeError("no room")


@pytest.mark.parametrize("name", [None, "webgpu"])
def test_a_gpu_whose_first_driver_fails_is_reached_through_its_second(monkeypatch, name):
    pretend(monkeypatch, *WINDOWS_LAPTOP)
    miscompile(registry.find("webgpu:0"), lambda source: "nonsense")
    with pytest.warns(sr.PerformanceWarning, match="using .*D3D12.* because .*Vulkan.* cannot be trusted"):
        assert str(sr.ones(1, device=name).device) == "webgpu:1"
    assert names() == ["webgpu:1", "webgpu:2", "webgpu:4"]
    with pytest.raises(sr.DeviceError, match="cannot be trusted"):
        sr.ones(1, device="webgpu:0")


def test_the_default_is_the_first_device_that_opens(monkeypatch):
    pretend(monkeypatch, APPLE)
    registry.find("webgpu")._backend._adapter.request_device_sync = _refuse
    with pytest.warns(sr.PerformanceWarning) as caught:
        assert np.asarray(x := sr.ones(1)) == 1
    assert x.device.kind == "cpu"
    assert "refuses to open Apple M1: no room" in str(caught[0].message)


def test_the_driver_is_named_on_every_back_end(monkeypatch):
    pretend(monkeypatch, NVIDIA_VULKAN, NVIDIA_D3D12, APPLE)
    monkeypatch.setattr("platform.mac_ver", lambda: ("15.5", "", "arm64"))
    drivers = [registry.find(f"webgpu:{index}")._backend.driver for index in range(3)]
    assert drivers == ["Vulkan, NVIDIA 580.1", "D3D12, 32.0.15.8010", "Metal, macOS 15.5"]


@on_linux("a driver that shares its LLVM")
def test_webgpu_shows_no_llvm_to_later_libraries():
    code = """
        import ctypes, shaderray as sr
        print(int(sr.ones(2, "i4", device="webgpu").sum()), hasattr(ctypes.CDLL(None), "LLVMContextCreate"))
    """
    assert python(code) == "2 False\n"


def test_a_program_may_have_started_wgpu():
    code = "import wgpu, shaderray as sr; wgpu.gpu.enumerate_adapters_sync(); print(sr.ones(1, 'i4', device='webgpu'))"
    assert python(code) == "[1]\n"
