"""Functions that take a float apart into its exponent and significand. Most work on the bits, and are exact."""

from shaderray._shader.control import function
from shaderray._shader.formats import Format, format_of
from shaderray._shader.ir import Value, clamp, fma, opaque, polynomial, select
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import multiply, subtract
from shaderray._shader.math.floats import choose, copysign, leading_part, power_of_two


def _is_ordinary(layout: Format, bits: Value) -> Value:
    return layout.is_finite(bits) & ~layout.is_zero(bits)


def scale(layout: Format, power: Value, bits: Value) -> Value:
    """Return the bits of `x * 2**power`, for any i32."""
    biased, significand = layout.normalize(bits)
    moved = biased + clamp(power, -4 * layout.bias, 4 * layout.bias)
    size = layout.assemble(moved, significand << 1, layout.precision + 1)
    return select(_is_ordinary(layout, bits), size | bits & layout.sign, bits)


def mantissa(layout: Format, bits: Value) -> Value:
    """Return the bits of the first result of `frexp`."""
    size = layout.fraction(layout.normalize(bits)[1]) | layout.one - layout.implicit
    return select(_is_ordinary(layout, bits), size | bits & layout.sign, bits)


def exponent(layout: Format, bits: Value) -> Value:
    """Return the second result of `frexp`."""
    return select(_is_ordinary(layout, bits), layout.normalize(bits)[0] - (layout.bias - 1), 0)


def nextafter(layout: Format, start: Value, goal: Value) -> Value:
    is_outward = layout.less(start, goal) ^ layout.is_negative(start)
    neighbour = select(layout.is_zero(start), goal & layout.sign | 1, select(is_outward, start + 1, start - 1))
    result = select(layout.equal(start, goal), goal, neighbour)
    return select(layout.is_nan(start) | layout.is_nan(goal), layout.nan, result)


@function
def cbrt(x: Value) -> Value:
    """A guess so short that its cube is exact, then the series of the root of what that leaves."""
    layout = format_of(x)
    biased, significand = layout.normalize(x.bits)
    lifted = (biased + 2 * layout.bias).bits  # the true exponent plus three biases, so it is positive
    reduced = multiply(
        (layout.fraction(significand) | layout.one).bitcast(x.type), power_of_two((lifted % 3).signed, x)
    )
    guess = leading_part(polynomial(reduced, coefficients.CBRT_GUESS[x.type.bits]), 8)
    cube = multiply(guess * guess, guess)
    excess = opaque(subtract(reduced, cube) / cube)
    root = opaque(fma(guess * excess, polynomial(excess, coefficients.CBRT[x.type.bits]), guess))
    size = root * power_of_two((lifted // 3).signed - layout.bias, x)
    return choose(_is_ordinary(layout, x.bits), copysign(size, x), x)
