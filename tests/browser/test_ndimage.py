"""Exported image functions give SciPy's results in Chromium, on both back ends."""

import numpy as np
import pytest
import scipy.ndimage

from shaderray.scipy import ndimage

from chromium import run_exported
from support import whole


def thickness(ndi, x):
    mask = ndi.binary_dilation(ndi.median_filter(ndi.sobel(x), 3) > 0)
    return [mask, ndi.distance_transform_cdt(mask)]


def regions(ndi, x):
    return list(ndi.label(x > 0))


@pytest.mark.parametrize("function", [thickness, pytest.param(regions, marks=pytest.mark.full_only)])
def test_a_pipeline(function, page, exported, backend):
    calls = [[whole((10, 20), "f4", seed)] for seed in range(2)]
    url = exported(lambda x: function(ndimage, x), *calls[0])
    for inputs, outputs in zip(calls, run_exported(page, url, backend, *calls), strict=True):
        for found, expected in zip(outputs, function(scipy.ndimage, *inputs), strict=True):
            np.testing.assert_array_equal(found, expected)
