import itertools
from functools import partial

import numpy as np
import pytest
import torch.nn.functional as F
from scipy import ndimage

import shaderray as sr

from chapters import on_cpu
from differences import check_gradient
from layers import channels_first, matches, normal
from pictures import cropped, sampled, transformed
from support import SHADER_DEVICES, assert_close, assert_same, random_bits

image = sr.image
RESIZES = {
    ("bilinear", "centers"): {"mode": "bilinear"},
    ("bilinear", "corners"): {"mode": "bilinear", "align_corners": True},
    ("nearest", "centers"): {"mode": "nearest-exact"},
    ("nearest", "origin"): {"mode": "nearest"},
}
MODES = {"constant": "grid-constant", "edge": "nearest", "symmetric": "reflect", "wrap": "grid-wrap"}
MATRIX = np.array([[1.61, 0.43, -4.37], [-0.33, 1.27, -1.21], [0.01371, -0.02119, 1]])
BOXES = np.array([[0.11, 0.23, 0.83, 0.71], [0.93, 0.87, 0.17, 0.05], [-0.33, 0.41, 0.62, 1.27]])


def resize_matches(x, size, method, align):
    def theirs(x):
        return channels_first(F.interpolate, x, size, **RESIZES[method, align])

    matches(lambda x: image.resize(x, size, method=method, align=align), theirs, x, gradients=True, ulp=32)


@pytest.mark.sampled
@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_resizing_and_its_gradient_are_pytorchs(device, method):
    resize_matches(normal(2, 5, 9, 3, dtype="f4"), (13, 4), method, "centers")


@on_cpu
@pytest.mark.parametrize(
    ("method", "align"), list(itertools.product(["bilinear", "nearest"], ["centers", "corners", "origin"]))
)
def test_every_convention_at_many_sizes(device, method, align):
    for old, new in itertools.product((1, 2, 5, 8), (1, 2, 4, 5, 16)):
        x, pixels = normal(1, old, 3, 2), np.arange(new)
        if (method, align) in RESIZES:
            resize_matches(x, (new, 4), method, align)
            continue
        rows = pixels * old / new if align == "origin" else pixels * (old - 1) / max(new - 1, 1)
        expected = sampled(x[0], rows[:, None], np.arange(3), method)
        assert_close(image.resize(x[0], (new, 3), method=method, align=align), expected)
    check_gradient(lambda x: image.resize(x, (7, 3), method=method, align=align), normal(2, 3, 8, 2), order=2)


@on_cpu
def test_resizing_keeps_what_it_can_exactly(device):
    x = random_bits((3, 4, 2), "i8")
    assert_same(image.resize(x, (6, 8), method="nearest"), x.repeat(2, 0).repeat(2, 1))
    assert_same(image.resize(np.full((3, 4, 1), 255, "u1"), 7), np.full((7, 7, 1), 255, "f4"))
    edge = np.array([[[1.0], [np.inf], [2.0]]])
    assert image.resize(edge, (1, 5), align="corners").ravel().tolist() == [1, np.inf, np.inf, np.inf, 2]
    original = sr.asarray(edge)
    image.resize(original, (1, 3))[...] = 0
    assert_same(original, edge)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("device", "method", "mode"),
    [
        *itertools.product(["cpu"], ["bilinear", "nearest"], MODES),
        *itertools.product(SHADER_DEVICES, ["nearest"], ["symmetric"]),
    ],
    indirect=["device"],
)
def test_transforms_are_scipys(device, method, mode):
    x = normal(2, 6, 7, 3, dtype="f4")
    expected = [transformed(picture, MATRIX, (9, 12), method=method, mode=MODES[mode], fill=2) for picture in x]
    found = image.transform(x, MATRIX, (9, 12), method=method, mode=mode, fill_value=2)
    assert_close(found, np.stack(expected), ulp=64)  # a place of about 16 is known to 16 ULP of a pixel


@on_cpu
def test_matrices_and_images_broadcast(device):
    x, matrices = normal(2, 6, 7, 3), np.stack([MATRIX, np.eye(3)])
    first = transformed(x[0], MATRIX, (6, 7), mode="grid-constant")
    assert_close(image.transform(x, matrices), np.stack([first, x[1]]), ulp=64)
    assert_close(image.transform(x[0], matrices), np.stack([first, x[0]]), ulp=64)


@on_cpu
@pytest.mark.parametrize("mode", MODES)
def test_a_place_at_infinity_gives_the_fill_value(device, mode):
    found = image.transform(sr.ones((1, 2, 2)), [[1, 0, 0], [0, 1, 0], [-1, 0, 1]], mode=mode, fill_value=[7, 8])
    assert found.tolist() == [[[1, 1], [7, 8]]]


