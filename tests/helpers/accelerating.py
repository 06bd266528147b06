"""Runs the accelerator on a chosen device, with thresholds that make it use that on tiny arrays."""

import random
from contextlib import ExitStack, contextmanager
from math import inf
from unittest.mock import patch

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import shaderray as sr
from shaderray._accel import costs, device
from shaderray._devices import registry


@contextmanager
def accelerated(name, large=None, seed=None):
    """With `large`, arrays of that many elements go to the device: always, or with a `seed` on a whim."""
    chosen = registry.resolve(name)
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(device, _choose=lambda: chosen, _most_bytes=inf))
        if large:
            rng = random.Random(seed)
            gains = [1e9] if seed is None else [1e9, 1e9, 1e9, 1e4, -1e5, -1e9]
            thresholds = {"LARGE": large, "LARGE_BYTES": 0, "FIRST_USE": 0}
            stack.enter_context(patch.multiple(costs, **thresholds, gain=lambda *_: rng.choice(gains)))
        yield chosen


def is_on_device(x):
    return type(x).__name__ == "AcceleratedArray" and x._memory.host is None


@contextmanager
def counting(chosen):
    """Yield a dictionary that gets the bytes moved and the launches made within the block."""
    counts, before = {}, sr.stats(chosen)
    yield counts
    after = sr.stats(chosen)
    counts.update({name: after[name] - before[name] for name in ("bytes_uploaded", "bytes_downloaded", "launches")})


def installed(source):
    """Return the names of a module that seems to be an installed library."""
    names = {"__name__": "library", "__file__": "/site-packages/library.py"}
    exec(compile(source, names["__file__"], "exec"), names)
    return names


def assert_alike(found, expected):
    assert found.__class__ is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, np.ndarray | np.generic):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind in "fc":
            assert_allclose(np.array(found), expected, rtol=2e-5, atol=2e-5 * np.abs(np.array(expected)).max(initial=0))
        else:
            assert_array_equal(np.array(found), expected)
    else:
        assert found == expected
