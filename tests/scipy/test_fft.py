"""`shaderray.scipy.fft`, against SciPy's."""

import inspect

import numpy as np
import pytest
import scipy.fft

import shaderray as sr
from shaderray.scipy import fft

from support import SHADER_DEVICES, assert_close, counting, each, each_dtype, moderate

NORMS = None, "ortho", "forward"


def agrees(name, x, **options):
    with counting() as moved:
        ours = getattr(fft, name)(sr.asarray(x), **options)
    assert moved.bytes_downloaded == 0
    assert_close(ours, getattr(scipy.fft, name)(x, **options), ulp=16)


@each("name", *sorted(set(fft.__all__) - {"next_fast_len"}))
def test_the_signature_is_scipys(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters.values() for module in (fft, scipy.fft))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.sampled
@pytest.mark.parametrize(  # their kernels are those of `sr.fft`
    "device", ["cpu", *(pytest.param(name, marks=pytest.mark.full_only) for name in SHADER_DEVICES)], indirect=True
)
@each("name", *"fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn".split())
@each("norm", *NORMS)
def test_fourier_transforms(device, name, norm):
    x = moderate((4, 6), "f4" if name.startswith(("r", "ih")) else "c8")
    agrees(name, x, norm=norm, **({"s": (3, 8)} if name[-1] in "2n" else {"n": 8}))


@pytest.mark.sampled
@each("name", "dct", "dst")
@each("kind", 1, 2, 3, 4)
def test_cosine_and_sine_transforms(device, name, kind):
    agrees(name, moderate((3, 8), "f4"), type=kind, norm="ortho")


@each("name", "dct", "idct", "dst", "idst")
@each("kind", 1, 2, 3, 4)
def test_every_length_axis_and_scaling(name, kind):
    with sr.default_device("cpu"):
        for n, norm, orthogonalize in zip((2, 3, 4, 5, 9, 12), NORMS * 2, (None, None, None, True, False, True)):
            options = {"type": kind, "norm": norm, "orthogonalize": orthogonalize}
            agrees(name, moderate((7, 2), "f8"), n=n, axis=0, **options)
            dtype = "c16" if orthogonalize is None else "f8"  # SciPy drops that option for complex arrays
            agrees(name + "n", moderate((3, 2, 6), dtype), s=(n, 4), axes=(2, 0), **options)


@each_dtype()
def test_dtypes_are_scipys(dtype):
    with sr.default_device("cpu"):
        for name in ("fft", "irfft", "dct", "idstn"):
            agrees(name, moderate((2, 6), dtype))


def test_frequencies_and_fast_lengths():
    assert_close(fft.fftshift(fft.fftfreq(5, 0.1, device="cpu")), scipy.fft.fftshift(scipy.fft.fftfreq(5, 0.1)))
    assert_close(fft.ifftshift(fft.rfftfreq(6, device="cpu")), scipy.fft.ifftshift(scipy.fft.rfftfreq(6)))
    for n in (*range(300), 10**6 + 1, 3**20 + 1):
        assert [fft.next_fast_len(n, real) for real in (False, True)] == [
            scipy.fft.next_fast_len(n, real) for real in (False, True)
        ]


@each("kind", 1, 2, 3, 4)
def test_the_gradient_of_an_orthogonal_transform_is_its_inverse(kind):
    x, weights = moderate((2, 7), "f8")
    with sr.default_device("cpu"):
        slope = sr.jit(sr.grad(lambda x: (fft.dct(x, kind, norm="ortho") * weights).sum()))(sr.asarray(x))
    assert_close(slope, scipy.fft.idct(weights, kind, norm="ortho"))


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("fft", {"plan": 1}, NotImplementedError, "lacks precomputed plans"),
        ("fft", {"n": 0}, ValueError, "invalid number of data points"),
        ("fftn", {"axes": (0, 0)}, ValueError, "must be unique"),
        ("dctn", {"s": (2, 2, 2)}, ValueError, "more axes than are present"),
        ("dct", {"type": 5}, ValueError, "invalid type 5"),
        ("dst", {"norm": "none"}, ValueError, "invalid norm"),
    ],
)
def test_bad_arguments_are_named(name, options, error, message):
    with pytest.raises(error, match=message):
        getattr(fft, name)(sr.asarray(np.ones((2, 4)), device="cpu"), **options)
