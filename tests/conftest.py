"""Runs each test that takes `device` on every device, and thins out the large products."""

import os
import random
import tempfile
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import shaderray as sr

from support import DEVICES, SHADER_DEVICES

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, as it is imported
os.environ.setdefault("XDG_RUNTIME_DIR", "/tmp")  # without it, Mesa prints an error as adapters are listed


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every combination, and the long sweeps")


def pytest_configure(config):
    kernels = tempfile.TemporaryDirectory(prefix="shaderray-", ignore_cleanup_errors=True)
    os.environ["SHADERRAY_CACHE"] = kernels.name  # not the user's own
    config.add_cleanup(kernels.cleanup)
    config.addinivalue_line("markers", "sampled: without --full, run a covering sample of the combinations")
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


def _features(item):
    """Return what a case covers: each value on its device, and each value with its kind of dtype."""
    params = item.callspec.params
    labels = {name: (name, repr(value)) for name, value in params.items()}
    kinds = {
        name: (name, value.kind) if isinstance(value, np.dtype) else labels[name] for name, value in params.items()
    }
    on_device = {(label, params.get("device")) for label in labels.values()}
    return on_device | set(combinations((kind for name, kind in kinds.items() if name != "device"), 2))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    groups = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sampled") and item.callspec.params.get("device") != "cpu":
            groups[item.nodeid.partition("[")[0]].append(item)
    dropped = set()
    for name, group in groups.items():
        random.Random(name).shuffle(group)
        covered, left = set(), {item: _features(item) for item in group}
        for least in (3, 2, 1):
            for item, features in list(left.items()):
                if len(features - covered) >= least:
                    covered |= left.pop(item)
        dropped.update(left)
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
