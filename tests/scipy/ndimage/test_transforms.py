"""The image functions under `grad`, `jit` and `vmap`."""

import numpy as np
import scipy.ndimage

import shaderray as sr
from shaderray.scipy import ndimage

from chapters import on_cpu
from differences import check_gradient
from support import assert_close, each, moderate

LABELS = np.arange(30).reshape(5, 6) % 4
# Each takes the library, an image, and a small array.
SMOOTH = {
    "gaussian": lambda nd, x, w: nd.gaussian_gradient_magnitude(x, 0.5),
    "wide gaussian": lambda nd, x, w: nd.gaussian_filter1d(x, 13, 0, mode="nearest"),
    "uniform": lambda nd, x, w: nd.uniform_filter(x, 3, mode="constant", cval=w[0, 0]),
    "convolve": lambda nd, x, w: nd.convolve(x, w, mode="mirror"),
    "median": lambda nd, x, w: nd.median_filter(x, 3),
    "large median": lambda nd, x, w: nd.median_filter(x, 9, mode="wrap"),
    "dilation": lambda nd, x, w: nd.grey_dilation(x, structure=w),
    "tophat": lambda nd, x, w: nd.white_tophat(x, 2),
    "coordinates": lambda nd, x, w: nd.map_coordinates(x, w + 1, order=2, mode="mirror"),
    "affine": lambda nd, x, w: nd.affine_transform(x, w / 4, order=1),
    "shift": lambda nd, x, w: nd.shift(x, w[:, 0], mode="nearest", prefilter=False),
    "variance": lambda nd, x, w: nd.variance(x, LABELS, [1, 3]),
    "maximum": lambda nd, x, w: nd.maximum(x, LABELS, [1, 3]) + nd.median(x, LABELS, [0, 2]),
    "centre": lambda nd, x, w: sum(nd.center_of_mass(x * x, LABELS, [1, 3])[1]),
}
DISCRETE = {
    "label": lambda nd, x, w: sum(nd.label(x > 0)),
    "holes": lambda nd, x, w: nd.binary_fill_holes(x > -2),
    "opening": lambda nd, x, w: nd.binary_opening(x > -2, nd.generate_binary_structure(2, 1)),
    "distances": lambda nd, x, w: nd.distance_transform_edt(x > -2),
}
CALLS = SMOOTH | DISCRETE


def operands(seed=0):
    return moderate((5, 6), "f8", seed), moderate((2, 3), "f8", seed + 1)


@on_cpu
@each("name", *SMOOTH)
def test_gradients_match_finite_differences(name, device):
    check_gradient(lambda x, w: SMOOTH[name](ndimage, x, w), *operands(), order=1)


@on_cpu
@each("name", *CALLS)
def test_jit_and_vmap(name, device):
    def function(x, w):
        return CALLS[name](ndimage, x, w)

    cases, jitted = [operands(0), operands(2)], sr.jit(function)
    expected = [np.asarray(CALLS[name](scipy.ndimage, *case)) for case in cases]
    for case, wanted in zip(cases, expected):
        assert_close(jitted(*map(sr.asarray, case)), wanted, 256)
    assert_close(sr.vmap(function)(*(sr.asarray(np.stack(part)) for part in zip(*cases))), np.stack(expected), 256)