@pytest.mark.sampled
def test_rotation_is_scipys(device):
    x = normal(6, 7, 3, dtype="f4")
    expected = ndimage.rotate(x, np.degrees(0.4), (1, 0), reshape=False, order=1, mode="grid-constant")
    assert_close(image.rotate(x, 0.4), expected, ulp=32)


@on_cpu
def test_each_image_turns_by_its_own_angle_about_its_own_centre(device):
    x = random_bits((2, 5, 5, 1), "u1")
    found = image.rotate(x, [np.pi / 2, np.pi], center=[[2, 2], [2.5, 2]], method="nearest", mode="wrap")
    assert_same(found, np.stack([np.rot90(x[0]), np.roll(np.rot90(x[1], 2), 1, 1)]))


@pytest.mark.sampled
@pytest.mark.parametrize(("method", "size"), [("bilinear", (4, 5)), ("nearest", (1, 6))])
def test_crops_are_scipys(device, method, size):
    x, indices = normal(2, 6, 7, 3, dtype="f4"), [1, 0, 1]
    found = image.crop_and_resize(x, BOXES, indices, size, method=method, fill_value=-3)
    assert_close(found, cropped(x, BOXES, indices, size, method, -3), ulp=32)


@on_cpu
def test_a_box_of_the_whole_image_never_steps_outside(device):
    for side, count in itertools.product((7, 23), range(2, 50, 6)):
        crop = image.crop_and_resize(sr.ones((1, side, side, 1), "f4"), [[0, 0, 1, 1], [1, 0.3, 0.1, 1]], [0, 0], count)
        assert crop.min() == crop.max() == 1


@on_cpu
@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_warps_pass_finite_differences(device, method):
    x = normal(2, 6, 7, 2)
    for mode in MODES:
        warp = partial(image.transform, method=method, mode=mode)
        check_gradient(lambda x, m, f=warp: f(x, MATRIX + m / 100), x, normal(3, 3), order=1 + (mode == "constant"))
    check_gradient(lambda x, a, c: image.rotate(x, a, center=c, method=method), x, normal(2), normal(2) + 3)
    check_gradient(lambda x, boxes: image.crop_and_resize(x, boxes, [1, 0, 1], (4, 5), method=method), x, BOXES)


@on_cpu
def test_the_identity_has_a_gradient_to_learn_from(device):
    ramp = np.arange(5.0)[None, :, None] * np.ones((4, 1, 1))
    gradient = sr.grad(lambda matrix: image.transform(ramp, matrix)[:-1, :-1].sum())(sr.eye(3))
    assert gradient[:2, 2].tolist() == [12, 0]


@on_cpu
@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: image.resize(x[0, 0], 2), ValueError, r"resize: .*not \(5, 3\)"),
        (lambda x: image.resize(x[:, :0], 2), ValueError, r"resize: needs pixels"),
        (lambda x: image.resize(x, (2, 2, 2)), ValueError, r"resize: size \(2, 2, 2\).*\(2, 4, 5, 3\)"),
        (lambda x: image.resize(x, 0), ValueError, "resize: size"),
        (lambda x: image.resize(x, 2, method="bicubic"), ValueError, "method must be one of"),
        (lambda x: image.resize(x, 2, align=True), ValueError, "align must be one of"),
        (lambda x: image.transform(x, np.ones(8)), ValueError, r"transform: .*\(2, 4, 5, 3\).*\(8,\)"),
        (lambda x: image.transform(x, np.ones((3, 3, 3))), ValueError, r"\(3, 3, 3\).*\(2, 4, 5, 3\)"),
        (lambda x: image.rotate(x, 1, mode="reflect"), ValueError, "mode must be one of"),
        (lambda x: image.rotate(x, 1, center=0.5), ValueError, r"rotate: .*center"),
        (lambda x: image.rotate(x, 1, fill_value=[1, 2]), ValueError, r"fill_value of shape \(2,\).*\(3,\)"),
        (lambda x: image.crop_and_resize(x, BOXES, [0], 2), ValueError, r"\(3, 4\) and \(1,\)"),
        (lambda x: image.crop_and_resize(x, BOXES, [0, 1, 2], 2), IndexError, "crop_and_resize: index 2"),
    ],
)
def test_wrong_arguments_are_named(device, call, error, words):
    with pytest.raises(error, match=words):
        call(sr.ones((2, 4, 5, 3)))
