import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_close, assert_same, counting, each_dtype, moderate

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SEVERAL_AXES = ["fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn"]
NORMS = [None, "backward", "ortho", "forward"]

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)


def signal(name, shape, dtype="f4"):
    """Return real numbers for the transforms that need them, and complex ones for the rest."""
    return moderate(shape, dtype if name.startswith(("rfft", "ihfft")) else np.result_type(dtype, 1j))


def matches(name, x, **arguments):
    """Compare the dtype with NumPy's, and the values with NumPy's in double precision."""
    function = getattr(np.fft, name)
    exact = function(x.astype(np.result_type(x.dtype, np.float64)), **arguments)
    expected = exact.astype(function(x, **arguments).dtype)
    assert_close(getattr(sr.fft, name)(sr.asarray(x), **arguments), expected)


def test_the_namespace_is_numpys():
    assert {name for name in dir(sr.fft) if not name.startswith("_")} == set(sr.fft.__all__) == set(np.fft.__all__)


@pytest.mark.sampled
@pytest.mark.parametrize("n", [16, 15, 67, 134])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_one_axis(device, name, n):
    matches(name, signal(name, (3, 70)), n=n)


@pytest.mark.sampled
@pytest.mark.parametrize("name", SEVERAL_AXES)
def test_several_axes(device, name):
    matches(name, signal(name, (2, 6, 8)), s=(6, 8), axes=(1, 2), norm="ortho")


@pytest.mark.sampled
@pytest.mark.parametrize(("name", "n"), [("fft", 64), ("ifft", 67), ("rfft", 64), ("irfft", 64)])
def test_double_precision(device, name, n):
    matches(name, signal(name, 64, "f8"), n=n)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("name", "n"),
    [("fft", 2**20), ("fft", 10**6), pytest.param("ifft", 999_983, marks=pytest.mark.full_only), ("rfft", 10**6)],
)
def test_a_million_points(device, name, n):
    x = signal(name, n)
    with counting() as moved:
        ours = getattr(sr.fft, name)(x)
        sr.compute(ours)
    assert moved.bytes_downloaded == 0
    exact = getattr(np.fft, name)(x.astype(np.result_type(x.dtype, np.float64)))
    assert_close(ours, exact.astype(np.complex64))
    assert np.linalg.norm(np.asarray(ours) - exact) < 4 * np.finfo(np.float32).eps * np.linalg.norm(exact)


@on_cpu
@pytest.mark.parametrize("name", ONE_AXIS)
def test_every_small_length(device, name):
    for n in range(1, 150):
        matches(name, signal(name, (2, 80), "f8"), n=n)


@on_cpu
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_axis_and_norm(device, name, axis, norm):
    matches(name, signal(name, (6, 5, 8)), axis=axis, norm=norm)


@on_cpu
@pytest.mark.parametrize(
    "arguments",
    [{}, {"axes": (2, 0)}, {"axes": (1, 1)}, {"axes": [-1]}]
    + [{"s": (3, 9), "axes": (0, 1)}, {"s": (7, -1), "axes": (2, 1)}]
    + [{"norm": norm} for norm in NORMS],
    ids=str,
)
@pytest.mark.parametrize("name", SEVERAL_AXES)
def test_lengths_and_axes(device, name, arguments):
    matches(name, signal(name, (4, 5, 6), "f8"), **arguments)


@on_cpu
@pytest.mark.parametrize("arguments", [{"s": (3, 4)}, {"s": (None, None), "axes": (0, 1)}], ids=str)
@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_deprecated_arguments_warn(device, name, arguments):
    x = signal(name, (4, 5, 6))
    with pytest.warns(DeprecationWarning) as caught:
        matches(name, x, **arguments)
    assert str(caught[-1].message).startswith(f"{name}: ")


@on_cpu
@each_dtype()
@pytest.mark.parametrize("name", ["fft", "irfft", "hfft", "irfft2"])
def test_dtypes(device, name, dtype):
    matches(name, moderate((2, 6), dtype))


@on_cpu
@each_dtype("biuf")
@pytest.mark.parametrize("name", ["rfft", "ihfft", "rfftn"])
def test_real_dtypes(device, name, dtype):
    matches(name, moderate((2, 6), dtype))


@on_cpu
@pytest.mark.parametrize("name", ONE_AXIS)
def test_empty_arrays(device, name):
    matches(name, signal(name, (0, 6)))
    assert not np.asarray(getattr(sr.fft, name)(signal(name, (2, 0)), n=6)).any()


