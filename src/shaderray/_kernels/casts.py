"""Conversions between dtypes, rounded once as NumPy rounds them."""

from shaderray._graph.dtypes import DType, real_dtype
from shaderray._kernels.elements import Element, float_format, register_type, scalar, wrap
from shaderray._shader.control import function
from shaderray._shader.formats import DOUBLE, HALF, SINGLE, Format, high_word_to_single
from shaderray._shader.ir import Value, const, minimum, opaque, select
from shaderray._shader.math.complexes import Complex
from shaderray._shader.types import F32, F64, I32, I64, U32, U64


@function
def half_to_single(bits: Value) -> Value:
    size = HALF.magnitude(bits)
    rebased = (size << 13) + select(HALF.is_finite(bits), SINGLE.one - (HALF.one << 13), 0x70000000)
    return select(size < HALF.implicit, (size.to(F32) * 2.0**-24).bits, rebased) | (bits & HALF.sign) << 16


@function
def single_to_half(bits: Value) -> Value:
    size, dropped, rebase = SINGLE.magnitude(bits), SINGLE.precision - HALF.precision, SINGLE.one - (HALF.one << 13)
    normal = minimum(size + (size >> dropped & 1) + (0xFFF - rebase) >> dropped, HALF.infinity)
    # Beside 0.5, the last place of a float32 is that of a subnormal float16, so the sum does the rounding.
    subnormal = opaque(size.bitcast(F32) + 0.5).bits - const(F32, 0.5).bits
    finite = select(size < rebase + SINGLE.implicit, subnormal, normal)
    return select(SINGLE.is_nan(bits), HALF.fraction(size >> dropped) | HALF.nan, finite) | bits >> 16 & HALF.sign


@function
def _single_to_double(bits: Value) -> Value:
    return SINGLE.convert(bits, DOUBLE)


@function
def _double_to_single(bits: Value) -> Value:
    return DOUBLE.convert(bits, SINGLE)


def _between_floats(bits: Value, source: Format, wanted: Format) -> Value:
    """Drivers may flush subnormals or round toward zero, so this is done on the bits."""
    if source is wanted:
        return bits
    if source is DOUBLE:
        return _double_to_single(bits) if wanted is SINGLE else DOUBLE.convert(bits, HALF)
    single = half_to_single(bits) if source is HALF else bits
    if wanted is SINGLE:
        return single
    return single_to_half(single) if wanted is HALF else _single_to_double(single)


def _integer_to_float(x: Value, source: DType, wanted: Format) -> Value:
    if wanted is DOUBLE:
        return x.to(F64).bits
    if x.type is U32 and source.itemsize == 4:
        single = select(x.signed < 0, high_word_to_single(x), x.signed.to(F32).bits)
    elif x.type.bits == 32:
        single = x.to(F32).bits
    else:
        # Drivers may go by way of float64, which rounds twice.
        single = SINGLE.from_integer(abs(x).bits) | select(x < 0, SINGLE.sign, 0)
    return _between_floats(single, SINGLE, wanted)


def _float_to_integer(bits: Value, source: Format, dtype: DType) -> Value:
    """Truncate. A negative number wraps into an unsigned dtype, as it does in NumPy on most processors."""
    if source is HALF:
        bits, source = half_to_single(bits), SINGLE
    number = bits.bitcast(source.float)
    if source is DOUBLE and dtype.kind == "i":
        return number.to(I64)
    if source is DOUBLE or dtype.itemsize == 8:
        return source.to_integer(bits)
    if register_type(dtype) is U32 and dtype.itemsize == 4:
        return select(source.is_negative(bits), number.to(I32).bits, number.to(U32))
    return number.to(I32)


def is_nonzero(x: Element, dtype: DType) -> Value:
    if isinstance(x, Complex):
        return ~float_format(dtype).is_zero(x.real | x.imag)
    if dtype.kind == "f":
        return ~float_format(dtype).is_zero(x)
    return x if dtype.kind == "b" else x.ne(0)


def hidden(bits: Value) -> Value:
    """Knowing that a float is zero, or whole, drivers turn `0 * inf` into 0 and `0 + -0.0` into -0.0."""
    return opaque(bits.bitcast(F64 if bits.type is U64 else F32)).bits


def cast(x: Element, source: DType, wanted: DType) -> Element:
    if source == wanted:
        return x
    if wanted.kind == "b":
        return is_nonzero(x, source)
    if wanted.kind == "c":
        parts = x if isinstance(x, Complex) else [x]
        real, *imag = (scalar(cast(part, real_dtype(source), real_dtype(wanted))) for part in parts)
        return Complex(real, imag[0] if imag else hidden(const(real.type, 0)))
    if isinstance(x, Complex):
        return cast(x.real, real_dtype(source), wanted)
    if wanted.kind != "f":
        whole = _float_to_integer(x, float_format(source), wanted) if source.kind == "f" else x
        return wrap(whole.to(register_type(wanted)), wanted)
    layout = float_format(wanted)
    if source.kind == "f":
        return _between_floats(x, float_format(source), layout)
    if source.kind == "b":
        bits = select(x, const(layout.word, layout.one), 0)
    else:
        bits = _integer_to_float(x, source, layout)
    return hidden(bits)
