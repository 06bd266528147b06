"""The elementwise operations, by name and by kind of dtype. The arguments of one share a dtype."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from shaderray._graph import primitives
from shaderray._graph.dtypes import DType
from shaderray._kernels.casts import cast, half_to_single, hidden, is_nonzero, single_to_half
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import (
    Element,
    float_format,
    from_words,
    scalar,
    select_element,
    word_count,
    wrap,
)
from shaderray._shader.control import Cost, cost
from shaderray._shader.formats import HALF, Format
from shaderray._shader.ir import Value, const, opaque, pack, parameter, polynomial, recording, select
from shaderray._shader.lower import lower
from shaderray._shader.math import (
    angles,
    arithmetic,
    complex_power,
    complexes,
    draws,
    exponential,
    gamma,
    hyperbolic,
    integer,
    log_sums,
    logarithmic,
    long_power,
    long_products,
    order_statistics,
    rejection,
    rounding,
    scaling,
    special,
    threefry,
    trigonometric,
    unbiased,
)
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.floats import negate_where
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL, U32, U64

Table: TypeAlias = dict[str, Callable[..., Any]]


def _fitted(table: dict[int, tuple[float, ...]], x: Value) -> Value:
    return polynomial(x, table[x.type.bits])


# Those on floats take and return numbers: float16 is computed in float32, and then rounded, as in NumPy.
_FLOAT: Table = {
    "add": arithmetic.add,
    "subtract": arithmetic.subtract,
    "multiply": arithmetic.multiply,
    "divide": arithmetic.divide,
    "floor_divide": arithmetic.floor_divide,
    "remainder": arithmetic.remainder,
    "fmod": arithmetic.fmod,
    "hypot": arithmetic.hypot,
    "sqrt": arithmetic.sqrt,
    "cbrt": scaling.cbrt,
    "power": exponential.power,
    "exp": exponential.exp,
    "expm1": exponential.expm1,
    "log": exponential.log,
    "exp2": logarithmic.exp2,
    "log2": logarithmic.log2,
    "log10": logarithmic.log10,
    "log1p": logarithmic.log1p,
    "logaddexp": log_sums.logaddexp,
    "logaddexp2": log_sums.logaddexp2,
    "gammaln_negative": gamma.gammaln_negative,
    "sinh": hyperbolic.sinh,
    "cosh": hyperbolic.cosh,
    "tanh": exponential.tanh,
    "arcsinh": hyperbolic.arcsinh,
    "arccosh": hyperbolic.arccosh,
    "arctanh": hyperbolic.arctanh,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "cos_within_turn": trigonometric.cos_within_turn,
    "tan": trigonometric.tan,
    "arcsin": angles.arcsin,
    "arccos": angles.arccos,
    "arctan": angles.arctan,
    "arctan2": angles.arctan2,
    "floor": rounding.floor,
    "ceil": rounding.ceil,
    "trunc": rounding.trunc,
    "rint": rounding.rint,
    "negative": lambda x: negate_where(const(BOOL, True), x),
    **{name: partial(_fitted, table) for name, table in special.POLYNOMIALS.items()},
    **special.LOOPS,
}

_COMPLEX: Table = {
    "add": complexes.add,
    "subtract": complexes.subtract,
    "multiply": complexes.multiply,
    "divide": complexes.divide,
    "absolute": complexes.absolute,
    "sqrt": complexes.sqrt,
    "exp": complexes.exp,
    "exp2": partial(complexes.exp, is_binary=True),
    "modest_power": complex_power.power,
    "complete_power": long_power.complete_power,
    "tanh": complexes.tanh,
    "sign": complexes.sign,
    "rint": lambda z: Complex(*map(rounding.rint, z)),
    "negative": lambda z: Complex(*map(_FLOAT["negative"], z)),
    "conjugate": lambda z: Complex(z.real, _FLOAT["negative"](z.imag)),
}

# These take a `Format`, and then the bits.
_FLOAT_BITS: Table = {
    "less": Format.less,
    "less_equal": Format.less_equal,
    "equal": Format.equal,
    "isnan": Format.is_nan,
    "isinf": Format.is_infinite,
    "isfinite": Format.is_finite,
    "signbit": Format.is_negative,
    "absolute": Format.magnitude,
    "copysign": lambda f, a, b: f.magnitude(a) | b & f.sign,
    "maximum": lambda f, a, b: select(f.is_nan(a) | f.less(b, a), a, b),
    "minimum": lambda f, a, b: select(f.is_nan(a) | f.less(a, b), a, b),
    "fmax": lambda f, a, b: select(f.is_nan(b) | f.less_equal(b, a), a, b),
    "fmin": lambda f, a, b: select(f.is_nan(b) | f.less_equal(a, b), a, b),
    "sign": lambda f, x: _step(f, x, const(f.word, f.one | f.sign), const(f.word, 0)),
    "heaviside": lambda f, x, at_zero: _step(f, x, const(f.word, 0), at_zero),
    "nextafter": scaling.nextafter,
    # The rest are no ufuncs. The last argument sets the dtype, so an int32 exponent comes first.
    "scale": scaling.scale,
    "mantissa": scaling.mantissa,
    "exponent": scaling.exponent,
    "lengthen": long_products.lengthen,
}


def _step(f: Format, x: Value, below_zero: Value, at_zero: Value) -> Value:
    return hidden(select(f.is_nan(x), x, select(f.is_zero(x), at_zero, select(f.is_negative(x), below_zero, f.one))))


def _has_nan(f: Format, z: Complex) -> Value:
    return f.is_nan(z.real) | f.is_nan(z.imag)


def _precedes(f: Format, a: Complex, b: Complex, on_a_tie: Value) -> Value:
    """NumPy orders complex numbers by their real parts first."""
    by_real = f.less(a.real, b.real) & ~(f.is_nan(a.imag) | f.is_nan(b.imag))
    return by_real | f.equal(a.real, b.real) & on_a_tie


def _complex_less_equal(f: Format, a: Complex, b: Complex) -> Value:
    return _precedes(f, a, b, f.less_equal(a.imag, b.imag))


_COMPLEX_BITS: Table = {
    "less": lambda f, a, b: _precedes(f, a, b, f.less(a.imag, b.imag)),
    "less_equal": _complex_less_equal,
    "equal": lambda f, a, b: f.equal(a.real, b.real) & f.equal(a.imag, b.imag),
    "isnan": _has_nan,
    "isinf": lambda f, z: f.is_infinite(z.real) | f.is_infinite(z.imag),
    "isfinite": lambda f, z: f.is_finite(z.real) & f.is_finite(z.imag),
    "real": lambda f, z: z.real,
    "imag": lambda f, z: z.imag,
    "maximum": lambda f, a, b: select_element(_has_nan(f, a) | _complex_less_equal(f, b, a), a, b),
    "minimum": lambda f, a, b: select_element(_has_nan(f, a) | _complex_less_equal(f, a, b), a, b),
    "fmax": lambda f, a, b: select_element(_has_nan(f, b) | _complex_less_equal(f, b, a), a, b),
    "fmin": lambda f, a, b: select_element(_has_nan(f, b) | _complex_less_equal(f, a, b), a, b),
    primitives.LONG_MULTIPLY: long_products.multiply,
    "shorten": long_products.shorten,
    "whole_power": lambda f, exponent, z: _as_bits(complexes.whole_power(exponent, _as_complex(z, f)), f),
}

_INTEGER: Table = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "absolute": abs,
    "floor_divide": integer.floor_divide,
    "remainder": integer.remainder,
    "fmod": integer.fmod,
    "power": integer.power,
    "threefry": threefry.block,
    "random_below": unbiased.below,
    "gcd": integer.gcd,
    "sign": lambda x: (x > 0).to(x.type) - (x < 0).to(x.type),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "left_shift": integer.left_shift,
    "right_shift": integer.right_shift,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": Value.eq,
    "maximum": lambda a, b: select(a < b, b, a),
    "minimum": lambda a, b: select(a < b, a, b),
}

_BOOL: Table = {
    **dict.fromkeys(("add", "maximum", "bitwise_or"), operator.or_),
    **dict.fromkeys(("multiply", "minimum", "bitwise_and"), operator.and_),
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "less": lambda a, b: ~a & b,
    "less_equal": lambda a, b: ~a | b,
    "equal": lambda a, b: ~(a ^ b),
}

_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}
_LOGICAL = {"logical_and": operator.and_, "logical_or": operator.or_, "logical_xor": operator.xor}
# What an operation does to a dtype whose table lacks it: nothing, or it always has the same answer.
_UNCHANGED = {"positive", "conjugate", "absolute", "real", "floor", "ceil", "trunc", primitives.COPY}
_CONSTANT = {"isnan": False, "isinf": False, "isfinite": True}


def apply(op: str, args: Sequence[Element], source: DType, result: DType) -> Element:
    """Return `op` of elements whose dtype is `source`; the condition of `where` is a bool."""
    table = {"b": _BOOL, "f": _FLOAT, "c": _COMPLEX}.get(source.kind, _INTEGER)
    on_bits = {"f": _FLOAT_BITS, "c": _COMPLEX_BITS}.get(source.kind, {})
    if op in on_bits:
        element: Element = on_bits[op](float_format(source), *args)
        return element
    if op in table and source.kind in "fc":
        layout = float_format(source)
        return _as_bits(table[op](*(_as_number(arg, layout) for arg in args)), layout)
    if op in table:
        exact = scalar(table[op](*args))
        return exact if result.kind == "b" else wrap(exact, result)
    if op in rejection.OPERATIONS:
        return rejection.OPERATIONS[op](
            *(part for arg in args for part in (arg if isinstance(arg, Complex) else [arg]))
        )
    if op in _MIRRORED:
        return apply(_MIRRORED[op], args[::-1], source, result)
    if op in primitives.SKIPPING_NAN:
        return apply(primitives.SKIPPING_NAN[op], args, source, result)
    if op in _LOGICAL:
        return scalar(_LOGICAL[op](*(is_nonzero(arg, source) for arg in args)))
    if op in _CONSTANT:
        return const(BOOL, _CONSTANT[op])
    if op in _UNCHANGED:
        return args[0]
    match op:
        case "not_equal":
            return ~scalar(apply("equal", args, source, result))
        case "logical_not":
            return ~is_nonzero(args[0], source)
        case primitives.CAST:
            return cast(args[0], source, result)
        case primitives.COMPLEX:
            return Complex(*map(scalar, args))
        case primitives.FROM_BFLOAT16:
            return hidden(scalar(args[0]) << 16)
        case primitives.WHERE:
            return select_element(scalar(args[0]), args[1], args[2])
        case primitives.TALLY:
            is_counted = scalar(args[0])
            one = const(float_format(source).word, float_format(source).one)
            return Complex(*(hidden(select(is_counted, part, 0)) for part in (scalar(args[1]), one)))
        case primitives.TALLIED_MEAN:
            assert isinstance(args[0], Complex)
            return apply("divide", args[0], result, result)
        case "random_fraction" | "random_positive_fraction":
            draw = draws.fraction if op == "random_fraction" else draws.positive_fraction
            return _as_bits(draw(scalar(args[0]), float_format(result).float), float_format(result))
        case "place_of_maximum" | "place_of_minimum":
            return pack(U64, scalar(args[0]).bits, _rank(scalar(args[1]), source, op == "place_of_maximum"))
        case primitives.ORDER_STATISTIC:
            rank, *values = map(scalar, args)
            if source.kind == "f":
                return order_statistics.of_floats(float_format(source), rank, values)
            return order_statistics.of_integers(rank, values)
        case primitives.IF_USED:
            return _zero_for_nan(args[1], is_nonzero(args[0], source), source)
        case primitives.TIMES:
            is_used = is_nonzero(args[0], source) & is_nonzero(args[1], source)
            return _zero_for_nan(apply("multiply", args, source, result), is_used, source)
    raise NotImplementedError(f"{op} is not implemented for {source}")


def _rank(x: Value, dtype: DType, descends: bool) -> Value:
    """Return a u32 that sorts as `x` does, with both zeros equal, and NaN first in either order."""
    number = float_format(dtype).rank(x) if dtype.kind == "f" else x
    rank = number.to(U32) if dtype.kind in "bu" else number.bits ^ 1 << 31
    rank = ~rank if descends else rank
    return select(float_format(dtype).is_nan(x), 0, rank) if dtype.kind == "f" else rank


def _zero_for_nan(term: Element, is_used: Value, dtype: DType) -> Element:
    is_kept = is_used | ~scalar(apply("isnan", [term], dtype, dtype))
    if isinstance(term, Complex):
        return Complex(*(hidden(select(is_kept, part, 0)) for part in term))
    return hidden(select(is_kept, term, 0))


def _as_complex(z: Complex, layout: Format) -> Complex:
    return Complex(*(part.bitcast(layout.float) for part in z))


def _as_number(x: Element, layout: Format) -> Element:
    if isinstance(x, Complex):
        return _as_complex(x, layout)
    return opaque(half_to_single(x).bitcast(layout.float)) if layout is HALF else x.bitcast(layout.float)


def _as_bits(x: Element, layout: Format) -> Element:
    if isinstance(x, Complex):
        return Complex(*(scalar(_as_bits(part, layout)) for part in x))
    # Every result leaves opaque, so that it has the same bits whatever is fused after it.
    bits = (x if _is_opaque(x) else opaque(x)).bits
    return single_to_half(bits) if layout is HALF else bits


def _is_opaque(x: Value) -> bool:
    return x.op == "opaque" or (x.bits.op == "add" and x.bits.args[1].op == "zero")


@kept
def operation_cost(op: str, sources: tuple[DType, ...], result: DType, target: Target) -> Cost:
    """Measure an operation by building it."""
    with recording() as body:
        args = [
            from_words([parameter(4 * number + k, "word") for k in range(word_count(dtype))], dtype)
            for number, dtype in enumerate(sources)
        ]
        apply(op, args, sources[-1], result)
    return cost(lower(body, target))
