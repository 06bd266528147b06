"""gammaln of small negative numbers, where from -2 down it has two zeros between each pair of poles.

For `|x| = n + t`, `1 / |gamma(x)|` is `(n + t) ... (1 + t) t (1 - t) / gamma(2 - t)`. Each factor is exact, so
in fixed point the product has enough digits for its logarithm, however near 1 it comes.
"""

from shaderray._graph.primitives import GAMMA_FARTHEST, GAMMA_NEAREST
from shaderray._shader.control import Variable, function, loop, when
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, fma, leading_zeros, opaque, select
from shaderray._shader.math import coefficients, fixed
from shaderray._shader.math.floats import is_negative, is_within
from shaderray._shader.math.logarithmic import log1p
from shaderray._shader.types import I32

_WHOLE_BITS = GAMMA_FARTHEST.bit_length()  # with a sign


def _log_gamma(x: Value) -> Value:
    count = format_of(x).width // 16
    (quarter,) = fixed.polynomial(coefficients.RECIPROCAL_GAMMA[count], fixed.from_float(x, 0, count))
    product, power = fixed.FixedVariable(quarter), Variable(const(I32, 2))
    *lower, top = fixed.from_float(x, -_WHOLE_BITS, count)
    with loop(fixed.word_of(x, 0) + 2, most=GAMMA_FARTHEST + 1) as turn:
        factor, factor_zeros = fixed.normalized(fixed.magnitude([*lower, top - (turn << 32 - _WHOLE_BITS)]))
        longer = fixed.multiply(product.get(), factor)
        zeros = leading_zeros(longer[-1] | 1)
        product.set(fixed.shift_left(longer, zeros))
        power.set(power.get() + _WHOLE_BITS - factor_zeros - zeros.signed)
    # From 3/4 up, the product read as signed is itself less 1. Below, twice it is, once the whole part drops.
    m = product.get()
    is_high = m[-1] >= 3 << 30
    excess = fixed.to_float(fixed.choose(is_high, m, fixed.shift_left(m, 1)), const(I32, 0), x)
    k = opaque(select(is_high, power.get(), power.get() - 1).to(x.type))
    high, low = coefficients.LN2[x.type.bits]
    return fma(k, -high, opaque(fma(k, -low, -opaque(log1p(excess)))))


@function
def gammaln_negative(x: Value) -> Value:
    """Return gammaln where `-x` is within the two bounds below and is not whole; elsewhere, anything."""
    result = Variable(x)
    with when(is_negative(x) & ~is_within(x, GAMMA_NEAREST) & is_within(x, GAMMA_FARTHEST)):
        result.set(_log_gamma(x))
    return result.get()
