import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, each_dtype, moderate

POINTS = np.linspace(-1, 2, 12)


def test_polyval_has_numpys_bits(device):
    agree(lambda xp, p, x: xp.polyval(p, x), moderate(6, np.float32), moderate((3, 5), np.float32, 1))


@on_cpu
@pytest.mark.parametrize("p", [[], [3], [1, 0, 2], [0.5, 1j], [[1, 2], [3, 4]], np.poly1d([1, 2])], ids=repr)
@pytest.mark.parametrize("x", [2, 0.5, [1, 2], np.ones((3, 2), np.float32)], ids=str)
def test_polyval_takes_what_numpy_takes(device, p, x):
    agree(lambda xp: xp.polyval(p, x))


def test_vander(device):
    agree(lambda xp, x: xp.vander(x, 7), moderate(5, np.int32))


@on_cpu
@each_dtype()
@pytest.mark.parametrize("options", [{}, {"N": 0}, {"N": 1}, {"N": 5, "increasing": True}], ids=str)
def test_vander_in_every_dtype(device, dtype, options):
    agree(lambda xp, x: xp.vander(x, **options), moderate(3, dtype), check=assert_close)


@pytest.mark.sampled
def test_polyfit(device):
    agree(lambda xp, x, y: xp.polyfit(x, y, 2), POINTS, moderate(12, float), check=assert_close, ulp=64)


@on_cpu
@pytest.mark.parametrize("shape", [(12,), (12, 2)])
@pytest.mark.parametrize(
    "options", [{}, {"w": POINTS + 2}, {"cov": True}, {"cov": "unscaled"}, {"full": True, "rcond": 0.3}], ids=" ".join
)
def test_the_options_of_polyfit(device, shape, options):
    def fit(xp, x, y):
        found = xp.polyfit(x, y, 3, **options)
        return [xp.asarray(part) for part in found] if isinstance(found, tuple) else found

    agree(fit, POINTS, moderate(shape, float), check=assert_close, ulp=256)


@on_cpu
def test_polyfit_warns_of_too_few_points(device):
    with pytest.warns(np.exceptions.RankWarning):
        sr.polyfit([1, 2], [1, 2], 3)


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.vander([[1]])),
        (ValueError, lambda xp: xp.vander([1], -1)),
        (ValueError, lambda xp: xp.polyfit([1, 2], [1, 2], -1)),
        (ValueError, lambda xp: xp.polyfit([1, 2], [1, 2], 1, cov=True)),
        (TypeError, lambda xp: xp.polyfit([], [], 1)),
        (TypeError, lambda xp: xp.polyfit([1, 2], [1], 1)),
        (TypeError, lambda xp: xp.polyfit([1, 2], [1, 2], 1, w=[1])),
    ],
)
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp)


def algebra(xp, p, q):
    return xp.polyadd(p, q), xp.polysub(q, p), xp.polymul(p, q), *xp.polydiv(p, q), xp.polyder(p, 2), xp.poly(q)


@pytest.mark.sampled
def test_algebra(device):
    agree(algebra, moderate(4, "f4"), moderate(2, "f4", 1), check=assert_close)


@on_cpu
@each_dtype("iufc")
def test_algebra_in_every_dtype(device, dtype):
    p, q = np.array([0, 2, 1, 3, 4], dtype), np.array([2, 1], dtype)
    agree(algebra, p, q, check=assert_close)
    agree(lambda xp, p: [xp.polyint(p, *options) for options in [(), (2, 3), (2, [1, 2])]], p, check=assert_close)


@on_cpu
@pytest.mark.parametrize("p", [[], [0, 0], [3], [3, 0], [0, 1, -3, 2, 0], [1, 0, 1], [1j, 2, 1]], ids=str)
def test_roots(device, p):
    found, expected = sr.roots(p), np.roots(p)
    assert found.dtype.kind == ("c" if np.iscomplex(expected).any() else "f")
    np.testing.assert_allclose(found, expected)


@on_cpu
def test_poly1d_behaves_as_numpys(device):
    def results(xp):
        p, q = xp.poly1d([0, 1.0, 2, 3], variable="t"), xp.poly1d([1, 2], r=True)
        p[4] = 2
        made = [p, p * q, 2 - p, 3 * p + q, *(p / q), p / 2, q**2, p(q), p.deriv(), p.integ(2, [1, 2]), xp.polyder(q)]
        return [(repr(x), str(x), len(x), x.o, float(x[1]), float(x[9]), float(x(0.5)), x == q) for x in made]

    assert results(sr) == results(np)
    assert isinstance(np.polyadd(sr.asarray([1]), sr.poly1d([1, 2])), sr.poly1d)


@on_cpu
def test_zero_coefficients_keep_their_place_under_a_transform(device):
    def value(c):
        return sr.poly1d(c)(2.0)

    assert sr.grad(value)(sr.zeros(3)).tolist() == [4, 2, 1]
    assert sr.jit(value)(sr.asarray([0.0, 1, 1])).item() == 3
    assert sr.jit(sr.polymul)(sr.asarray([0, 1]), sr.asarray([1, 1])).tolist() == [0, 1, 1]
