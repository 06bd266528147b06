"""What the tests of `scipy.ndimage` share."""

import numpy as np
import pytest
import scipy.ndimage

import shaderray as sr
from shaderray.scipy import ndimage

from support import DEVICES, assert_close, assert_equal, counting

MODES = "reflect", "constant", "nearest", "mirror", "wrap", "grid-mirror", "grid-constant", "grid-wrap"


def on_devices(name, values, **usual):
    """Run each value on every device; without --full, only on `cpu` and on the device whose `usual` list has it."""
    cases = [
        pytest.param(value, device, id=f"{value}-{device}", marks=() if is_usual else pytest.mark.full_only)
        for value in values
        for device in DEVICES
        for is_usual in [device == "cpu" or value in usual.get(device.removeprefix("webgpu-"), ())]
    ]
    return pytest.mark.parametrize((name, "device"), cases, indirect=["device"])


def seeds(count=6):
    return pytest.mark.parametrize(
        "seed", [0, *(pytest.param(k, marks=pytest.mark.full_only) for k in range(1, count))]
    )


def blobs(shape, seed=0, share=0.5, sigma=1.0):
    """Return a mask of smooth shapes, of which about `share` is true."""
    noise = scipy.ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), sigma)
    return noise > np.quantile(noise, 1 - share)


def any_shape(rng, most=9):
    return tuple(rng.integers(1, most, rng.integers(1, 4)).tolist())


def any_origin(rng, window):
    return [int(rng.integers(size)) - size // 2 for size in window]


def agree(name, x, *arguments, ulp=0, downloads=0, **options):
    """Compare with SciPy: exactly, or within `ulp` of the largest value. At most so many bytes may be downloaded."""
    expected, given = getattr(scipy.ndimage, name)(x, *arguments, **options), sr.asarray(x)
    with counting() as moved:
        found = getattr(ndimage, name)(given, *arguments, **options)
    assert moved.bytes_downloaded <= downloads
    try:
        _compare(found, expected, ulp)
    except AssertionError as error:
        error.add_note(f"{name} of {x.dtype}, {x.shape}, with {arguments} and {options}")
        raise


def _compare(found, expected, ulp):
    if isinstance(expected, tuple | list):
        assert (type(found), len(found)) == (type(expected), len(expected))
        for ours, theirs in zip(found, expected):
            _compare(ours, theirs, ulp)
    elif isinstance(expected, np.ndarray | np.generic):
        found = sr.asarray(found) if isinstance(found, np.generic) else found  # a coordinate in a list
        assert_close(found, expected, ulp) if ulp else assert_equal(found, expected)
    else:
        assert found == expected
