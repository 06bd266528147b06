"""What another library writes to a fresh array arrives. An array that holds values gives snapshots."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import shaderray as sr

from accelerating import installed
from children import python
from support import counting

IMAGE = np.random.default_rng(0).random((12, 10)).astype(np.float32)
FILL = installed("import numpy as np\ndef fill(x, value): np.asarray(x)[...] = value")["fill"]


@pytest.mark.parametrize("make", [np.zeros_like, np.empty_like, np.ones_like, lambda x: sr.zeros(x.shape, x.dtype)])
def test_a_filter_of_several_passes_fills_its_output_each_time(device, make):
    x = sr.asarray(IMAGE)
    out = make(x)
    for sigma in (2, 1):
        ndimage.gaussian_filter(x, sigma, output=out)
        assert_array_equal((out * 2).get(), ndimage.gaussian_filter(IMAGE, sigma) * 2)


@pytest.mark.sampled
def test_libraries_that_make_their_own_output(device):
    code = """
        import numpy as np, shaderray as sr
        from scipy import ndimage
        from skimage import morphology

        image = np.random.default_rng(0).random((12, 10)).astype(np.float32)
        calls = [
            morphology.dilation,
            morphology.opening,
            morphology.white_tophat,
            lambda x: morphology.reconstruction(x / 2, x),
            lambda x: morphology.remove_small_objects(x > 0.6, max_size=2),
            lambda x: (out := np.zeros_like(x), ndimage.morphological_gradient(x, 3, output=out))[0],
            lambda x: (out := np.zeros_like(x > 0), ndimage.binary_dilation(x > 0.9, iterations=2, output=out))[0],
        ]
        print([np.array_equal(np.array(call(sr.asarray(image))), call(image)) for call in calls])
    """
    assert python(code, SCIPY_ARRAY_API="", SHADERRAY_DEVICE=str(device)) == f"{[True] * 7}\n"


def test_writes_through_views_arrive_and_earlier_expressions_keep_their_values(device):
    out = sr.zeros((3, 4), sr.int32)
    before, column, kept = out + 1, out[:, 1], np.asarray(out[0])
    FILL(out[2, ::-2], [5, 6])
    assert column.tolist() == [0, 0, 6]
    kept[:2] = 7
    assert out.tolist() == [[7, 7, 0, 0], [0, 0, 0, 0], [0, 6, 0, 5]]
    out += 1
    assert out.tolist() == [[8, 8, 1, 1], [1, 1, 1, 1], [1, 7, 1, 6]]
    assert before.tolist() == [[1] * 4] * 3


@pytest.mark.parametrize("give_values", [lambda x: x.fill(2), lambda x: FILL(x, 2)])
def test_an_array_that_holds_values_gives_a_writable_snapshot(device, give_values):
    x = sr.zeros(3)
    give_values(x)
    np.asarray(x)[:] = 9
    assert x.tolist() == [2, 2, 2]


def test_our_own_write_ends_a_loan_and_a_copy_is_none(device):
    x = sr.zeros(3)
    np.array(x)[:] = 9
    lent = np.asarray(x)
    x[0] = 1
    lent[1] = 9
    assert (x.tolist(), lent.tolist()) == ([1, 0, 0], [0, 9, 0])


def test_a_loan_that_is_not_written_uploads_nothing(device):
    x, before = sr.zeros(5000), sr.stats().bytes_uploaded
    np.asarray(x)
    assert float(x.sum()) == 0
    assert sr.stats().bytes_uploaded == before


def test_two_loans_share_their_memory_and_jit_collects_them(device):
    x = sr.zeros(4, sr.float32)
    tail, whole = np.asarray(x[2:]), np.asarray(x)
    tail[0], whole[1] = 2, 1
    assert sr.jit(lambda y: y + x)(sr.ones(4, sr.float32)).tolist() == [1, 2, 3, 1]
    assert x.tolist() == whole.tolist() == [0, 1, 2, 0]


def test_pandas_makes_its_own_copy(device):
    x = sr.zeros(3)
    series = pd.Series(x)
    series[0] = 1
    assert x.tolist() == [0, 0, 0]


def test_an_output_for_ndimage_takes_no_download(device):
    library = {"__name__": "library", "__file__": ndimage.__file__, "ndimage": ndimage, "np": np}
    x = sr.asarray(IMAGE).T + 1
    with counting() as moved:
        made = eval("np.full_like(x, 2)", library, {"x": x})
    assert (type(made), made.flags.f_contiguous, moved.bytes_downloaded) == (np.ndarray, True, 0)
    assert_array_equal(made, np.full_like(IMAGE.T, 2), strict=True)
