"""Every name in `sr.polynomial`, against NumPy's."""

import pickle

import numpy as np
import pytest

import shaderray as sr

from chapters import assert_both_raise, on_cpu
from differentiables import BASES
from support import agree, assert_close, counting, each, moderate


def in_full_only(*values):
    return [pytest.param(value, marks=pytest.mark.full_only) for value in values]


CLASSES = each("name", "Polynomial", "Laguerre", *in_full_only("Chebyshev", "Legendre", "Hermite", "HermiteE"))
X, Y = np.linspace(-0.9, 0.8, 9), moderate(9, float)


def arguments(dtype):
    """Return the arguments of some calls of each function, by its name without the prefix."""
    c, d, cube = moderate(5, dtype), np.array([1, 2, 3, 0], dtype), moderate((2, 3, 2), dtype)
    x = (X * 4 if np.dtype(dtype).kind == "i" else X).astype(dtype)
    calls = {
        "add sub mul div": [(c, d), (d, c), (d, d), (c, 2)],
        "mulx 2poly poly2 trim": [(d,), (0 * d,)],
        "companion roots fromroots": [(d,), (d[:2],)],
        "line": [(3, 4), (1.5, 0)],
        "pow": [(d, 0), (d, 3)],
        "der": [(c,), (c, 7), (cube, 1, 2, 1)],
        "int": [(c,), (0 * c[:1], 2, [0, 1]), (cube, 2, [1], -1, 2, -1)],
        "val valfromroots": [(x, c), (0.5, c), (x, cube), (x[:2], cube, False)],
        "val2d grid2d": [(x, x, cube)],
        "val3d grid3d": [(x, x, x, cube)],
        "vander": [(x, 3), (2, 0)],
        "vander2d": [(x, x, [1, 2])],
        "vander3d": [(x, x, x, [1, 2, 1])],
        "fit": [(x, Y, 2), (x, np.c_[Y, X], [3, 0], None, False, X + 2)],
        "gauss pts1 pts2": [(4,)],
        "weight": [(X,)],
        "interpolate": [(lambda x, a: x**3 + a, 3, (2,))],
    }
    return {name: listed for names, listed in calls.items() for name in names.split()}


@on_cpu
@each("module", *BASES)
@each("dtype", "f8", *in_full_only("i4", "f4", "c16"))
def test_every_function(device, module, dtype):
    ours, theirs, calls = getattr(sr.polynomial, module), getattr(np.polynomial, module), arguments(dtype)
    valnd = f"{BASES[module]}valnd"  # new in NumPy 2.5
    assert sorted(ours.__all__) == sorted({*theirs.__all__, valnd})
    for name in sorted({*ours.__all__} - {valnd}):
        function = getattr(ours, name)
        if isinstance(function, type | np.ndarray):
            continue
        assert pickle.loads(pickle.dumps(function)) is function
        for given in calls[name.replace(BASES[module], "", 1)]:
            found = function(*(sr.asarray(x) if isinstance(x, np.ndarray) else x for x in given))
            expected = getattr(theirs, name)(*given)
            if name.endswith("roots") and dtype != "c16":  # NumPy 2.5 leaves real ones complex, in some bases
                expected = np.real_if_close(expected)
            for one, other in zip(found, expected) if isinstance(found, tuple) else [(found, expected)]:
                assert one.shape == np.shape(other), (name, given)
                assert one.dtype == other.dtype or dtype == "f4", (name, given)
                np.testing.assert_allclose(one, other, *[1e-3 if dtype == "f4" else 1e-10] * 2, err_msg=name)


@on_cpu
@each("module", *BASES)
def test_a_series_in_any_number_of_variables(device, module):
    valnd, vander = getattr(getattr(sr.polynomial, module), BASES[module] + "valnd"), BASES[module] + "vander"
    points, c = moderate((4, 5), float) / 9, moderate((3, 3, 3, 3, 2), float)
    terms = getattr(getattr(np.polynomial, module), vander)(points, 2)
    for given in (sr.asarray(points), list(points)):
        np.testing.assert_allclose(valnd(given, c), np.einsum("pi,pj,pk,pl,ijklm->mp", *terms, c), 1e-10)
    with pytest.raises(ValueError, match="incompatible"):
        valnd([1, 2, 3, [4, 5]], c)


@pytest.mark.sampled
@each("module", "chebyshev", *in_full_only("polynomial", "laguerre"))
def test_on_a_device(device, module):
    def results(xp, x, c):
        space, prefix = getattr(xp.polynomial, module), BASES[module]
        val, vander, der, mul = (getattr(space, prefix + name) for name in ("val", "vander", "der", "mul"))
        return val(x, c), vander(x, 3), der(c), mul(c, c[:2]).astype("f4")

    agree(results, moderate(9000, "f4"), moderate(4, "f4"), check=assert_close, ulp=32)


