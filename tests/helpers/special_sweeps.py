"""Inputs, references and units of error for the gamma, beta and Bessel families. The counterpart of `sweeps.py`.

Near a zero, or where a function magnifies the rounding of its own terms, no method in one precision keeps its ULP. So
each entry has a `slack`: how many ULP count as one. docs/accuracy.md lists them.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import mpmath as mp
import numpy as np
import scipy.special as sc

import shaderray as sr

from support import ulp_errors

LONG = 1250  # bits, with which a complement has its digits down to the least float64
MPMATH_SHARE = 20  # double precision gets this many times fewer inputs


def spread(rng, count, *ranges):
    """Return numbers from ranges in equal shares. One with positive ends is even in the logarithm."""
    parts = [np.exp(rng.uniform(*np.log(r), count)) if r[0] > 0 else rng.uniform(*r, count) for r in ranges]
    return np.choose(rng.integers(len(ranges), size=count), parts)


def halves(rng, x):
    """Round a quarter of the numbers to multiples of 1/2."""
    return np.where(rng.random(x.size) < 0.25, np.ceil(2 * x) / 2, x)


def line(*ranges, has_halves=False):
    def draw(rng, count, info):
        x = spread(rng, count, (1e3 * float(info.tiny), float(info.max) / 1e3), (1e-3, 1e3), *ranges)
        return [halves(rng, x) if has_halves else x]

    return draw


def chances(rng, count, info):
    p = spread(rng, count, (0, 1), (1e3 * float(info.tiny), 1), (1e-6, 1))
    return np.where(rng.random(count) < 0.3, 1 - np.maximum(p, info.eps), p)


def shapes(rng, count):
    return halves(rng, spread(rng, count, (1e-6, 1), (0.1, 30), (0.1, 30), (10, 2e4)))


def gamma_points(rng, count, info):
    a = shapes(rng, count)
    near = np.abs(a + np.sqrt(a + 1) * rng.standard_normal(count) * rng.choice([1, 4, 12], count))
    return a, np.where(rng.random(count) < 0.7, near, spread(rng, count, (1e-20, 1), (1e-2, 1e3)))


def beta_points(rng, count, info):
    a, b = shapes(rng, count), shapes(rng, count)
    width = np.sqrt(1 / (a + 1) + 1 / (b + 1)) * rng.choice([1, 4, 12], count)
    logit = np.log((a + 1) / (b + 1)) + width * rng.standard_normal(count)
    return a, b, np.where(rng.random(count) < 0.7, sc.expit(np.minimum(logit, 15)), chances(rng, count, info))


def pairs(rng, count, info):
    return [halves(rng, spread(rng, count, (1e-9, 1e9), (0, 30), (0.1, 300), (-30, 0))) for _ in range(2)]


def orders(rng, count, info):
    v = halves(rng, spread(rng, count, (0, 3), (0, 40), (-40, 0), (1e-6, 600)))
    turning = np.abs(v + np.cbrt(v) * rng.standard_normal(count) * 5) + 0.1
    x = np.where(rng.random(count) < 0.25, turning, spread(rng, count, (1e-9, 1), (0, 40), (0.3, 1e3), (1, 1e6)))
    # A negative order overflows as soon as Y or K of its magnitude does.
    return v, np.where(v < 0, np.maximum(x, -v * float(info.max) ** (0.9 / (np.minimum(v, 0) - 1))), x)


def derivatives(rng, count, info):
    n = np.ceil(spread(rng, count, (0, 3), (0, 20)))
    return n, spread(rng, count, (1e-3, 1e9), (0, 12), (-20, 0))


def plane(rng, count, info):
    parts = [spread(rng, count, (-3, 3), (-30, 30), (1e-6, 100)) * rng.choice([-1, 1], count) for _ in range(2)]
    return [parts[0] + 1j * parts[1]]


def disc(rng, count, info):
    """Its radius keeps `exp(z**2)` in range."""
    radius = spread(rng, count, (1e-9, 1), (0, 3), (0, 0.95 * np.sqrt(np.log(info.max))))
    return [radius * np.exp(1j * rng.uniform(-np.pi, np.pi, count))]


def _complex_ndtr(z):
    return mp.erfc(-z / mp.sqrt(2)) / 2


def gamma_tails(a, x):
    if x > a + 1 and a < 100:
        upper = mp.gammainc(a, x, regularized=True)
        return 1 - upper, upper
    with mp.workprec(160 if x < a + 1 else LONG):
        lower = x**a * mp.exp(-x) / mp.gamma(a + 1) * mp.hyp1f1(1, a + 1, x, maxterms=10**6)
        return lower, 1 - lower


def beta_tails(a, b, x):
    if x > 0.5:
        return beta_tails(b, a, 1 - x)[::-1]
    with mp.workprec(160 if x < (a + 1) / (a + b) else LONG):
        series = mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
        lower = x**a * (1 - x) ** b / (a * mp.beta(a, b)) * series
        return lower, 1 - lower


def log_gamma_density(a, x):
    """Of `log(x)`."""
    return sc.xlogy(a, x) - x - sc.gammaln(a)


def log_beta_density(a, b, x):
    """Of `logit(x)`."""
    return sc.xlogy(a, x) + sc.xlog1py(b, -x) - sc.betaln(a, b)


def polished(tail, density):
    """Return the inverse of `tail`, by Newton's steps from SciPy's answer."""

    def inverse(*given, rough):
        *shape, goal = given
        x = mp.mpf(rough)
        for _ in range(12):  # SciPy's may be far off
            found = tail(*shape, x)
            step = 0 if x == 1 else mp.log(found / goal) * found / density(*shape, x)
            x -= step
            if abs(step) <= 1e-11 * abs(x):
                break
        return x

    return inverse


def gamma_density(a, x):
    return x ** (a - 1) * mp.exp(-x) / mp.gamma(a)


def beta_density(a, b, x):
    return x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b)


def by_logarithm(exact, *inputs):
    return 1 + np.abs(np.log(np.abs(exact)))


def at_least(size, exact):
    return np.maximum(size / np.abs(exact), 1)


def by_envelope(exact, x):
    return at_least(np.where(np.abs(x) > 0.5, np.sqrt(2 / np.pi / np.abs(x)), 0), exact)


def of_beta_tail(exact, a, b, x):
    return by_logarithm(exact) + np.exp(log_beta_density(a, b, x) - np.log(exact))


def of_quantile(log_density):
    def slack(exact, *inputs):
        *shape, p = inputs
        tail = np.minimum(p, 1 - p)
        density = log_density(*shape, exact) - (np.log1p(-exact) if len(shape) == 2 else 0)
        return 1 + by_logarithm(tail) * np.exp(np.log(tail) - density)

    return slack


def of_beta(exact, a, b):
    """`a + b` is rounded."""
    total = a + b
    return by_logarithm(exact) + np.abs(total * (sc.psi(total) - np.log1p(np.abs(total))))


def of_plain_order(exact, v, x):
    envelope = np.where(x > np.abs(v), np.hypot(sc.jv(v, x), sc.yv(v, x)), np.abs(sc.jv(np.abs(v), x)))
    return at_least(envelope, exact) * (1 + np.abs(v))


def of_modified_order(function):
    def slack(exact, v, x):
        size = np.nan_to_num(function(np.abs(v), x), posinf=0)  # SciPy's overflows early
        return at_least(size, exact) * (1 + np.abs(v) * np.arcsinh(np.abs(v) / x).clip(1))

    return slack


def of_complex_gamma(exact, z):
    return 1 + np.abs(sc.loggamma(z)) + np.abs(z)


def of_complex_erf(floor, exact, z):
    return at_least(floor, exact) * (1 + np.abs(z) ** 2)


def of_complex_erfcx(exact, z):
    return np.where(z.real < 0, of_complex_erf(np.abs(sc.erfcx(-z)), exact, z), 1)


def of_polygamma(exact, n, x):
    return at_least(np.where(x < 0, sc.gamma(n + 1) * 2 ** (n + 1), 0), exact)


class Entry(NamedTuple):
    limit: float
    draw: Callable
    exact: Callable  # of mpmath's numbers
    slack: Callable | None = None
    is_inverse: bool = False

    def is_slow(self, dtype):
        return dtype.char in "dD"


def bessel(kind, order=None, rate=0):
    function = getattr(mp, f"bessel{kind}")

    def exact(*inputs):
        v, x = inputs if order is None else (order, *inputs)
        v = abs(v) if kind == "i" and mp.isint(v) else v  # mpmath may fail on the negative one
        # Its K of a large order loses digits unawares.
        with mp.extraprec(int(3 * x) if kind == "k" and abs(v) > 50 and x < 1000 else 0):
            return function(v, x) * mp.exp(rate * abs(x))

    return exact


def _inverse(limit, draw, tail, density, slack=None):
    return Entry(limit, draw, polished(tail, density), slack, is_inverse=True)


def _quantiles(count):
    def draw(rng, size, info):
        given = np.array([*(shapes(rng, size) for _ in range(count)), chances(rng, size, info)])
        if count == 2:  # SciPy gives up on some deep tails
            return given[:, np.minimum(sc.betaincinv(*given), sc.betainccinv(*given)) > 1e-300]
        return given

    return draw


_GAMMAS, _WAVES = line((-30, 30), (-190, 190), (-4, 4), has_halves=True), line((0, 4), (0, 30))
_TAILS, _GROWING = line((-3, 3), (-40, 40), (-10, 10)), line((0, 3), (0, 12), (0, 100), (0, 750))

REAL = {
    "erfcx": Entry(
        12, _TAILS, lambda x: mp.erfc(x) * mp.exp(x * x) if x < 1e3 else mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)
    ),
    "log_ndtr": Entry(12, _TAILS, lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-min(x, 50)))),
    "ndtri": _inverse(12, _quantiles(0), mp.ncdf, mp.npdf),
    "erfcinv": _inverse(12, _quantiles(0), mp.erfc, lambda x: -2 * mp.exp(-x * x) / mp.sqrt(mp.pi)),
    "gamma": Entry(12, _GAMMAS, mp.gamma),
    "rgamma": Entry(12, _GAMMAS, mp.rgamma),
    "digamma": Entry(12, _GAMMAS, mp.digamma, lambda exact, x: at_least(np.where(x < 0, 1 + np.log1p(-x), 0), exact)),
    "polygamma": Entry(32, derivatives, lambda n, x: mp.psi(int(n), x), of_polygamma),
    "beta": Entry(32, pairs, mp.beta, of_beta),
    "betaln": Entry(
        32, pairs, lambda a, b: mp.log(abs(mp.beta(a, b))), lambda exact, a, b: at_least(of_beta(1, a, b), exact)
    ),
    "poch": Entry(32, pairs, mp.rf, lambda exact, z, m: of_beta(exact, z, m) + np.abs(m * np.log1p(np.abs(m)))),
    "gammainc": Entry(32, gamma_points, lambda *x: gamma_tails(*x)[0], by_logarithm),
    "gammaincc": Entry(32, gamma_points, lambda *x: gamma_tails(*x)[1], by_logarithm),
    "betainc": Entry(32, beta_points, lambda *x: beta_tails(*x)[0], of_beta_tail),
    "betaincc": Entry(32, beta_points, lambda *x: beta_tails(*x)[1], of_beta_tail),
    "gammaincinv": _inverse(
        32, _quantiles(1), lambda *x: gamma_tails(*x)[0], gamma_density, of_quantile(log_gamma_density)
    ),
    "gammainccinv": _inverse(
        32, _quantiles(1), lambda *x: gamma_tails(*x)[1], lambda *x: -gamma_density(*x), of_quantile(log_gamma_density)
    ),
    "betaincinv": _inverse(
        32, _quantiles(2), lambda *x: beta_tails(*x)[0], beta_density, of_quantile(log_beta_density)
    ),
    "betainccinv": _inverse(
        32, _quantiles(2), lambda *x: beta_tails(*x)[1], lambda *x: -beta_density(*x), of_quantile(log_beta_density)
    ),
    **{f"{kind}{n}": Entry(12, _WAVES, bessel(kind, n), by_envelope) for kind in "jy" for n in (0, 1)},
    **{f"{kind}{n}": Entry(12, _GROWING, bessel(kind, n)) for kind in "ik" for n in (0, 1)},
    **{
        f"{kind}{n}e": Entry(12, _GROWING, bessel(kind, n, rate))
        for kind, rate in (("i", -1), ("k", 1))
        for n in (0, 1)
    },
    "jv": Entry(32, orders, bessel("j"), of_plain_order),
    "yv": Entry(32, orders, bessel("y"), of_plain_order),
    "iv": Entry(32, orders, bessel("i"), of_modified_order(sc.iv)),
    "ive": Entry(32, orders, bessel("i", rate=-1), of_modified_order(sc.ive)),
    "kv": Entry(32, orders, bessel("k"), of_modified_order(sc.kv)),
    "kve": Entry(32, orders, bessel("k", rate=1), of_modified_order(sc.kve)),
}
COMPLEX = {
    "erf": Entry(32, disc, mp.erf, lambda exact, z: of_complex_erf(np.minimum(np.abs(z), 1), exact, z)),
    "erfc": Entry(32, disc, mp.erfc, lambda exact, z: of_complex_erf(z.real < 0, exact, z)),
    "ndtr": Entry(32, disc, _complex_ndtr, lambda exact, z: of_complex_erf(z.real > 0, exact, z)),
    "erfcx": Entry(32, disc, lambda z: mp.erfc(z) * mp.exp(z * z), of_complex_erfcx),
    "log_ndtr": Entry(32, disc, lambda z: mp.log(_complex_ndtr(z)), lambda exact, z: of_complex_erf(1, exact, z)),
    "gamma": Entry(64, plane, mp.gamma, of_complex_gamma),
    "rgamma": Entry(64, plane, mp.rgamma, of_complex_gamma),
    "loggamma": Entry(64, plane, mp.loggamma, lambda exact, z: at_least(1 + np.abs(z), exact)),
    "digamma": Entry(64, plane, mp.digamma, lambda exact, z: at_least(1 + np.log1p(np.abs(z)), exact)),
}


CASES = {
    (name, np.dtype(code)): entry
    for table, codes in ((REAL, "fd"), (COMPLEX, "FD"))
    for name, entry in table.items()
    for code in codes
}


def inputs_of(entry, dtype, count):
    return [x.astype(dtype) for x in entry.draw(np.random.default_rng(0), count, np.finfo(dtype))]


def widened(inputs):
    return [x.astype(np.result_type(x, float)) for x in inputs]


def _long_double(number):
    return np.longdouble(mp.nstr(number, 22) if abs(mp.mag(number)) < 9000 else float(number))


def reference(name, entry, *inputs):
    """Return mpmath's value. SciPy's float64 serves at poles, and for single precision where it can be trusted."""
    wide = widened(inputs)
    rough = getattr(sc, name)(*wide)
    result = rough.astype(np.result_type(rough, np.longdouble))
    is_doubted = (inputs[0].dtype == wide[0].dtype) | ~np.isfinite(rough)
    is_doubted |= (np.abs(wide[0]) > 1e6) & (entry.slack is by_envelope)
    if name.startswith("betainc") and entry.is_inverse:
        is_doubted |= (rough < 0.99) & ~np.isclose(getattr(sc, name[:-3])(*wide[:2], rough), wide[2], 1e-9, 0)
    with mp.workprec(100):
        for k in np.flatnonzero(is_doubted & ((rough != 0) | (not entry.is_inverse))):
            options = {"rough": rough[k]} if entry.is_inverse else {}
            try:
                exact = entry.exact(*(mp.mpmathify(x[k]) for x in wide), **options)
            except ValueError as error:
                assert "pole" in str(error), error
                continue
            result[k] = _long_double(exact.real)
            result[k] += 1j * _long_double(exact.imag) if result.dtype.kind == "c" else 0
    return result


def slack_of(entry, exact, *inputs):
    """Where the slack is not a number, the result is a special value, and must be exact."""
    if entry.slack is None:
        return 1
    rounded = exact.astype(widened(inputs)[0].dtype)
    slack = entry.slack(np.where(rounded == 0, np.finfo(float).tiny, rounded), *widened(inputs))
    return np.where(np.isfinite(slack), slack, 1)


@cache
def samples(name, dtype, count):
    """Return inputs, the exact results, and the slack of each."""
    entry = CASES[name, dtype]
    with np.errstate(all="ignore"):
        inputs = inputs_of(entry, dtype, count // MPMATH_SHARE if entry.is_slow(dtype) else count)
        exact = reference(name, entry, *inputs)
        return inputs, exact, slack_of(entry, exact, *inputs)


def measure(name, dtype, count, devices):
    """Yield, for each device, the worst error and the inputs that have it. A wrong special value is inf."""
    inputs, exact, slack = samples(name, dtype, count)
    for device in devices:
        found = np.asarray(getattr(sr.special, name)(*(sr.asarray(x, device=device) for x in inputs)))
        assert found.dtype == dtype
        errors = ulp_errors(found, exact) / slack
        if name == "yv":  # the last step of its recurrence may overflow a little early
            errors[np.isinf(found) & (exact * np.sign(found) > np.finfo(dtype).max / 2)] = 0
        yield float(errors.max()), [x[errors.argmax()] for x in inputs]
