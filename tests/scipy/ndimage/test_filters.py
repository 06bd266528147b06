import inspect

import numpy as np
import pytest
import scipy.ndimage

import shaderray as sr
from shaderray._scipy.ndimage import ranks
from shaderray._shader.math.order_statistics import _exchanges
from shaderray.scipy import ndimage

from chapters import on_cpu
from images import MODES, agree, any_origin, any_shape, on_devices, seeds
from paths import binding
from support import assert_close, assert_equal, counting, each, moderate, random_bits, whole

DTYPES = "u1", "i2", "i4", "i8", "f4", "f8"
CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 1]], bool)
DISC = np.hypot(*np.ogrid[-5:6, -5:6]) <= 5
GREY = (
    "grey_erosion grey_dilation grey_opening grey_closing morphological_gradient morphological_laplace white_tophat "
    "black_tophat"
).split()
CALLS = {
    "correlate": {"weights": whole((2, 3))},
    "convolve": {"weights": whole((3, 2)), "mode": "constant", "cval": 2},
    "correlate1d": {"weights": [1, 2, 4], "axis": 0, "mode": "wrap"},
    "convolve1d": {"weights": [1, 2], "mode": "mirror"},
    "gaussian_filter": {"sigma": (1, 0.5)},
    "gaussian_filter1d": {"sigma": 1, "order": 1, "mode": "nearest"},
    "gaussian_laplace": {"sigma": 0.5},
    "gaussian_gradient_magnitude": {"sigma": 0.5},
    "uniform_filter": {"size": (2, 5)},
    "uniform_filter1d": {"size": 37},
    "sobel": {},
    "prewitt": {"axis": 0},
    "laplace": {},
    "minimum_filter": {"footprint": DISC},
    "maximum_filter": {"size": 3},
    "minimum_filter1d": {"size": 40},
    "maximum_filter1d": {"size": 2, "axis": 0},
    "median_filter": {"size": 3},
    "rank_filter": {"rank": 2, "footprint": CROSS},
    "percentile_filter": {"percentile": 30, "size": (11, 13)},
    "grey_erosion": {"structure": whole((2, 2))},
    **{name: {"footprint": CROSS} for name in GREY[1:]},
}


@each("name", *ndimage.__all__)
def test_the_signature_is_scipys(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (ndimage, scipy.ndimage))
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


@on_devices(
    "name",
    CALLS,
    webgpu=["gaussian_filter", "percentile_filter"],
    baseline=["minimum_filter"],
    webgl=["convolve", "uniform_filter"],
)
def test_each_filter(name, device):
    agree(name, moderate((13, 18), "f4"), ulp=8, **CALLS[name])


@on_devices("dtype", "? i1 u2 i4 u4 i8 u8 f2 f4 f8".split(), webgpu=["f2", "i8"], baseline=["f8", "i1"], webgl=["f4"])
def test_a_median_of_any_bits(dtype, device):
    """NaN comes last, as in a sort."""
    x = random_bits((300,), dtype)
    if x.dtype.kind == "f":
        x[::7], x[::11], x[::13], x[::17] = np.nan, -np.nan, np.inf, -np.inf
    expected = np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(x, 3, "wrap"), 7))[:, 4]
    assert_equal(ndimage.rank_filter(sr.asarray(x), 4, 7, mode="wrap"), expected)


@on_cpu
@each("count", *range(3, 20), 25, 27, 49, 64, 81, 125, 128)
def test_the_network_sorts(count, device):
    rows = np.random.default_rng(count).random((count, 2000))
    expected = np.sort(rows, axis=0)
    for pair in _exchanges(count):
        rows[list(pair)] = np.sort(rows[list(pair)], axis=0)
    np.testing.assert_array_equal(rows, expected)


@on_devices("name", ("gaussian_filter1d", "uniform_filter", "sobel"), webgpu=["gaussian_filter1d"], webgl=["sobel"])
def test_integers_are_truncated_as_in_scipy(name, device):
    """On a flat stretch, the last bit of a sum decides."""
    x = np.repeat(np.arange(256, dtype="u1"), 6).reshape(32, 48)
    agree(name, x, **({"sigma": 0.5} if "gaussian" in name else {}))


