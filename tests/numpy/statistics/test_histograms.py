import numpy as np
import pytest

import shaderray as sr

from chapters import MILLION, assert_both_raise, on_cpu, with_nan
from support import agree, assert_close, assert_same, counting, each_dtype, moderate


@pytest.mark.sampled
@pytest.mark.parametrize("size", [5, 90])
def test_bincount(device, size):
    def counts(xp, x, weights):
        return xp.bincount(x), xp.bincount(x, weights), xp.bincount(x, minlength=size + 3), xp.bincount(x[:0], None, 2)

    agree(counts, moderate(300, "i4") % size, moderate(300, "f4"), check=assert_close)


@pytest.mark.sampled
@each_dtype("f")
def test_a_wrong_guess_of_the_bin_is_mended(device, dtype):
    steps, largest = np.arange(-12, 13), np.finfo(dtype).max
    for edges in (steps / 7, steps**3, steps / 12 * largest, steps * 0, [-np.inf, *steps, np.inf]):
        edges = np.array(edges, dtype)
        beside = [np.nextafter(edges, dtype.type(end)) for end in (0, np.nan)]
        agree(lambda xp, x, edges: xp.histogram(x, edges)[0], np.concatenate([edges, *beside]), edges)


@pytest.mark.sampled
@pytest.mark.parametrize("bins", [7, 50])
def test_histogram(device, bins):
    def histograms(xp, x, holed):
        return *xp.histogram(x, bins), *xp.histogram(holed, bins, (-2, 3), weights=x)

    agree(histograms, moderate((20, 30), "f4"), with_nan((20, 30), "f4", 1), check=assert_close)


@on_cpu
@each_dtype("iuf")
@pytest.mark.parametrize("bins", [1, 10, 40, [-5, 0, 0, 1, 50], [0.5, 2.5]], ids=str)
@pytest.mark.parametrize("limits", [None, (0, 10), (2, 2)], ids=str)
def test_histogram_dtypes_bins_and_ranges(device, dtype, bins, limits):
    def histograms(xp, x, weights):
        return *xp.histogram(x, bins, limits), xp.histogram(x, bins, limits, weights=weights)[0]

    agree(histograms, moderate(200, dtype), moderate(200, "i4"))


@on_cpu
@pytest.mark.parametrize("x", [[], [3.0], [1, 1], [0, 0.1, 0.2, 0.3, 0.7, 1]], ids=str)
def test_few_values_and_values_on_edges(device, x):
    agree(lambda xp, x: (*xp.histogram(x), *xp.histogram(x, "auto"), *xp.histogram(x, 5, density=bool(len(x)))), x)


@on_cpu
@pytest.mark.parametrize("rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "sturges"])
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("limits", [None, (-1, 4)], ids=str)
def test_rules_for_the_number_of_bins(device, rule, dtype, limits):
    agree(lambda xp, x: xp.histogram_bin_edges(x, rule, limits), moderate(500, dtype))


@on_cpu
def test_what_is_not_supported_says_so(device):
    with pytest.raises(NotImplementedError, match="stone"):
        sr.histogram([1, 2], "stone")
    with pytest.raises(NotImplementedError, match="complex"):
        sr.histogram([1j, 2])


@pytest.mark.sampled
def test_histograms_of_points(device):
    def histograms(xp, points):
        counts, edges = xp.histogramdd(points, (2, 3, 4))
        return counts, *edges, xp.histogram2d(points[:, 0], points[:, 1], [-4, 0, 1, 5])[0]

    agree(histograms, moderate((200, 3), "f4"), check=assert_close)


@on_cpu
@pytest.mark.parametrize("bins", [4, (3, 20), ([0, 1, 3], 2)], ids=str)
def test_histogram2d_options(device, bins):
    def histograms(xp, x, y, weights):
        return *xp.histogram2d(x, y, bins, [(-3, 3), (0, 4)], True, weights), xp.histogramdd([x, y], bins)[0]

    agree(histograms, moderate(99, "f8"), moderate(99, "f8", 1), moderate(99, "u1"), check=assert_close)


@pytest.mark.sampled
@pytest.mark.parametrize("bins", [[-1, 0, 0, 2], [2, 0, 0, -1], [1], []], ids=str)
@pytest.mark.parametrize("right", [False, True])
def test_digitize(device, bins, right):
    x = np.array([[-3, -1, 0], [1, 2, np.nan]], "f4")
    agree(lambda xp, x, bins: xp.digitize(x, bins, right), x, np.array(bins, "f4"))


@pytest.mark.sampled
def test_a_million_values_and_no_download(device):
    host = moderate(MILLION, "f4")
    x = sr.asarray(host)
    with counting() as moved:
        counts, edges = sr.histogram(x, 100)
        sr.compute(counts)
    assert moved.bytes_downloaded == 0
    assert_same(counts, np.histogram(host, np.asarray(edges))[0])
    agree(lambda xp, x: xp.bincount(x), moderate(MILLION, "i4") % 7)


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.bincount(xp.asarray([1, -1], "i1"))),
        (TypeError, lambda xp: xp.bincount(xp.ones(2))),
        (ValueError, lambda xp: xp.bincount(xp.ones((2, 2), int))),
        (ValueError, lambda xp: xp.bincount([1], [1, 2])),
        (ValueError, lambda xp: xp.bincount([1], minlength=-1)),
        (ValueError, lambda xp: xp.histogram([1, np.nan])),
        (ValueError, lambda xp: xp.histogram([1, np.inf], "auto")),
        (ValueError, lambda xp: xp.histogram([1, 2], 0)),
        (TypeError, lambda xp: xp.histogram([1, 2], 2.5)),
        (ValueError, lambda xp: xp.histogram([1, 2], [2, 1])),
        (ValueError, lambda xp: xp.histogram([1, 2], range=(2, 1))),
        (ValueError, lambda xp: xp.histogram([1, 1 + 1e-15], 100)),
        (ValueError, lambda xp: xp.histogram([1, 2], "best")),
        (TypeError, lambda xp: xp.histogram([1, 2], "auto", weights=[1, 1])),
        (ValueError, lambda xp: xp.histogramdd(xp.ones((3, 2)), [2, 2, 2])),
        (ValueError, lambda xp: xp.digitize([1], [0, 2, 1])),
        (TypeError, lambda xp: xp.digitize([1j], [0, 2])),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)
