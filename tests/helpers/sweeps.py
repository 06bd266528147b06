"""For each math function: inputs over its whole range, and its value there in a higher precision.

tests/shader/test_accuracy.py holds these to their limits, and tools/accuracy.py tabulates them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import mpmath
import numpy as np
import scipy.special

import shaderray as sr

from hard_inputs import cancelling_gammaln, cancelling_logs, complex_powers, exact_log_sum, exact_power
from support import edge_values, every_pair, moderate, random_bits, ulp_errors

PI = 4 * np.arctan(np.longdouble(1))
MPMATH_SHARE = 12  # it takes microseconds where longdouble takes nanoseconds, so it gets this many times fewer inputs


def higher(x):
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def without_float32_subnormals(x):
    """Arithmetic may flush them."""
    return np.where((np.abs(x) < np.finfo(x.dtype).tiny) & (x.dtype == "f4"), 0, x)


def sweep(dtype, count, seed=0):
    """Return any bit patterns, values of every size near 0 and near 1, and even steps where formulas change."""
    rng = np.random.default_rng(seed)
    sizes = rng.standard_normal(count) * 10 ** rng.uniform(-4, 3, count)
    near_one = rng.choice([-1, 1], count) * (1 + rng.standard_normal(count) * np.finfo(dtype).eps ** rng.random(count))
    reach = rng.choice([1, 3, 10, 40, np.finfo(dtype).maxexp * 1.1], 2 * count)
    parts = [random_bits(count, dtype, seed), sizes, near_one, reach * rng.uniform(-1, 1, 2 * count)]
    return without_float32_subnormals(np.concatenate(parts, dtype=dtype))


def complex_sweep(dtype, count, seed=0):
    """Return all pairs of kinds of real parts, and points near the unit circle."""
    rng, part = np.random.default_rng(seed), np.finfo(dtype).dtype
    real, imag = sweep(part, count // 2, seed), rng.permutation(sweep(part, count // 2, seed + 9))
    z = np.stack([real, imag], axis=1).view(dtype)[:, 0]
    circle = np.exp(1j * rng.uniform(-4, 4, count) + rng.standard_normal(count) * 10 ** rng.uniform(-9, 0, count))
    return np.concatenate([z[np.isfinite(z)], circle, moderate(count, dtype, seed)], dtype=dtype)


def one_input(dtype, count):
    if dtype.kind == "c":
        return [np.concatenate([complex_sweep(dtype, count), edge_values(dtype)])]
    if dtype == "f2":
        return [np.arange(1 << 16, dtype="u2").view(dtype)]
    return [np.concatenate([sweep(dtype, count), edge_values(dtype, dtype != "f4")])]


def two_inputs(dtype, count):
    edges = every_pair(edge_values(dtype, dtype != "f4"))
    a, b = sweep(dtype, count), sweep(dtype, count, 1)
    # First values of like kinds, and then of any.
    shuffled = np.random.default_rng(0).permutation(b)
    both = np.concatenate([a, a, edges[0]]), np.concatenate([b, shuffled, edges[1]])
    # In C, 1 ** NaN is 1 only for a quiet NaN.
    return [np.where(np.isnan(x), np.nan, x) for x in both]


def log_sum_sweep(name, base):
    def inputs(dtype, count):
        hard = cancelling_logs(base, dtype, count // 4)
        pairs = zip(two_inputs(dtype, count), hard, hard[::-1], moderate((2, count), dtype) / 3)
        return [without_float32_subnormals(np.concatenate(side)) for side in pairs]

    return Sweep(name, REAL, 4, inputs, partial(exact_log_sum, getattr(np, name), base))


def gammaln_inputs(dtype, count):
    return [np.concatenate([*one_input(dtype, count), cancelling_gammaln(dtype, count)])]


def exact_gammaln(x):
    """SciPy's float64 is too coarse even for float32 beside a zero."""
    result = by_mpmath("gammaln", lambda x, rough: mpmath.loggamma(x).real)(x)
    if x.dtype == "f4":
        is_near_zero = (x < 0) & (np.abs(result) < 1e-4)
        result[is_near_zero] = exact_gammaln(x[is_near_zero].astype(float))
    return result


