"""The error function's family of complex numbers, from Weideman's series for `erfcx` right of the imaginary axis."""

import math

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isinf, rint
from shaderray._numpy.math.complex_parts import from_parts, scaled
from shaderray._numpy.math.transcendental import exp, log, log1p
from shaderray._scipy.special.ufuncs import by_width, looped_pair, negated_where


def _series(name: str, is_needed: Array, z: Array) -> Array:
    return from_parts(*looped_pair(name, is_needed, 1, z.real, z.imag))


def _square(z: Array) -> Array:
    return from_parts((z.real - z.imag) * (z.real + z.imag), where(z.imag == 0, z.imag, 2 * z.real * z.imag))


def _right(z: Array) -> Array:
    """Return `erfcx` of `z` or of `-z`, whichever has a positive real part."""
    w, scale = negated_where(z.real < 0, z), by_width(z, 3.5, 5.25)
    inverse = 1 / (scale + w)
    series = _series("erfcx_series", ~isinf(z), (scale - w) * inverse)
    return where(isinf(z), 0, (series * inverse + 1 / math.sqrt(math.pi)) * inverse)


def _right_complement(z: Array) -> Array:
    root = exp(scaled(_square(z), -0.5))  # the result is in range a little longer than the square of this
    return root * _right(z) * root


def erfcx(z: Array) -> Array:
    right = _right(z)
    return where(z.real < 0, scaled(exp(_square(z)), 2) - right, right)


def erfc(z: Array) -> Array:
    right = _right_complement(z)
    return where(z.real < 0, 2 - right, right)


def erf(z: Array) -> Array:
    is_near = abs(z) < 1
    return where(
        is_near, z * _series("erf_series", is_near, z * z), negated_where(z.real < 0, 1 - _right_complement(z))
    )


def ndtr(z: Array) -> Array:
    return scaled(erfc(scaled(z, -math.sqrt(0.5))), 0.5)


def log_ndtr(z: Array) -> Array:
    w = scaled(z, -math.sqrt(0.5))
    unwound = log(scaled(erfcx(w), 0.5)) - scaled(_square(z), 0.5)
    principal = from_parts(unwound.real, unwound.imag - math.tau * rint(unwound.imag / math.tau))
    return where(z.real > abs(z.imag), log1p(scaled(_right_complement(w), -0.5)), principal)