@on_cpu
@seeds()
def test_linear_filters_with_any_arguments(seed, device, full):
    rng = np.random.default_rng(seed)
    for _ in range(40 if full else 4):
        x = moderate(any_shape(rng), rng.choice([*DTYPES, "c8", "c16"]), rng.integers(99))
        axes = sorted(rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)].tolist())
        window, ulp = rng.integers(1, 5, len(axes)).tolist(), 64 * (x.dtype.char in "fF")
        edge = {"mode": str(rng.choice(MODES)), "cval": float(rng.choice([0, -3, 1.5]))}
        weights = rng.choice([moderate, whole])(window, rng.choice(["f8", "f8", "c16"]), seed)
        loose, origin = 64 * (ulp > 0 or weights.dtype.kind == "c"), any_origin(rng, window)
        for name in ("correlate", "convolve"):
            # SciPy reads outside an array that is far shorter than the weights.
            if all(size <= 2 * x.shape[axis] for size, axis in zip(window, axes)):
                agree(name, x, weights, origin=origin, axes=axes, ulp=loose, **edge)
            line = weights.ravel()[: window[0]]
            agree(name + "1d", x, line, axes[0], origin=origin[0], ulp=loose, **edge)
        agree("gaussian_filter", x, rng.uniform(0.2, 1.2, len(axes)), axes=axes, ulp=ulp, **edge)
        agree("uniform_filter", x, window, origin=origin, axes=axes, ulp=64, **edge)
        agree("sobel", x, axes[0], ulp=ulp, **edge)


@on_cpu
@seeds()
def test_ordering_filters_with_any_arguments(seed, device, full):
    rng = np.random.default_rng(seed)
    for _ in range(40 if full else 4):
        x = moderate(np.add(any_shape(rng), 2), rng.choice(DTYPES), rng.integers(99))
        window = rng.integers(1, 5, x.ndim).tolist()
        options = {"mode": str(rng.choice(MODES)), "cval": float(rng.choice([0, 3, 1.5]))}
        options["origin"], footprint = any_origin(rng, window), rng.random(window) < 0.7
        footprint.flat[0] = True
        for shape in ({"size": window}, {"footprint": footprint}):
            for name in ("minimum_filter", "maximum_filter", str(rng.choice(GREY))):
                agree(name, x, **shape, **options)
            if x.ndim > 1 or "size" in shape:  # of a vector, SciPy passes over the footprint's zeros
                agree("percentile_filter", x[None], rng.uniform(-99, 99), axes=range(1, x.ndim + 1), **shape, **options)
        agree(str(rng.choice(GREY)), x, footprint=footprint, structure=whole(window, "f8", seed), ulp=8, **options)


@on_devices("window", ((1, 101), (101, 1), (25, 5), (4, 30)), webgpu=[(101, 1)])
def test_long_weights(window, device):
    weights = whole(window) + 4
    weights[0, 0] = 0
    agree("correlate", whole((60, 70)), weights, mode="mirror")


@on_cpu
@each("size", 33, 144, 500)
def test_long_windows_share_blocks(size, device):
    x = moderate((3, 700), "i2")
    for name in ("uniform_filter1d", "maximum_filter1d"):
        agree(name, x, size)


@on_cpu
def test_large_windows_are_sorted_in_slabs(device, monkeypatch):
    monkeypatch.setattr(ranks, "_SLAB_BYTES", 8 * 81 * 40)
    for shape in ((20, 13), (12, 50)):
        agree("median_filter", moderate(shape, "f8"), footprint=DISC)
        agree("median_filter", moderate(shape, "f8"), 9)


@on_devices("name", CALLS)
def test_a_large_array_twice(name, device):
    """The first call records the steps as one node, and the second takes that."""
    for seed in range(2):
        agree(name, moderate((131, 129), "f4", seed), ulp=16, **CALLS[name])