def by_mpmath(name, exact):
    """Return a reference: SciPy's float64 for float32 and for special values, and otherwise mpmath."""

    def reference(x):
        rough = getattr(scipy.special, name)(x.astype(float))
        result = rough.astype(np.longdouble)
        if x.dtype == "f8":
            # SciPy gives up on subnormals.
            is_lost = (np.abs(x) < 40) & (x != 0) & (np.abs(x) < 1e-300 if name == "gammaln" else rough == 0)
            is_ordinary = np.isfinite(x) & np.isfinite(rough) & (rough != 0) & ((np.abs(x) < 1e3) | (name == "gammaln"))
            with mpmath.workprec(100):
                for k in np.flatnonzero(is_ordinary | is_lost):
                    result[k] = np.longdouble(mpmath.nstr(exact(mpmath.mpf(x[k]), rough[k]), 22))
        return result

    return reference


def polished_erfinv(y, rough):
    """One step of Newton's method doubles the digits of SciPy's answer."""
    root = mpmath.mpf(rough)
    return root - (mpmath.erf(root) - y) * mpmath.exp(root**2) * mpmath.sqrt(mpmath.pi) / 2


def exact_sinc(x):
    x = higher(x)
    whole = np.rint(x.real)
    return np.where(x == 0, 1, np.sin(PI * (x - whole)) * (1 - 2 * (whole % 2)) / (PI * x))


def exact_log1p(z):
    """NumPy's rounds `1 + z` first."""
    z = higher(z)
    x, y = z.real, z.imag
    return np.where(np.abs(z) < 0.5, np.log1p(x * (2 + x) + y * y) / 2 + 1j * np.arctan2(y, 1 + x), np.log1p(z))


def exact_expm1(z):
    """NumPy's lacks the special values of `exp`."""
    z = higher(z)
    return np.where(np.abs(z.real) < 1, np.expm1(z), np.exp(z) - 1)


def exact_exp2(w):
    """NumPy's rounds the angle, which leaves it only the special values and the signs of zero."""
    result, is_turned = np.exp2(higher(w)), np.isfinite(w.imag) & (w.imag != 0) & ~np.isnan(w.real)
    turn, length = exact_power(2, 1j * w.imag[is_turned]), np.exp2(higher(w.real[is_turned]))
    result.real[is_turned], result.imag[is_turned] = length * turn.real, length * turn.imag
    return result


def exact_logit(p):
    p = higher(p)
    return np.where(p < 0.25, np.log(p / (1 - p)), np.log1p((2 * p - 1) / (1 - p)))


def exact_xlogy(x, y):
    return np.where((x == 0) & ~np.isnan(y), 0, higher(x) * np.log(higher(y)))


@dataclass(frozen=True)
class Sweep:
    name: str
    dtypes: str
    limit: float  # in ULP
    inputs: Callable = one_input
    reference: Callable | None = None  # by default NumPy's function in longdouble
    has_signed_zeros: bool = True
    slow: str = ""  # the dtypes whose reference is mpmath throughout

    def is_slow(self, dtype):
        return dtype in self.slow.split()

    @property
    def function(self):
        is_special = self.name in sr.special.__all__ and self.name not in ("expm1", "log1p")
        return getattr(sr.special if is_special else sr, self.name)


REAL, COMPLEX, WIDE = "f2 f4 f8", "c8 c16", "f4 f8"
_ELEMENTARY = "exp log log2 log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh".split()
_BY_MPMATH = {
    "erf": lambda x, rough: mpmath.erf(x),
    "erfc": lambda x, rough: mpmath.erfc(x),
    "ndtr": lambda x, rough: mpmath.ncdf(x),
    "erfinv": polished_erfinv,
}

