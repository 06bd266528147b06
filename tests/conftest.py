"""Runs each test that takes `device` on every device, and thins out the large products."""

import gc
import os
import sys
import tempfile

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import shaderray as sr
from shaderray._devices import registry
from shaderray._runtime.churn import Churn

from sampling import left_out
from support import DEVICES, SHADER_DEVICES

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, as it is imported
os.environ.setdefault("XDG_RUNTIME_DIR", "/tmp")  # without it, Mesa prints an error as adapters are listed
sys.modules["triton"] = None  # PyTorch does without it, and it crashes once Mesa's OpenGL is loaded


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every combination, and the long sweeps")
    parser.addoption(
        "--depth", type=int, choices=(1, 2, 3), default=1, help="sample each value, each pair or each triple of values"
    )


def pytest_configure(config):
    kernels = tempfile.TemporaryDirectory(prefix="shaderray-", ignore_cleanup_errors=True)
    os.environ["SHADERRAY_CACHE"] = kernels.name  # not the user's own
    config.add_cleanup(kernels.cleanup)
    config.addinivalue_line("markers", "sampled: without --full, run a sample of the cases; see helpers/sampling.py")
    config.addinivalue_line("markers", "full_only: too slow to run without --full")
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=150 if config.getoption("--full") else 40,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


@pytest.fixture(params=DEVICES)
def device(request):
    """Makes one device the default. If it is missing the test fails."""
    with sr.default_device(request.param) as chosen, np.errstate(all="ignore"):
        yield chosen


@pytest.fixture(params=SHADER_DEVICES)
def shader_device(request):
    """As `device`, for what only shaders have: size limits, compilers and math of their own."""
    with sr.default_device(request.param) as chosen, np.errstate(all="ignore"):
        yield chosen


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(autouse=True)
def _no_earlier_loop():
    """Earlier tests would look like one that never repeats: macros would not be recorded, and graphs would be cut."""
    for device in registry.opened_devices():
        device._backend.macro_misses.clear()
        device._backend.churn = Churn()


@pytest.fixture(autouse=True, scope="module")
def _frozen_heap():
    """The caches grow to a million objects, which each later collection would visit."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imports and the cases are millions of objects that stay. Each full collection would take a second on them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    dropped = {item for item in items if item.get_closest_marker("full_only")}
    dropped |= left_out([item for item in items if item not in dropped], config.getoption("--depth"))
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
