"""The products, series and continued fractions of the gamma and beta families. See `special.py`."""

from shaderray._shader.control import Variable, function, loop
from shaderray._shader.ir import Value, const, opaque, polynomial
from shaderray._shader.math.arithmetic import add, multiply, subtract
from shaderray._shader.math.coefficients import ATANH
from shaderray._shader.math.counted import as_float, counting_down, entry, turns_if
from shaderray._shader.math.exponential import curvature, exp
from shaderray._shader.math.logarithmic import log1p
from shaderray._shader.math.special_coefficients import BERNOULLI, GAUSS_LEGENDRE


@function
def falling_product(count: Value, x: Value) -> Value:
    """Return `x (x - 1) (x - 2) ...`, of `count` factors."""
    product = Variable(const(x.type, 1))
    with counting_down(count, most=400) as n:
        product.set(multiply(product.get(), subtract(x, subtract(n, 1))))
    return product.get()


@function
def rising_excess(count: Value, a: Value, b: Value) -> Value:
    """Return `(1 + a / b) (1 + a / (b + 1)) ... - 1`, of `count` factors."""
    excess = Variable(const(a.type, 0))
    with counting_down(count, most=16) as n:
        so_far = excess.get()
        excess.set(so_far + multiply(a / add(b, subtract(n, 1)), so_far + 1))
    return excess.get()


@function
def hurwitz_terms(count: Value, s: Value, x: Value) -> Value:
    """Return the sum of `(1 + n / x) ** -s`, for `n` from 1 to `count`."""
    total = Variable(const(x.type, 0))
    with counting_down(count, most=10) as n:
        total.set(total.get() + exp(opaque(-s * log1p(opaque(n / x)))))
    return total.get()


@function
def hurwitz_tail(count: Value, s: Value, inverse: Value) -> Value:
    """Return Euler and Maclaurin's sum of `B(2 k) / (2 k)! * s (s + 1) ... (s + 2 k - 2) * inverse ** (2 k - 1)`."""
    terms = len(BERNOULLI[s.type.bits])
    total, factor = Variable(const(s.type, 0)), Variable(s * inverse * 0.5)
    with loop(turns_if(count, terms), most=terms) as k:
        n = as_float(2 * k + 2, s)
        total.set(total.get() + factor.get() * entry(BERNOULLI, k, s))
        factor.set(factor.get() * multiply(s + n - 1, inverse) * multiply(s + n, inverse) / ((n + 1) * (n + 2)))
    return total.get()


@function
def small_shape_series(count: Value, a: Value, x: Value, y: Value) -> Value:
    """Return the sum from `n = 1` of `(x - y) (2 x - y) ... (n x - y) / (n! (a + n))`."""
    total = Variable(const(a.type, 0))
    with counting_down(count, most=100) as n:
        total.set((x - y / n) * (total.get() + 1 / (a + n)))
    return total.get()


@function
def gamma_series(count: Value, a: Value, x: Value) -> Value:
    """Return the sum from `n = 0` of `x ** n / ((a + 1) ... (a + n))`."""
    total = Variable(const(a.type, 1))
    with counting_down(count, most=320) as n:
        total.set(total.get() * (x / (a + n)) + 1)
    return total.get()


@function
def gamma_fraction(count: Value, a: Value, lead: Value) -> Value:
    """Return Legendre's continued fraction for `x ** a * exp(-x)` over the upper integral, where `lead = x - a`."""
    rest = Variable(const(a.type, 0))
    with counting_down(count, most=160) as n:
        rest.set(n * (a - n) / (lead + (2 * n + 1) + rest.get()))
    return lead + 1 + rest.get()


@function
def beta_fraction(count: Value, a: Value, b: Value, x: Value, lag: Value) -> Value:
    """Return DiDonato and Morris's fraction for `x ** a * (1 - x) ** b` over the lower integral.

    It takes `lag = a - (a + b) * x` as given, and so has no terms that cancel. `a` is at least 1.
    """
    rest, lift = Variable(const(a.type, 0)), add(lag, 1)
    with counting_down(count, most=160) as n:
        odd = a + (2 * n - 1)
        share, before = opaque(multiply(subtract(b, n), x) / odd) * n, a + (n - 1)
        below = n + share + opaque((a + n) / (odd + 2)) * (lift + n * (2 - x)) + rest.get()
        rest.set(opaque(before / odd) * multiply(before + b, x) * opaque(share / below))
    return opaque(a / (a + 1)) * lift + rest.get()


@function
def tail_integral(count: Value, reach: Value, slope: Value, size: Value, chance: Value) -> Value:
    """Return the mean of `exp(-slope * |t| - size * K(t) / chance)` from 0 to `reach`, which is within 0.35.

    `K(t) = log(1 + chance * expm1(t)) - chance * t`, for a `chance` up to 1/2. Gauss and Legendre's rule gives it.
    """
    nodes, total = len(GAUSS_LEGENDRE[reach.type.bits]) // 2, Variable(const(reach.type, 0))
    with loop(turns_if(count, nodes), most=nodes) as k:
        node = entry(GAUSS_LEGENDRE, 2 * k, reach)
        t = multiply(reach, node)
        bend = multiply(t * t, curvature(t))
        rise = add(t, bend)
        inverse = 1 / (chance * rise + 2)
        w = chance * rise * inverse
        square = w * w
        thirds = square * (square * polynomial(square, ATANH[t.type.bits]) + 1)  # 3 * (arctanh(w) / w - 1)
        cumulant = opaque(bend + rise * (thirds * inverse * (2 / 3) - w))
        total.set(
            total.get() + entry(GAUSS_LEGENDRE, 2 * k + 1, reach) * exp(opaque(slope * -abs(t) - size * cumulant))
        )
    return total.get()
