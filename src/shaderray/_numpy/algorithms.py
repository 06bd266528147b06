"""The primitives that have kernels of their own. Their operands are not empty, and have settled dtypes."""

from functools import lru_cache
from math import prod

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, view_of
from shaderray._compiler.limits import MOST_ELEMENTS, require_countable, require_modest
from shaderray._graph import primitives
from shaderray._graph.dtypes import ALL, FLOAT16, FLOAT32, INT32, INT64, UINT8, UINT32, DType, real_dtype
from shaderray._graph.view import Shape, View, contiguous, inverse_permutation
from shaderray._numpy.fft.tables import tables, working_length
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.complex_parts import imag, real, scaled

_NEIGHBOURS = 8  # with this many transforms side by side in memory, they are made where they lie
_FEW_PRODUCTS = 1 << 13
# The dtype in which a product is made. Signed integers wrap to the same bits as unsigned ones.
_WORKING = {d: d if d.kind in "fc" else INT64 if d.itemsize == 8 else INT32 for d in ALL} | {FLOAT16: FLOAT32}
_COMPLEX = {dtype: np.result_type(dtype, 1j) for dtype in ALL}

_product_axes = lru_cache(maxsize=256)(primitives.Product)


def scan(op: str, x: Array) -> Array:
    """Return the running fold along the last axis, by an associative elementwise `op`."""
    return build.make(primitives.SCAN, x.dtype, x.shape, x.device, (build.operand(x),), op)


def permute_last(x: Array, order: Array) -> Array:
    """Return `take_along_axis(x, order, -1)` for an `order` that needs no check."""
    source = x._view.transpose([x.ndim - 1, *range(x.ndim - 1)]).insert_axes(x.ndim, 1)
    return gather_elements(view_of(x, source), [order], "sort")


def argsort(x: Array, is_random: bool = False) -> Array:
    """Return the stable ascending order along the last axis, as int32. A vector of random uint64 is sorted sooner."""
    require_countable(x.shape[-1], "sort")
    if x.shape[-1] == 1:
        return build.stretch(build.constant(0, INT32, x.device), x.shape).copy()
    if x.dtype.kind != "c":
        return build.make(primitives.SORT, INT32, x.shape, x.device, (build.operand(x),), is_random)
    re, im = real(x), imag(x)
    order = argsort(im)
    for key in (re, build.cast(re != re, UINT8) * 2 + (im != im)):  # a sort takes a round for each byte
        order = permute_last(order, argsort(permute_last(key, order)))
    return order


def sort(x: Array) -> Array:
    """Return the elements in the order of `argsort`."""
    if x.shape[-1] == 1 or x.dtype.kind == "c":
        return permute_last(x, argsort(x))
    return build.make(primitives.SORTED, x.dtype, x.shape, x.device, (build.operand(x),))


def search(ordered: Array, values: Array, side: str, is_even: bool = False) -> Array:
    """Return where `values` would go in the sorted vector `ordered`: as int32, if that holds its length."""
    require_countable(ordered.size, "searchsorted")
    most = values.device._backend.target.max_bytes // INT32.itemsize
    if most < values.size <= INT32.itemsize * most:  # few enough pieces to be joined without being stored
        flat = values.ravel()
        pieces = [search(ordered, flat[k : k + most], side, is_even) for k in range(0, flat.size, most)]
        return concatenate(pieces).reshape(values.shape)
    inputs = build.operand(ordered), build.operand(values)
    places = build.make(
        primitives.SEARCH, INT32, values.shape, values.device, inputs, primitives.Bisection(side, is_even)
    )
    return places if ordered.size < MOST_ELEMENTS else build.cast(build.cast(places, UINT32), INT64)


def product_dtype(dtype: DType) -> DType:
    return _WORKING[dtype]


def matmul(a: Array, b: Array, rows: int = 1, inner: int = 1, columns: int = 1) -> Array:
    """Return the products of matrices whose batch axes have one shape. The numbers count axes, as in `Product`."""
    (dtype, left, _, _), right, axes = a._view, b._view[1], _product_axes(rows, inner, columns)
    shape = left[: len(left) - inner] + right[len(right) - columns :]
    is_plain = dtype.kind == "c" and not a.device._backend.target.multiplies_in_tiles(dtype)
    if is_plain and _is_large(*map(prod, axes.groups(left, right))):  # real products are quicker there
        re = matmul(real(a), real(b), *axes) - matmul(imag(a), imag(b), *axes)
        im = matmul(real(a), imag(b), *axes) + matmul(imag(a), real(b), *axes)
        return build.apply(primitives.COMPLEX, dtype, re, im)
    working = _WORKING[dtype]
    if working != dtype:
        return build.cast(matmul(_cast_beneath(a, working), _cast_beneath(b, working), *axes), dtype)
    return build.make(primitives.MATMUL, dtype, shape, a.device, ((a._cell, a._view), (b._cell, b._view)), axes)


def _is_large(batches: int, rows: int, inner: int, columns: int) -> bool:
    return min(rows, columns) >= 4 and batches * rows * inner * columns > _FEW_PRODUCTS


def _cast_beneath(x: Array, dtype: DType) -> Array:
    """Cast `x`. If it repeats elements, as windows do, cast the memory beneath it, which is smaller."""
    if x.dtype == dtype or x.size <= (span := x._view.extent())[1] - span[0]:
        return build.cast(x, dtype)
    memory = build.cast(view_of(x, View(x.dtype, (span[1] - span[0],), (1,), span[0])), dtype)
    return view_of(memory, x._view._replace(dtype=dtype, offset=x._view.offset - span[0]))


def fft(z: Array, inverse: bool, axis: int = -1, factor: float = 1.0, is_real: bool = False) -> Array:
    """Return `factor` times the plain transform along an `axis` that counts from the end. See `Fourier`."""
    if z.shape[axis] == 1:
        return scaled(z, factor).copy()
    ordered, place, back = _around_axis(z._view, axis, is_real and inverse)
    shape, working = list(ordered.shape), _COMPLEX[z.dtype]
    length, dtype = shape[place], working
    if is_real:
        length = length - 1 if inverse else length // 2
        dtype, shape[place] = (real_dtype(working), 2 * length) if inverse else (working, length + 1)
    # What cannot fit is refused before the host spends any time on its tables.
    rows, target = z.size // z.shape[axis], z.device._backend.target
    padded = working_length(length, rows, working, target)
    require_modest(rows * padded, working, target, "fft")
    inputs = (z._cell, ordered), *map(build.operand, tables(length, padded, working, inverse, is_real, z.device))
    view = contiguous(dtype, tuple(shape)).transpose(back)
    attr = primitives.Fourier(inverse, place, factor, is_real)
    return build.make(primitives.FFT, dtype, tuple(shape), z.device, inputs, attr, view)


@lru_cache(maxsize=256)
def _around_axis(view: View, axis: int, is_last: bool) -> tuple[View, int, Shape]:
    """Return `view` in the order in which to transform it, the place of `axis` there, and the order to go back."""
    order, axis = list(view.memory_order()), axis % len(view.shape)
    inner = order[order.index(axis) + 1 :]
    if is_last or prod(view.shape[other] for other in inner if view.strides[other]) < _NEIGHBOURS:
        order.append(order.pop(order.index(axis)))
    return view.transpose(order), order.index(axis) - len(order), inverse_permutation(order)
