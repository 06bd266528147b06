"""IEEE formats, and what can be done on their bits with integer arithmetic alone.

Working on the bits keeps NaN, signed zeros and subnormals out of the driver's reach.
"""

from dataclasses import dataclass

from shaderray._shader.ir import Value, clamp, const, leading_zeros, maximum, minimum, select
from shaderray._shader.types import F32, F64, I32, U32, U64, Type


def high_word_to_single(word: Value) -> Value:
    """Return the bits of the float32 nearest to a u32 of at least 2**31, which SwiftShader would round twice."""
    return (word >> 1 | word & 1).signed.to(F32).bits + (1 << 23)


@dataclass(frozen=True)
class Format:
    width: int
    precision: int  # stored bits of the fraction
    word: Type  # holds the bits
    float: Type  # does the arithmetic

    @property
    def bias(self) -> int:
        return (1 << self.width - self.precision - 2) - 1

    @property
    def sign(self) -> int:
        return 1 << self.width - 1

    @property
    def implicit(self) -> int:
        """The significand's leading one; also the bits of the smallest normal number."""
        return 1 << self.precision

    @property
    def one(self) -> int:
        return self.bias << self.precision

    @property
    def infinity(self) -> int:
        return self.sign - self.implicit

    @property
    def nan(self) -> int:
        return self.infinity | self.implicit >> 1

    def magnitude(self, bits: Value) -> Value:
        return bits & self.sign - 1

    def fraction(self, bits: Value) -> Value:
        return bits & self.implicit - 1

    def exponent(self, bits: Value) -> Value:
        """Return the biased exponent as an i32."""
        return (self.magnitude(bits) >> self.precision).to(I32)

    def is_negative(self, bits: Value) -> Value:
        return (bits & self.sign).ne(0)

    def is_zero(self, bits: Value) -> Value:
        return self.magnitude(bits).eq(0)

    def is_nan(self, bits: Value) -> Value:
        return self.magnitude(bits) > self.infinity

    def is_infinite(self, bits: Value) -> Value:
        return self.magnitude(bits).eq(self.infinity)

    def is_finite(self, bits: Value) -> Value:
        return self.magnitude(bits) < self.infinity

    def rank(self, bits: Value) -> Value:
        """Return a signed integer that sorts as the number does, with both zeros equal."""
        size = self.magnitude(bits).signed
        return select(self.is_negative(bits), -size, size)

    def less(self, a: Value, b: Value) -> Value:
        return (self.rank(a) < self.rank(b)) & ~(self.is_nan(a) | self.is_nan(b))

    def less_equal(self, a: Value, b: Value) -> Value:
        return (self.rank(a) <= self.rank(b)) & ~(self.is_nan(a) | self.is_nan(b))

    def equal(self, a: Value, b: Value) -> Value:
        return (a.eq(b) & ~self.is_nan(a)) | self.is_zero(a | b)

    def unpack(self, bits: Value) -> tuple[Value, Value]:
        """Return the biased exponent and the significand, as they are stored: subnormals lack the one."""
        exponent = self.exponent(bits)
        return maximum(exponent, 1), select(exponent.eq(0), self.fraction(bits), self.fraction(bits) | self.implicit)

    def normalize(self, bits: Value) -> tuple[Value, Value]:
        """Return the exponent and significand of a number other than zero, with the leading one in place."""
        exponent, significand = self.unpack(bits)
        shift = leading_zeros(significand | 1) - (self.word.bits - 1 - self.precision)
        return exponent - shift.signed, significand << shift

    def assemble(self, exponent: Value, significand: Value, point: int) -> Value:
        """Round to nearest even, and return the bits of the magnitude: subnormal, normal or infinite.

        The leading one of `significand` is bit `point`, at least three below the top of its word.
        Its lowest bit must be set if anything was lost below it.
        """
        dropped = point - self.precision
        shift = clamp(dropped + 1 - exponent, dropped, point + 2)
        half = const(significand.type, 1) << shift - 1
        rounded = significand + (half - 1) + (significand >> shift & 1) >> shift
        field = (clamp(exponent, 1, 2 * self.bias + 1) - 1).bits.to(self.word) << self.precision
        return minimum(field + rounded.to(self.word), self.infinity)

    def from_integer(self, magnitude: Value) -> Value:
        """Return the bits of the float nearest to a u64."""
        zeros = leading_zeros(magnitude | 1)
        top = magnitude << zeros
        if self is SINGLE:  # the lower word only breaks a tie, so the conversion of one word does the rounding
            bits = high_word_to_single(top[1] | top[0].ne(0).to(U32)) + (32 - zeros << self.precision)
        else:
            bits = self.assemble(self.bias + 63 - zeros.signed, top >> 2 | (top & 3).ne(0).to(U64), 61)
        return select(magnitude.eq(0), 0, bits)

    def to_integer(self, bits: Value) -> Value:
        """Return the number, truncated, as a u64; a negative one wraps."""
        exponent, significand = self.unpack(bits)
        shift = exponent - (self.bias + self.precision)
        size = significand.to(U64) << clamp(shift, 0, 63) >> clamp(-shift, 0, 63)
        return select(self.is_negative(bits), -size, size)

    def convert(self, bits: Value, to: "Format") -> Value:
        """Return the bits of the nearest number of another format."""
        if to is self:
            return bits
        change = to.precision - self.precision
        if change > 0:
            exponent, significand = self.normalize(bits)
            field = (exponent + (to.bias - self.bias - 1)).bits.to(to.word) << to.precision
            finite = select(self.is_zero(bits), 0, field + (significand.to(to.word) << change))
            special = self.fraction(bits).to(to.word) << change | to.infinity
        else:
            exponent, significand = self.unpack(bits)
            finite = to.assemble(exponent + (to.bias - self.bias), significand, self.precision)
            payload = (self.fraction(bits) >> -change).to(to.word)
            special = select(self.is_nan(bits), payload | to.nan, to.infinity)
        sign = (bits >> self.width - 1).to(to.word) << to.width - 1
        return select(self.is_finite(bits), finite, special) | sign


HALF = Format(16, 10, U32, F32)
SINGLE = Format(32, 23, U32, F32)
DOUBLE = Format(64, 52, U64, F64)


def format_of(x: Value) -> Format:
    return SINGLE if x.type.bits == 32 else DOUBLE