@on_cpu
@pytest.mark.parametrize("name", [*ONE_AXIS, "fft2", "rfft2"])
def test_views_and_memory_order(device, name):
    function = lambda xp, x: getattr(xp.fft, name)(x[::-1, 1::2].T)  # noqa: E731
    x = signal(name, (8, 12))
    agree(function, x, check=assert_close)
    assert function(sr, sr.asarray(x)).strides == function(np, x).strides


@pytest.mark.sampled
@pytest.mark.parametrize("n", [6, 7])
def test_the_ends_of_a_real_spectrum_are_real(device, n):
    x = moderate((3, n), "f4")
    spectrum, ends = sr.fft.rfft(x), slice(0, None, 3 + n % 2)
    assert not np.asarray(spectrum.imag[:, ends]).any()
    spectrum.imag[:, ends] = np.nan
    assert_close(sr.fft.irfft(spectrum, n), x)


@on_cpu
@pytest.mark.parametrize("name", ONE_AXIS + SEVERAL_AXES)
def test_out(device, name):
    x = signal(name, (4, 6))
    expected = getattr(np.fft, name)(x)
    out = sr.empty(expected.shape, expected.dtype)
    assert getattr(sr.fft, name)(x, out=out) is out
    assert_close(out, expected)


@on_cpu
@pytest.mark.parametrize("name", ["fft", "irfft"])
def test_the_result_is_no_view(device, name):
    x = sr.ones(2, "c8")
    getattr(sr.fft, name)(x, n=1)[...] = 5
    assert_same(x, np.ones(2, "c8"))


def test_the_norm_keeps_an_infinity(device):
    agree(lambda xp, x: xp.fft.ifft(x), np.array([np.inf, 0], "c8"))


def test_a_table_is_uploaded_once(device):
    x = sr.asarray(moderate((3, 67), "c8"))
    sr.compute(sr.fft.fft(x))
    with counting() as moved:
        sr.compute(sr.fft.fft(x))
    assert moved.bytes_uploaded == 0


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(device, name):
    for n in (1, 8, 9):
        agree(lambda xp: getattr(xp.fft, name)(n, 0.3))  # noqa: B023
    assert_close(getattr(sr.fft, name)(9, d=0.3, dtype=sr.float32), getattr(np.fft, name)(9, 0.3).astype("f4"), ulp=1)
    assert getattr(sr.fft, name)(4, device="cpu").device.kind == "cpu"


@pytest.mark.sampled
@pytest.mark.parametrize("axes", [None, 0, (-1,), (1, 1), ()], ids=str)
@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(device, name, axes):
    agree(lambda xp, x: getattr(xp.fft, name)(x, axes), moderate((4, 5), "f4"))


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.fft.fft(xp.ones(4), n=0)),
        (ValueError, lambda xp: xp.fft.fft(xp.ones(0))),
        (ValueError, lambda xp: xp.fft.irfft(xp.ones(1))),
        (ValueError, lambda xp: xp.fft.ifft(xp.ones(4), norm="unit")),
        (ValueError, lambda xp: xp.fft.fftn(xp.ones((2, 2)), s=(2,), axes=(0, 1))),
        (ValueError, lambda xp: xp.fft.fft(xp.ones(4), out=xp.ones(3, complex))),
        (ValueError, lambda xp: xp.fft.fftfreq(4.0)),
        (ValueError, lambda xp: xp.fft.fftfreq(-4)),
        (ZeroDivisionError, lambda xp: xp.fft.rfftfreq(0)),
        (TypeError, lambda xp: xp.fft.fft(xp.ones(4), n=2.0)),
        (TypeError, lambda xp: xp.fft.fft(xp.ones(4), n=True)),
        (TypeError, lambda xp: xp.fft.rfft(xp.ones(4, complex))),
        (TypeError, lambda xp: xp.fft.fft(xp.ones(4), out=xp.ones(4))),
        (IndexError, lambda xp: xp.fft.fft(xp.ones(()))),
        (IndexError, lambda xp: xp.fft.fft2(xp.ones(4))),
        (IndexError, lambda xp: xp.fft.fftshift(xp.ones(4), 1)),
    ],
)
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp)


@on_cpu
def test_a_real_transform_needs_an_axis(device):
    """NumPy raised this up to 2.5, and now warns that it will raise again."""
    with pytest.raises(IndexError):
        sr.fft.rfftn(sr.ones(4), axes=())