@on_devices("name", ("gaussian_filter", "median_filter", "minimum_filter"))
def test_an_array_in_parts(name, device):
    with binding(1 << 15):
        agree(name, moderate((131, 129), "f4"), ulp=16, **CALLS[name])


@on_cpu
def test_a_weight_of_zero_passes_over_nan(device):
    x, weights = moderate((6, 7), "f8"), CROSS * 0.5
    x[2, 3] = np.nan
    for given in (weights, sr.asarray(weights)):
        assert_equal(ndimage.convolve(sr.asarray(x), given), scipy.ndimage.convolve(x, weights))


@on_cpu
def test_the_output_may_be_a_dtype_an_array_or_the_input(device):
    x = moderate((6, 7), "u1")
    agree("gaussian_filter", x, 1, output="f4", ulp=8)
    agree("median_filter", x, 3, output=np.float64)
    given, out = sr.asarray(x), sr.zeros((7, 6), "i4").T
    assert ndimage.sobel(given, output=out) is out
    assert_equal(out, scipy.ndimage.sobel(x, output="i4"))
    ndimage.maximum_filter(given, 1)[0] = 0
    ndimage.uniform_filter(given, output=given)
    assert_equal(given, scipy.ndimage.uniform_filter(x))


@on_cpu
@each("name", *CALLS)
def test_an_empty_array_stays_empty(name, device):
    assert getattr(ndimage, name)(sr.zeros((0, 3)), **CALLS[name]).shape == (0, 3)


@on_cpu
def test_a_derivative_of_ones_own(device):
    x = moderate((6, 7), "f8")
    for name in ("generic_laplace", "generic_gradient_magnitude"):
        expected = getattr(scipy.ndimage, name)(x, scipy.ndimage.sobel)
        assert_close(getattr(ndimage, name)(sr.asarray(x), ndimage.sobel), expected)


@each("name", "gaussian_filter", "median_filter", "maximum_filter", "correlate")
def test_a_filter_takes_few_passes(name):
    x, size = sr.empty((1024, 1024), "f4", device="webgpu"), np.ones((5, 5)) / 25 if name == "correlate" else 3
    assert len(sr.explain(getattr(ndimage, name)(x, size) * 2).kernels) <= 4


@on_cpu
def test_a_structure_of_ours_is_not_downloaded(device):
    x = sr.ones((4, 4))
    with counting() as moved:
        ndimage.median_filter(x, footprint=ndimage.iterate_structure(ndimage.generate_binary_structure(2, 1), 2))
    assert not moved.bytes_downloaded


@on_cpu
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ndimage.gaussian_filter(x, (1, 2, 3)), RuntimeError, "sigma has 3 values for 2"),
        (lambda x: ndimage.gaussian_filter(x, 1, mode="edge"), RuntimeError, "'edge' is none of"),
        (lambda x: ndimage.gaussian_filter(x, 1, axes=(0, -2)), ValueError, "unique"),
        (lambda x: ndimage.correlate(x, [1, 2]), RuntimeError, r"weights.ndim \(1\)"),
        (lambda x: ndimage.uniform_filter(x, 3, origin=2), ValueError, "from -1 to 1"),
        (lambda x: ndimage.median_filter(x * 1j, 3), TypeError, "Complex"),
        (lambda x: ndimage.rank_filter(x, 9, 3), RuntimeError, "9, among 9"),
        (lambda x: ndimage.sobel(x, output=sr.zeros(3)), RuntimeError, r"it is \(3,\)"),
        (lambda x: ndimage.sobel(x, output=np.zeros((4, 4))), NotImplementedError, "lacks output to a NumPy array"),
        (lambda x: ndimage.generic_filter, AttributeError, "lacks scipy.ndimage.generic_filter"),
    ],
)
def test_errors_name_the_cause(call, error, message, device):
    with pytest.raises(error, match=message):
        call(sr.ones((4, 4)))
