"""From host data to arrays, and from one dtype, memory order or device to another."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.arguments import axis_order, refuse, to_host
from shaderray._array.labels import is_labelled, warn_of_labels
from shaderray._array.ndarray import SCALAR, Array, ArrayLike, DeviceLike, DTypeLike, new_array, view_of
from shaderray._array.traced_numbers import TracedNumber, WeakNumber, decide
from shaderray._devices.registry import resolve
from shaderray._graph.dtypes import FLOAT16, FLOAT32, DType, native, supported
from shaderray._graph.node import Cell, in_use
from shaderray._graph.tracing import running, stack
from shaderray._graph.view import contiguous, inverse_permutation
from shaderray._runtime.backend import Device
from shaderray._runtime.transfers import upload

__all__ = ["ascontiguousarray", "asfortranarray", "astype", "copy"]

WEAK = (bool, int, float, complex, WeakNumber)  # Python's numbers, which take the dtype of the arrays beside them


def arrays_within(value: Any) -> Iterator[Array]:
    """Yield the arrays in `value`, which may be one or hold some in nested lists."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, Array):
            yield item
        elif isinstance(item, list | tuple) and not set(map(type, item)).issubset(WEAK):
            stack += item


def _holds_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(running) and any(map(_holds_traced, value))
    return isinstance(value, TracedNumber)


def common_device(values: Iterable[Any], operation: str, device: DeviceLike = None) -> Device:
    """Return the one device of the arrays among `values`. Without any, it is `device` or the default."""
    found: Device | None = None
    for value in values:
        if value is None or type(value) in WEAK:
            continue
        for x in (value,) if type(value) is Array else arrays_within(value):
            own = (in_use(x._cell) if running else x._cell).node.device
            if found is not None and own is not found:
                raise ValueError(
                    f"{operation}: the arrays are on different devices, {found} and {x.device}; move one with to_device"
                )
            found = own
    return found or resolve(device)


def from_host(data: NDArray[Any], device: Device, operation: str) -> Array:
    """Return a snapshot of `data`, in the same memory order."""
    dtype = native(data.dtype, operation)
    if not data.ndim:
        return build.constant(data, dtype, device)
    order = tuple(range(data.ndim))
    if not data.flags.c_contiguous and all(data.strides):
        order = tuple(sorted(order, key=lambda axis: -abs(data.strides[axis])))
    node = upload(device, data.transpose(order), dtype, operation)
    return new_array(Cell(node), contiguous(dtype, node.shape).transpose(inverse_permutation(order)))


def on_device(value: ArrayLike, device: Device, operation: str, dtype: DType | None = None) -> Array:
    """Return `value` as an array: itself if it is one, and otherwise on `device`."""
    if isinstance(value, Array):
        return value if dtype is None else cast(value, dtype)
    if type(value) in WEAK and dtype is not None:
        return build.constant(value, dtype, device)
    if isinstance(value, TracedNumber):
        return build.constant(value, np.result_type(value) if dtype is None else dtype, device)
    if isinstance(value, list | tuple) and (next(arrays_within(value), None) is not None or _holds_traced(value)):
        return Array._stack([on_device(item, device, operation, dtype) for item in value])
    if isinstance(value, str | bytes | None):
        raise TypeError(f"{operation}: {value!r} is not a number; arrays hold no strings or objects")
    if type(value) is not np.ndarray and isinstance(value, np.ndarray) and isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{operation}: a masked array would lose its mask; pass its .filled() or its .data")
    data = np.asarray(value, dtype)
    if type(value) not in WEAK:
        if data.dtype.kind == "O" and hasattr(value, "toarray"):
            raise TypeError(f"{operation}: takes no sparse array; use its own methods, or its .toarray()")
        if is_labelled(value):
            warn_of_labels(value)
        for trace in stack():
            trace.see_upload(data.dtype)
    return from_host(data, device, operation)


def as_arrays(operation: str, *values: ArrayLike) -> list[Array]:
    """Return `values` as arrays on their one device."""
    device = common_device(values, operation)
    return [on_device(value, device, operation) for value in values]


