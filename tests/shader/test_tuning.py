"""What other GPUs and compilers get. `python3 tools/run.py platforms` tries those compilers themselves."""

import dataclasses
import re

import numpy as np
import pytest

import shaderray as sr
from shaderray._devices.webgpu import backend
from shaderray._shader.tuning import FXC, RDNA, ROOMY, TIGHT, tuning_for

from adapters import APPLE, NVIDIA_D3D12, NVIDIA_VULKAN, adapter
from paths import taking
from support import agree, assert_close, assert_same, assert_within_ulp, edge_values, moderate

full_only = pytest.mark.full_only


def device_with(kind="webgpu-baseline", **changes):
    device = backend.find_devices(kind)[0]
    device._backend.target = dataclasses.replace(device._backend.target, **changes)
    return device


def sources(x):
    return "".join(kernel.source for kernel in sr.explain(x).kernels)


@pytest.mark.parametrize(
    ("info", "features", "expected"),
    [
        (NVIDIA_VULKAN, [], ROOMY),
        (NVIDIA_D3D12, ["shader-int64"], ROOMY),
        (NVIDIA_D3D12, [], FXC),
        (adapter("RX 6800", (0x1002, 0x73BF), "Vulkan"), [], RDNA),
        (adapter("RX 580", (0x1002, 0x67DF), "Vulkan"), [], TIGHT),
        (adapter("Renoir", (0x1002, 0x1636), "Vulkan", adapter_type="IntegratedGPU"), [], TIGHT),
        (adapter("Iris Xe", (0x8086, 0x9A49), "Vulkan", adapter_type="IntegratedGPU"), [], TIGHT),
        (APPLE, [], TIGHT),
    ],
)
def test_the_tuning_follows_the_adapter(info, features, expected):
    assert tuning_for(info, features) is expected


@pytest.fixture(scope="module")
def tight():
    return device_with("webgpu", tuning=TIGHT)


@pytest.mark.parametrize("shape", [(9, 1792), (9, 1793)], ids=str)
def test_sorts_with_few_keys_a_thread(tight, shape):
    with sr.default_device(tight):
        agree(lambda xp, x: xp.argsort(x, stable=True), moderate(shape, "i1"))


def _factored(xp, x):
    a = x[:40, :40] + 200 * np.eye(40, dtype=x.dtype)
    return xp.linalg.solve(a, x[:40, :3]), xp.linalg.svd(a, compute_uv=False), xp.linalg.eigvalsh(x[:4, :4])


@pytest.mark.parametrize(
    ("function", "shape", "dtype"),
    [
        pytest.param(lambda xp, x: x @ x[::-1].T, (1100, 33), "f8", id="matmul"),
        pytest.param(lambda xp, x: xp.fft.rfft(x), (40, 2 * 31 * 15), "f4", id="a large prime"),
        pytest.param(lambda xp, x: xp.fft.fft(x), (6, 3003), "c8", id="uneven factors", marks=full_only),
        pytest.param(_factored, (40, 40), "f8", id="factorisations", marks=full_only),
    ],
)
def test_kernels_that_keep_less_in_registers(tight, function, shape, dtype):
    with sr.default_device(tight):
        agree(function, moderate(shape, dtype), check=assert_close)


def test_a_large_prime_takes_chirps_where_its_butterfly_would_spill(tight):
    names = [
        kernel.name for kernel in sr.explain(sr.fft.fft(sr.asarray(moderate((8, 3599), "c8"), device=tight))).kernels
    ]
    assert all(" by " in name and "61" not in name for name in names)


def test_a_buffer_read_in_two_widths_for_fxc():
    with sr.default_device(device_with(tuning=FXC)):
        x = sr.asarray(values := moderate((1024, 32), "f4"))
        product = x[:16] @ x.T
        assert "+ zero) % 4u]" in sources(product)
        assert_close(product, values[:16] @ values.T)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_copied_sign_is_hidden_from_fxc(dtype):
    with sr.default_device(device_with(tuning=FXC)), taking("fused"):
        x = sr.asarray(values := moderate(64, dtype))
        chosen = sr.where(x < 1, sr.copysign(x[::-1], x), x)
        assert re.search(r"\| \((v\d+|\(v\d+ & 0x80000000u\)) \+ zero\)", sources(chosen))
        assert_same(chosen, np.where(values < 1, np.copysign(values[::-1], values), values))


def test_signs_of_64_bits_are_changed_by_conversions():
    """naga leaves a 64-bit bitcast out of its HLSL, so that DXC would compare or shift with the wrong sign."""
    with sr.default_device(device_with("webgpu", float64=False)), taking("fused"):
        x, n = (sr.asarray(moderate(64, dtype)) for dtype in ("f8", "i8"))
        text = "".join(map(sources, (sr.floor(x), x.max(), sr.sin(x) / x, (n >> 1) // n < 3, n.astype("u8"))))
    assert re.search(r"\bi64\(", text)
    assert not re.search(r"bitcast<[iuf]64>", text)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("power", "f8"), pytest.param("logaddexp", "f8", marks=full_only), pytest.param("tanh", "c16", marks=full_only)],
)
def test_rolled_float64_has_the_same_bits(name, dtype):
    x = np.concatenate([moderate(500, dtype), edge_values(dtype)])
    operands = (x, np.roll(x, 7))[: getattr(np, name).nin]
    with sr.default_device(device_with(tuning=FXC)), taking("fused"):
        rolled = getattr(sr, name)(*operands)
        assert sources(rolled).count("softfloat_add") < 12
        sr.compute(rolled)
    with sr.default_device("webgpu-baseline"):
        assert_same(rolled, getattr(sr, name)(*operands), any_nan=True)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(*(each[:500].astype(np.result_type(x, np.longdouble)) for each in operands))
    assert_within_ulp(np.asarray(rolled)[:500], exact, 4)


def test_rolled_float64_in_a_kernel_with_branches_and_barriers():
    with sr.default_device(device_with(tuning=FXC)), taking("fused"):
        agree(lambda xp, x: xp.linalg.inv(x + 40 * np.eye(4)), moderate((5, 4, 4), "f8"), check=assert_close)
        agree(lambda xp, x: xp.var(x, axis=1), moderate((64, 1024), "f8"), check=assert_close)
