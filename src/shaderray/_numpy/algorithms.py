"""The primitives that have kernels of their own. Their operands are not empty, and have settled dtypes."""

from functools import lru_cache
from math import prod

import numpy as np

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array, view_of
from shaderray._compiler.limits import MOST_ELEMENTS, require_countable
from shaderray._graph import primitives
from shaderray._graph.dtypes import ALL, FLOAT16, FLOAT32, INT32, INT64, UINT8, UINT32, DType
from shaderray._graph.view import Shape, View, contiguous, inverse_permutation
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.complex_parts import imag, real, scaled
from shaderray._runtime.backend import Device

_NEIGHBOURS = 8  # with this many transforms side by side in memory, they are made where they lie
_FEW_PRODUCTS = 1 << 13
# The dtype in which a product is made. Signed integers wrap to the same bits as unsigned ones.
_WORKING = {d: d if d.kind in "fc" else INT64 if d.itemsize == 8 else INT32 for d in ALL} | {FLOAT16: FLOAT32}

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


def matmul(a: Array, b: Array, rows: int = 1, inner: int = 1, columns: int = 1) -> Array:
    """Return the products of matrices whose batch axes have one shape. The numbers count axes, as in `Product`."""
    (dtype, left, _, _), right, axes = a._view, b._view[1], _product_axes(rows, inner, columns)
    shape = left[: len(left) - inner] + right[len(right) - columns :]
    if dtype.kind == "c" and _is_for_tiles(*map(prod, axes.groups(left, right))):  # which hold real numbers
        re = matmul(real(a), real(b), *axes) - matmul(imag(a), imag(b), *axes)
        im = matmul(real(a), imag(b), *axes) + matmul(imag(a), real(b), *axes)
        return build.apply(primitives.COMPLEX, dtype, re, im)
    working = _WORKING[dtype]
    if working != dtype:
        return build.cast(matmul(_cast_beneath(a, working), _cast_beneath(b, working), *axes), dtype)
    return build.make(primitives.MATMUL, dtype, shape, a.device, ((a._cell, a._view), (b._cell, b._view)), axes)


def _is_for_tiles(batches: int, rows: int, inner: int, columns: int) -> bool:
    return min(rows, columns) >= 4 and batches * rows * inner * columns > _FEW_PRODUCTS


def _cast_beneath(x: Array, dtype: DType) -> Array:
    """Cast `x`. If it repeats elements, as windows do, cast the memory beneath it, which is smaller."""
    if x.dtype == dtype or x.size <= (span := x._view.extent())[1] - span[0]:
        return build.cast(x, dtype)
    memory = build.cast(view_of(x, View(x.dtype, (span[1] - span[0],), (1,), span[0])), dtype)
    return view_of(memory, x._view._replace(dtype=dtype, offset=x._view.offset - span[0]))


def has_fft(length: int) -> bool:
    """Tell whether `fft` takes this length: all its prime factors are small."""
    return primitives.radices(length) is not None


def fft(z: Array, inverse: bool, axis: int = -1, factor: float = 1.0) -> Array:
    """Return `factor` times the plain transform along an `axis` that counts from the end."""
    if z.shape[axis] == 1:
        return scaled(z, factor).copy()
    ordered, place, back = _around_axis(z._view, axis)
    inputs = (z._cell, ordered), build.operand(_roots_of_unity(z.shape[axis], z.dtype, inverse, z.device))
    view = contiguous(z.dtype, ordered.shape).transpose(back)
    attr = primitives.Fourier(inverse, place, factor)
    return build.make(primitives.FFT, z.dtype, ordered.shape, z.device, inputs, attr, view)


@lru_cache(maxsize=256)
def _around_axis(view: View, axis: int) -> tuple[View, int, Shape]:
    """Return `view` in the order in which to transform it, the place of `axis` there, and the order to go back."""
    order, axis = list(view.memory_order()), axis % len(view.shape)
    inner = order[order.index(axis) + 1 :]
    if prod(view.shape[other] for other in inner if view.strides[other]) < _NEIGHBOURS:
        order.append(order.pop(order.index(axis)))
    return view.transpose(order), order.index(axis) - len(order), inverse_permutation(order)


@kept_on_device
def _roots_of_unity(length: int, dtype: DType, inverse: bool, device: Device) -> Array:
    # Each angle is measured from the nearest quarter turn, which keeps its rounding error small.
    quarters, rest = np.divmod(8 * np.arange(length) + length, 2 * length)
    roots = np.exp(0.25j * np.pi / length * (rest - length)) * np.array([1, 1j, -1, -1j])[quarters % 4]
    return from_host((roots if inverse else roots.conj()).astype(dtype), device, "fft")
