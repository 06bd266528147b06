"""Products of many floats, which leave the range of their dtype only where the result does.

Kernels multiply in any order, and some of the factors may overflow where all together do not. So a shader gives
each real factor a second exponent (`_shader/math/long_products.py`). Complex factors have no room for one, and NumPy
has no quick fold of them. There mantissas are multiplied, in blocks that cannot leave the range, and exponents
are added.
"""

from typing import NamedTuple

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.dtypes import COMPLEX64, COMPLEX128, INT32, INT64
from shaderray._numpy import algorithms
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate, place
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import maximum, minimum
from shaderray._numpy.unused_gradients import times

_BLOCK = 64  # mantissas are at least 0.5, so a block's product is at least 2**-64
_MOST_LONG_FACTORS = 1 << 29  # each adds less than 3 to a second exponent, which has 32 bits
_LEAST_FOLDED = 16  # factors for each partial product that a reduction stores
_FARTHEST = 1 << 16  # a power of two past which everything is zero or infinite


class _Scaled(NamedTuple):
    """`mantissa * 2**exponent`."""

    mantissa: Array
    exponent: Array

    def value(self) -> Array:
        return _scale(self.mantissa, build.cast(minimum(maximum(self.exponent, -_FARTHEST), _FARTHEST), INT32))

    def normalized(self) -> "_Scaled":
        mantissa, exponent = _split(self.mantissa)
        return _Scaled(mantissa, build.cast(self.exponent, INT64) + exponent)


def _scale(x: Array, power: Array) -> Array:
    if x.dtype.kind == "c":
        return build.apply(primitives.COMPLEX, x.dtype, _scale(x.real, power), _scale(x.imag, power))
    return build.apply("scale", x.dtype, power, x)


def _split(x: Array) -> _Scaled:
    if x.dtype.kind != "c":
        return _Scaled(build.apply("mantissa", x.dtype, x), build.apply("exponent", INT32, x))
    exponent = build.apply("exponent", INT32, maximum(abs(x.real), abs(x.imag)))
    return _Scaled(_scale(x, -exponent), exponent)


def _shifted(x: Array, fill: int, length: int, start: int = 0) -> Array:
    """Return `x` at `start` in rows of `length`."""
    corner = (*(0,) * (x.ndim - 1), start)
    return place(x, corner, build.constant(fill, x.dtype, x.device), (*x.shape[:-1], length))


def _in_blocks(x: Array) -> Array:
    return reshaped(x, (*x.shape[:-1], x.shape[-1] // _BLOCK, _BLOCK))


def _shortened(op: str, x: Array) -> Array:
    """Fold each whole block. What is left over follows as it is: no complex factor leaves an infinity unchanged."""
    whole = x.shape[-1] // _BLOCK * _BLOCK
    totals = build.reduce(op, _in_blocks(x[..., :whole]), 1)
    return totals if whole == x.shape[-1] else concatenate([totals, x[..., whole:]], -1)


def _running(rows: _Scaled) -> _Scaled:
    length, (mantissa, exponent) = rows.mantissa.shape[-1], rows
    if length <= _BLOCK:
        return _Scaled(algorithms.scan("multiply", mantissa), algorithms.scan("add", exponent)) if length > 1 else rows
    count = -(-length // _BLOCK)
    own = _running(_Scaled(*(_in_blocks(_shifted(x, 0, count * _BLOCK)) for x in rows)))
    earlier = _running(_Scaled(*(x[..., :-1, -1] for x in own)).normalized())
    carried = _Scaled(*(_shifted(x, 0, count, 1)[..., None] for x in earlier.normalized()))
    is_first = build.iota(count, mantissa.device)[:, None] == 0
    joined = where(is_first, own.mantissa, carried.mantissa * own.mantissa), carried.exponent + own.exponent
    return _Scaled(*(reshaped(x, (*mantissa.shape[:-1], count * _BLOCK))[..., :length] for x in joined))


def _lengthened(rows: Array, stored: int) -> Array | None:
    """Return real factors with their second exponents, if a shader can add those up and store so many results."""
    target = rows.device._backend.target
    has_room = rows.shape[-1] <= _MOST_LONG_FACTORS and 2 * rows.itemsize * stored <= target.max_bytes
    if rows.dtype.kind == "c" or target.language == "numpy" or not has_room:
        return None
    return build.apply("lengthen", COMPLEX64 if rows.itemsize == 4 else COMPLEX128, rows)


def _products_before(rows: Array) -> Array:
    """No division is made, so zeros do no harm."""
    return _shifted(running_product(rows)[..., :-1], 1, rows.shape[-1], 1)


def _of_product(cotangent: Array, result: Array, rows: Array) -> Array:
    return times(cotangent[..., None], times(_products_before(rows), _products_before(rows[..., ::-1])[..., ::-1]))


def _of_running_product(cotangent: Array, result: Array, rows: Array) -> Array:
    """Solve `total[i] = cotangent[i] + rows[i + 1] * total[i + 1]`, doubling its reach at each turn."""
    total, factors = cotangent, rows[..., 1:]
    for reach in (1 << level for level in range((rows.shape[-1] - 1).bit_length())):
        total = concatenate([total[..., :-reach] + times(factors, total[..., reach:]), total[..., -reach:]], -1)
        factors = factors[..., :-reach] * factors[..., reach:]
    return times(_shifted(result[..., :-1], 1, rows.shape[-1], 1), total)


@has_gradient(_of_product)
@macro
def product(rows: Array) -> Array:
    """Return the product along the last axis, which has at least two elements."""
    if (factors := _lengthened(rows, rows.size // min(rows.shape[-1], _LEAST_FOLDED))) is not None:
        return build.apply("shorten", rows.dtype, build.reduce(primitives.LONG_MULTIPLY, factors, 1))
    left = _split(rows)
    while left.mantissa.shape[-1] > _BLOCK:
        left = _Scaled(_shortened("multiply", left.mantissa), _shortened("add", left.exponent)).normalized()
    return _Scaled(build.reduce("multiply", left.mantissa, 1), build.reduce("add", left.exponent, 1)).value()


@has_gradient(_of_running_product)
def running_product(rows: Array) -> Array:
    """Return the running product along the last axis."""
    if (factors := _lengthened(rows, rows.size)) is not None:
        return build.apply("shorten", rows.dtype, algorithms.scan(primitives.LONG_MULTIPLY, factors))
    return _running(_split(rows)).value()