SWEEPS = [
    Sweep("divide", REAL, 1, two_inputs),
    Sweep("reciprocal", REAL, 1),
    Sweep("sqrt", REAL, 1),
    *(Sweep(name, REAL, 4) for name in [*_ELEMENTARY, "exp2", "expm1", "log1p", "cbrt", "deg2rad", "rad2deg"]),
    *(Sweep(name, REAL, 4, two_inputs) for name in ("hypot", "power", "arctan2")),
    log_sum_sweep("logaddexp", np.exp(np.longdouble(1))),
    log_sum_sweep("logaddexp2", np.longdouble(2)),
    Sweep("sinc", REAL, 4, reference=exact_sinc, has_signed_zeros=False),
    *(Sweep(name, COMPLEX, 8) for name in [*_ELEMENTARY, "sqrt", "absolute", "sign"]),
    Sweep("expm1", COMPLEX, 8, reference=exact_expm1),
    Sweep("log1p", COMPLEX, 8, reference=exact_log1p, has_signed_zeros=False),
    Sweep("power", COMPLEX, 8, complex_powers, exact_power, has_signed_zeros=False, slow=COMPLEX),
    Sweep("exp2", COMPLEX, 8, reference=exact_exp2, slow=COMPLEX),
    *(Sweep(name, WIDE, 4, reference=by_mpmath(name, exact), slow="f8") for name, exact in _BY_MPMATH.items()),
    Sweep("expit", WIDE, 4, reference=lambda x: 1 / (1 + np.exp(-higher(x)))),
    Sweep("logit", WIDE, 4, reference=exact_logit),
    Sweep("xlogy", WIDE, 4, two_inputs, exact_xlogy),
    Sweep("gammaln", WIDE, 4, gammaln_inputs, exact_gammaln, slow="f8"),
]
CASES = {(sweep.name, np.dtype(code)): sweep for sweep in SWEEPS for code in sweep.dtypes.split()}


@cache
def _slow_samples(name, dtype, count):
    return _samples(name, dtype, count)


def _samples(name, dtype, count):
    sweep = CASES[name, dtype]
    inputs = sweep.inputs(dtype, count)
    exact = sweep.reference(*inputs) if sweep.reference else getattr(np, name)(*map(higher, inputs))
    return inputs, exact


def _has_a_wrong_sign(sweep, inputs, found, exact):
    """Tell where a zero has the wrong sign. C99 leaves some open, where a complex argument is not finite."""
    is_wrong = [
        (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b))
        for a, b in ((found.real, exact.real), (found.imag, exact.imag))
    ]
    is_open = found.dtype.kind == "c" and ~np.isfinite(inputs[0]) & (np.isnan(exact) | (sweep.name in ("tan", "tanh")))
    return np.any(is_wrong, axis=0) & ~np.asarray(is_open) & sweep.has_signed_zeros


def _excusing_dwarfed_parts(found, exact):
    """Where one part of a complex result overflows, and the other is below an ULP of it, any number will do."""
    found, info = found.copy(), np.finfo(found.dtype)
    for ours, part, other in ((found.real, exact.real, exact.imag), (found.imag, exact.imag, exact.real)):
        is_dwarfed = (np.abs(other) > info.max) & (np.abs(part) < np.abs(other) * info.eps) & np.isfinite(other)
        np.copyto(ours, part, "same_kind", where=is_dwarfed & ~np.isnan(ours))
    return found


def measure(name, dtype, count, devices):
    """Yield, for each device, the worst error in ULP and the inputs that have it. A wrong special value is inf."""
    sweep = CASES[name, dtype]
    with np.errstate(all="ignore"):
        if sweep.is_slow(dtype):
            inputs, exact = _slow_samples(name, dtype, count // MPMATH_SHARE)
        else:
            inputs, exact = _samples(name, dtype, count)
    for device in devices:
        with np.errstate(all="ignore"):
            found = np.asarray(sweep.function(*(sr.asarray(x, device=device) for x in inputs)))
            errors = ulp_errors(
                _excusing_dwarfed_parts(found, exact) if sweep.inputs is complex_powers else found, exact
            )
            is_wrong = np.isinf(errors) | _has_a_wrong_sign(sweep, inputs, found, exact)
            errors = np.where(is_wrong, np.inf, errors)
        worst = np.argmax(errors)
        yield float(errors[worst]), [x[worst] for x in inputs]
