import numpy as np
import pytest
import scipy.ndimage

import shaderray as sr
from shaderray.scipy import ndimage

from chapters import on_cpu
from images import agree, blobs, on_devices
from support import assert_close, assert_equal, each, moderate

VALUES = "sum sum_labels mean variance standard_deviation minimum maximum median".split()
POINTS = "minimum_position maximum_position extrema center_of_mass".split()
LABELS, COUNT = scipy.ndimage.label(blobs((30, 40), sigma=0.5))
ALL = np.arange(1, COUNT + 1)


def distinct(dtype):
    return (np.random.default_rng(0).permutation(LABELS.size).reshape(LABELS.shape) - 300).astype(dtype)


@on_devices("name", VALUES + POINTS, webgpu=["mean"], baseline=["maximum_position"])
def test_each_measurement(name, device):
    agree(name, distinct("f4"), LABELS, ALL, ulp=16, downloads=32 * COUNT * (name in POINTS))


@on_cpu
@pytest.mark.sampled
@each("name", *VALUES, *POINTS)
@each("dtype", *map(np.dtype, ("i2", "u4", "f4", "f8")))
@pytest.mark.parametrize(
    ("labels", "index"),
    [
        (None, None),
        (LABELS, None),
        (LABELS, 3),
        (LABELS, [3, 0, 3, 1]),
        (LABELS[0], range(2)),
        (LABELS > 0, [1]),
        (LABELS * 10**6 - 10**6, [10**7, -(10**6), 0]),
        (LABELS / 2, [1.5, 2]),
    ],
    ids=["none", "no index", "number", "repeats", "broadcast", "bools", "far apart", "floats"],
)
def test_any_labels_and_index(name, dtype, labels, index, device):
    is_single = dtype == np.float32 and not np.ndim(index) and name in VALUES[3:5]  # float32 sums, given as float64
    agree(name, distinct(dtype), labels, index, ulp=2**30 if is_single else 64, downloads=200)


@on_cpu
@each("name", *VALUES[:-1])
def test_an_index_on_the_device_may_name_missing_labels(name, device):
    x, index = moderate(LABELS.shape, "f8"), np.array([[2, 999], [-1, 2]])
    expected = getattr(scipy.ndimage, name)(x, LABELS, index)
    for given in (index, sr.asarray(index)):
        assert_close(getattr(ndimage, name)(sr.asarray(x), sr.asarray(LABELS), given), expected, 64)
    assert getattr(ndimage, name)(sr.asarray(x), LABELS, []).shape == (0,)


@on_cpu
def test_nan_and_empty_groups(device):
    x = moderate(LABELS.shape, "f8")
    x.flat[np.argmax(LABELS == 1)] = np.nan
    for name in VALUES:
        for index in (1, [1, 2]):
            agree(name, x, LABELS, index, ulp=64)
    assert np.isnan(ndimage.median(x, LABELS, [999]).item())
    with pytest.raises(ValueError, match="no element has this label"):
        float(ndimage.maximum(sr.asarray(x), LABELS, 999))


@on_devices("factor", (1, 2))
def test_objects(factor, device):
    agree("find_objects", LABELS * factor, downloads=32 * COUNT + 8)


@on_cpu
def test_objects_in_any_rank(device):
    for shape in ((), (9,), (4, 5, 6)):
        for most in (0, 40, 200):
            agree("find_objects", moderate(shape, "i1"), most, downloads=5000)


@on_devices("index", (None, 2, 999, (3, 999, 1)))
def test_histograms(index, device):
    x = moderate(LABELS.shape, "i2")
    found, expected = (module.histogram(x, -50, 50, 4, LABELS, index) for module in (ndimage, scipy.ndimage))
    for ours, theirs in zip(found, expected, strict=True) if isinstance(index, tuple) else [(found, expected)]:
        if theirs is None:
            assert ours is None
        else:
            assert_equal(ours, theirs)


@on_devices("ignored", (None, 0))
def test_value_indices(ignored, device):
    found, expected = (module.value_indices(LABELS % 3, ignore_value=ignored) for module in (ndimage, scipy.ndimage))
    assert list(found) == list(expected)
    for value, columns in expected.items():
        assert_equal(sr.stack(found[value]), np.stack(columns))


@on_devices("index", (None, 2, (3, 999, 1)))
def test_a_function_of_each_label(index, device):
    x = moderate(LABELS.shape, "i8")
    agree("labeled_comprehension", x, LABELS, index, lambda v, at: (v * at).sum(), "i8", -1, True, downloads=24)