def test_evaluation_is_one_launch_and_does_not_wait():
    with sr.default_device("webgpu"):
        x, series = sr.asarray(moderate(9000, "f8")), sr.polynomial.Chebyshev([1, 2, 3, 4], [0, 5])
        with counting() as moved:
            sr.compute(series(x))
    assert (moved.launches, moved.bytes_downloaded) == (1, 0)


@on_cpu
def test_a_nan_spoils_only_the_derivatives_that_rest_on_it(device):
    agree(lambda xp, c: xp.polynomial.polynomial.polyder(c), [1, 2, np.nan, 4], check=assert_close)


@on_cpu
@CLASSES
def test_the_classes(device, name):
    def made(xp):
        kind = getattr(xp.polynomial, name)
        p, q = kind([1, 2, 3], [0, 4], symbol="t"), kind([2, 1, 0], [0, 4], symbol="t")
        yield from (p + q, 1 - p, xp.asarray([1, 2]) * p, p / 2, p // q, p % q, *divmod(xp.ones(4), p), -((+q) ** 2))
        yield from (p.deriv(), p.integ(2, [1], 1), p.cutdeg(1), q.trim(), p.copy(), p(q))
        yield from (p.convert([1, 2], xp.polynomial.Legendre), kind.cast(p), kind.basis(2), kind.identity([1, 3]))
        yield from (kind.fit(X, Y, 2), kind.fit(X, Y, 1, [], full=True)[0], kind.fromroots([1, 2], None))

    for ours, theirs in zip(made(sr), made(np), strict=True):
        assert (type(ours).__name__, ours.degree(), ours.symbol) == (
            type(theirs).__name__,
            len(theirs) - 1,
            theirs.symbol,
        )
        assert ours.mapparms() == theirs.mapparms()
        np.testing.assert_allclose(ours.coef, theirs.coef, 1e-10, 1e-10)
        np.testing.assert_allclose(ours.linspace(3)[1], theirs.linspace(3)[1], 1e-9, 1e-9)
    ours, theirs = (getattr(xp.polynomial, name)([1, 2, 3], [0, 4]) for xp in (sr, np))
    assert (repr(ours), str(ours), f"{ours:ascii}") == (repr(theirs), str(theirs), f"{theirs:ascii}")
    assert pickle.loads(pickle.dumps(ours)) == ours != ours + 1
    np.testing.assert_allclose(ours.roots(), theirs.roots())


@on_cpu
def test_chebyshev_interpolation_and_the_helpers(device):
    def results(xp):
        helpers, points = xp.polynomial.polyutils, xp.asarray([1 + 2j, 3 - 1j, 0])
        yield xp.polynomial.Chebyshev.interpolate(xp.exp, 4, [0, 2]).coef
        yield from (helpers.getdomain(points), helpers.mapdomain(points, [0, 2], [1, 5]), helpers.trimseq(points))
        yield from (*helpers.as_series([points, [1, 0]]), helpers.trimcoef([1, 2, 0.1], 0.5))

    agree(lambda xp: list(results(xp)), check=assert_close)


@on_cpu
def test_a_fit_is_the_same_under_jit(device):
    x, y = sr.asarray(X), sr.asarray(Y)
    for fit in (lambda x, y: sr.polynomial.Legendre.fit(x, y, 2, [-1, 2]).deriv()(x), lambda x, y: sr.polyfit(x, y, 2)):
        assert_close(sr.jit(fit)(x, y), np.asarray(fit(x, y)))


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ZeroDivisionError, lambda p: p.chebyshev.chebdiv([1], [0, 0])),
        (ValueError, lambda p: p.chebyshev.chebadd([], [1])),
        (ValueError, lambda p: p.legendre.legpow([1], 17)),
        (TypeError, lambda p: p.legendre.legder([1], 0.5)),
        (ValueError, lambda p: p.hermite.hermint([1], 1, [1, 2])),
        (ValueError, lambda p: p.hermite.hermval2d([1], [1, 2], [[1]])),
        (TypeError, lambda p: p.laguerre.lagfit([1, 2], [1], 0)),
        (TypeError, lambda p: p.Chebyshev([1]) + p.Legendre([1])),
        (TypeError, lambda p: p.Chebyshev([1]) * p.Chebyshev([1], [0, 1])),
        (TypeError, lambda p: p.Chebyshev([1]) / p.Chebyshev([1])),
    ],
)
def test_errors(device, error, call):
    assert_both_raise(error, lambda xp: call(xp.polynomial))