def promote(operation: str, *values: ArrayLike, device: DeviceLike = None) -> list[Array]:
    """Return `values` as arrays of their common dtype, on their one device, or on `device` if none has one."""
    device = common_device(values, operation, device)
    given: list[Any] = [v if type(v) in WEAK else on_device(v, device, operation) for v in values]
    dtype = np.result_type(*[x._view[0] if isinstance(x, Array) else x for x in given])
    return [on_device(x, device, operation, dtype) for x in given]


def cast(x: Array, dtype: DType) -> Array:
    """Return `x` as `dtype`, with NumPy's warning if that loses imaginary parts."""
    if x._view[0].kind == "c" and dtype.kind not in "bc":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=4)
    return build.cast(x, dtype)


def widened(x: Array) -> Array:
    """Return float16 as float32, which is fit for the steps of a sum or a formula, and any other array as it is."""
    return build.cast(x, FLOAT32) if x._view[0] == FLOAT16 else x


def require_cast(source: DType, wanted: DType, casting: Any, operation: str) -> None:
    if casting == "same_value":
        refuse(operation, casting=casting)
    if not np.can_cast(source, wanted, casting):
        raise TypeError(f"{operation}: cannot cast from {source} to {wanted} under the rule {casting!r}")


def convert(x: Array, dtype: DTypeLike, order: str | None, casting: Any = "unsafe", copy: bool = True) -> Array:
    """Return `x` in `dtype` and memory `order`: itself, if that needs no change and no `copy` is asked for."""
    wanted = supported(dtype, "astype")
    may_stay = not decide(copy) and wanted == x.dtype
    if may_stay and order in ("K", None):
        return x
    axes = axis_order(x, order, "astype")
    if may_stay and x._view.transpose(axes).is_contiguous():
        return x
    if casting != "unsafe":
        require_cast(x.dtype, wanted, casting, "astype")
    result = build.copy_in_order(cast(x, wanted), axes)
    return build.as_result(result) if x._mode == SCALAR else result


def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    like: None = None,
) -> Array:
    """Return an operand as an array. Unlike the public `asarray`, this warns if it has labels."""
    if type(a) is Array and a._mode != SCALAR and dtype is order is device is like is copy is None:
        return a
    refuse("asarray", like=like)
    wanted = None if dtype is None else supported(dtype, "asarray")
    x = on_device(a, common_device([a], "asarray", device), "asarray", wanted)
    if device is not None and resolve(device) is not x.device:
        x = from_host(to_host(x, "to_device"), resolve(device), "asarray")
    x = convert(x, x.dtype, order, copy=decide(copy) and x is a)
    if copy is False and x is not a:
        raise ValueError("asarray: copy=False, but host data, or another dtype, order or device, needs a copy")
    return view_of(x, x._view) if x._mode == SCALAR else x


def with_rank(x: Array, least: int) -> Array:
    """Return `x` with leading axes of size 1, if it has fewer than `least` axes."""
    return x if decide(x.ndim >= least) else build.stretch(x, (1,) * (least - x.ndim) + x.shape)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None, *, like: None = None) -> Array:
    """Return `a` in C order, with at least one dimension.

    >>> sr.ascontiguousarray(sr.ones((2, 3)).T).strides
    (16, 8)
    """
    if type(a) is Array and dtype is like is None:
        if not a._view.shape:
            return view_of(a, a._view.insert_axes(0, 1))
        return a if a._view.is_contiguous() else build.copy_in_order(a, range(len(a._view.shape)))
    return with_rank(asarray(a, dtype, "C", like=like), 1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None, *, like: None = None) -> Array:
    """Return `a` in Fortran order, with at least one dimension.

    >>> sr.asfortranarray(sr.ones((2, 3))).strides
    (8, 16)
    """
    return with_rank(asarray(a, dtype, "F", like=like), 1)


def copy(a: ArrayLike, order: str = "K", subok: bool = False) -> Array:
    """Return a copy of `a`. The two share their memory until one of them is written.

    >>> sr.copy([1, 2])
    Array([1, 2])
    """
    return asarray(a, order=order, copy=True)


def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """Return `x` as `dtype`.

    >>> sr.astype(sr.asarray([1.5, -1.5]), sr.int8)
    Array([ 1, -1], dtype=int8)
    """
    return asarray(x, device=device).astype(dtype, copy=copy)
