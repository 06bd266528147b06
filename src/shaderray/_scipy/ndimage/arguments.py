"""The arguments that SciPy's image functions share. The errors have SciPy's types."""

import operator
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.arguments import to_host
from shaderray._array.assignment import require_writeable, write
from shaderray._array.conversion import as_arrays, common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, UINT8, DType, real_dtype, supported
from shaderray._graph.view import Shape
from shaderray._scipy.lacking import lacking

MODES = "reflect", "constant", "nearest", "mirror", "wrap", "grid-mirror", "grid-constant", "grid-wrap"


def image(name: str, value: ArrayLike, *others: Any) -> Array:
    """Return the input, on the device of the arrays among the arguments."""
    return on_device(value, common_device((value, *others), name), name)


def real_image(name: str, value: ArrayLike, *others: Any) -> Array:
    x = image(name, value, *others)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: Complex type not supported, as {x.dtype} is")
    return x


def per_axis(name: str, argument: str, value: Any, count: int) -> list[Any]:
    """Return one value, or a sequence of them, as a list with one for each of `count` axes."""
    if isinstance(value, str) or getattr(value, "ndim", None) == 0 or not np.iterable(value):
        return [value] * count
    if len(values := list(value)) != count:
        raise RuntimeError(
            f"{name}: a sequence argument must have length equal to input rank, or to the number of axes; "
            f"{argument} has {len(values)} values for {count}"
        )
    return values


def chosen_axes(name: str, axes: Any, rank: int) -> Shape:
    if axes is None:
        return tuple(range(rank))
    given = [operator.index(axis) for axis in (axes if np.iterable(axes) else [axes])]
    if not all(-rank <= axis < rank for axis in given):
        raise ValueError(f"{name}: axes {axes} are out of range for an array of {rank} dimensions")
    if len(set(found := tuple(axis % rank for axis in given))) != len(found):
        raise ValueError(f"{name}: axes must be unique, not {axes}")
    return found


def one_mode(name: str, mode: Any) -> str:
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError(f"{name}: A sequence of modes is not supported by a filter that is not separable")
    if mode not in MODES:
        raise RuntimeError(f"{name}: boundary mode not supported: {mode!r} is none of {MODES}")
    return "reflect" if mode == "grid-mirror" else str(mode)


def host_mask(name: str, value: ArrayLike) -> NDArray[np.bool_]:
    """Return a footprint or a structuring element. As a shape does, it decides which work is done."""
    return to_host(value, name).astype(bool)


def spread_axes(name: str, argument: str, window: Any, axes: Shape, rank: int) -> Any:
    """Return a `window` over some `axes`, with size 1 along the others. As in SciPy, its axes keep their order."""
    if window.ndim != len(axes) or not window.size:
        raise RuntimeError(
            f"{name}: {argument}.ndim ({window.ndim}) must match len(axes) ({len(axes)}), and it must not be empty; "
            f"its shape is {window.shape}"
        )
    sizes = iter(window.shape)
    return window.reshape([next(sizes) if axis in axes else 1 for axis in range(rank)])


def reach_before(name: str, size: int, origin: Any, is_flipped: bool = False) -> int:
    """Return how many taps of a window lie before its centre; if it `is_flipped`, once that is done."""
    before = size // 2 + operator.index(origin)
    if not 0 <= before < size:
        raise ValueError(
            f"{name}: invalid origin {origin}; for a size of {size} it must be from {-(size // 2)} to {(size - 1) // 2}"
        )
    return size - 1 - before if is_flipped else before


def reaches_before(name: str, shape: Shape, origin: Any, axes: Shape, is_flipped: bool = False) -> Shape:
    """As `reach_before`, for a result of `spread_axes`."""
    origins = per_axis(name, "origin", origin, len(axes))
    by_axis = dict(zip(axes if len(axes) < len(shape) else sorted(axes), origins))
    return tuple(reach_before(name, size, by_axis.get(axis, 0), is_flipped) for axis, size in enumerate(shape))


def working_float(source: DType, result: DType) -> DType:
    """Return the dtype to compute in. SciPy's is float64, which integers need, since one ULP can tip their rounding."""
    is_single = result.kind in "fc" and real_dtype(result).itemsize <= 4 and real_dtype(source) != FLOAT64
    return FLOAT32 if is_single else FLOAT64


def truncated(x: Array, dtype: DType) -> Array:
    """Cast as C does: towards zero, and then wrapping."""
    if x.dtype.kind == "f" and dtype.kind in "biu" and dtype.itemsize < 8:
        x = build.cast(x, INT32 if dtype.itemsize < 4 else INT64)
        x = build.cast(x, UINT8) if dtype == BOOL else x
    return build.cast(x, dtype)


def holds(dtype: DType, value: Any) -> bool:
    """Tell whether a number, or any value of a 0-d array, is as good in `dtype` as it is."""
    if dtype.kind in "fc":
        return True
    if not isinstance(value, int | float | np.number):
        return bool(np.can_cast(np.result_type(value), dtype))
    low, high = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return bool(low <= value <= high and value == int(value))


def fill_value(name: str, cval: Any, x: Array) -> Array:
    """Return `cval` as a 0-d array of the dtype of `x`."""
    if isinstance(cval, int | float) and holds(x.dtype, cval):
        return build.constant(cval, x.dtype, x.device)
    _, fill = as_arrays(name, x, cval)
    if fill.size != 1 or (fill.dtype.kind == "c" and x.dtype.kind != "c"):
        raise TypeError(f"{name}: cval must be one real number, not {fill.dtype} of shape {fill.shape}")
    return truncated(fill.reshape(()), x.dtype)


class Output(NamedTuple):
    """What the argument `output` asks for."""

    name: str
    dtype: DType
    array: Array | None = None

    def of(self, result: Array) -> Array:
        """Return a new array of the `result`, or the given one with the result written to it."""
        result = truncated(result, self.dtype)
        if self.array is None:
            fresh = result.copy("C")
            return view_of(fresh, fresh._view)
        write(self.array, result, self.name)
        return self.array


def is_array(name: str, output: Any) -> bool:
    """Tell whether `output` is an array to write to, and not a dtype or None."""
    if isinstance(output, np.ndarray):
        raise lacking(name, "output to a NumPy array")
    return isinstance(output, Array)


def output_for(name: str, output: Any, x: Array, shape: Shape | None = None, is_complex: bool = False) -> Output:
    """By default the result has the dtype and the shape of `x`."""
    shape, is_complex = x.shape if shape is None else shape, is_complex or x.dtype.kind == "c"
    array = output if is_array(name, output) else None
    dtype = x.dtype if output is None else supported(output, name) if array is None else array.dtype
    if array is not None:
        common_device((x, array), name)
        require_writeable(array, name)
        if array.shape != shape:
            raise RuntimeError(f"{name}: output shape not correct: it is {array.shape}, and the result's is {shape}")
    if is_complex and dtype.kind != "c":
        if array is not None or isinstance(output, str):
            raise RuntimeError(f"{name}: output must have complex dtype, not {dtype}")
        if output is not None:
            warnings.warn("promoting specified output dtype to complex", stacklevel=3)
        dtype = np.promote_types(dtype, np.complex64)
    return Output(name, dtype, array)
