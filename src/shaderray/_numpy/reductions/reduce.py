"""Folds axes by a ufunc: what `sum`, `max`, `ufunc.reduce` and their like have in common."""

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.assignment import as_value, deliver
from shaderray._array.conversion import cast, common_device, on_device, require_cast, widened
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike, new_array, view_of
from shaderray._array.traced_numbers import decide
from shaderray._array.ufuncs import ufunc
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, FLOAT16, DType, supported
from shaderray._graph.view import Shape, View, contiguous, inverse_permutation, new_view
from shaderray._numpy.indexing import where_clip
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import isnan
from shaderray._numpy.reductions.scaled_products import product

# The ufuncs that the kernels fold by themselves. A logical one has had its operands cast to bool.
PRIMITIVE = {
    **{name: name for name in ("add", "multiply", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor")},
    **{f"logical_{name}": f"bitwise_{name}" for name in ("and", "or", "xor")},
}
REORDERABLE = {*PRIMITIVE, *primitives.SKIPPING_NAN, "gcd", "hypot", "lcm", "logaddexp", "logaddexp2"}


def axes_of(x: Array, axis: Any, operation: str) -> Shape:
    """Return the axes that NumPy's `axis` argument stands for, in ascending order."""
    rank = len(x._view[1])
    if axis is None or (not rank and axis in (0, -1)):
        return tuple(range(rank))
    if type(axis) is int:
        return (normalize_axis_index(axis, rank, operation),)
    return _sorted_axes(integers(axis), rank, operation)


@lru_cache(maxsize=256)
def _sorted_axes(axes: Shape, rank: int, operation: str) -> Shape:
    return tuple(sorted(normalize_axis_tuple(axes, rank, operation)))


def length_along(x: Array, axes: Shape) -> int:
    return prod(map(x._view.shape.__getitem__, axes))


def restore_axes(result: Array, axes: Shape) -> Array:
    """Give back, with size 1, the axes that a fold removed."""
    return view_of(result, _restored(result._view, axes))


@lru_cache(maxsize=1024)
def _restored(view: View, axes: Shape) -> View:
    for axis in axes:
        view = view.insert_axes(axis, 1)
    return view


def finish(result: Array, axes: Shape, keepdims: bool, out: Array | None, operation: str) -> Array:
    """Return the new result of a fold as `keepdims` and `out` ask."""
    return deliver(restore_axes(result, axes) if decide(keepdims) else result, out, operation, "unsafe")


def as_mask(where: ArrayLike, x: Array, operation: str) -> Array:
    """Return NumPy's `where` argument in the shape of `x`."""
    mask = on_device(where, common_device((x, where), operation), operation)
    require_cast(mask.dtype, BOOL, "safe" if hasattr(where, "dtype") else "unsafe", f"{operation}, where")
    if not build.fits_broadcast(mask.shape, x.shape):
        raise ValueError(f"{operation}: where, of shape {mask.shape}, does not fit an array of shape {x.shape}")
    return build.stretch(build.cast(mask, BOOL), x.shape)


def fold(op: str, x: Array, axes: Shape, keepdims: bool = False) -> Array:
    """Remove `axes`, none of them empty, by a primitive `op`. The other axes keep their order in memory."""
    dtype, sizes, strides, offset = x._view
    ordered, shape, terms, view = _arranged(dtype, sizes, strides, axes, keepdims)
    source = new_array(x._cell, new_view((*ordered[:3], offset)) if offset else ordered)
    if terms == 1:
        lone = source + build.constant(0, dtype, x.device) if op == "add" else source  # -0.0 sums to 0.0
        result = lone.copy()
    elif op == "multiply" and dtype.kind in "fc":
        result = product(reshaped(source, (*shape, terms))).copy()
    else:
        return build.reduce(op, source, len(axes), view=view)
    return new_array(result._cell, view)


@lru_cache(maxsize=4096)
def _arranged(dtype: DType, sizes: Shape, strides: Shape, axes: Shape, keepdims: bool) -> tuple[View, Shape, int, View]:
    """Return an operand in memory order with `axes` last; the shape that is left, the terms of each, and its view."""
    given = View(dtype, sizes, strides, 0)
    order = given.memory_order()
    kept = [axis for axis in order if axis not in axes]
    ordered = given.transpose(kept + [axis for axis in order if axis in axes])
    shape = ordered.shape[: len(kept)]
    view = contiguous(dtype, shape).transpose(inverse_permutation(kept))
    return ordered, shape, prod(ordered.shape[len(kept) :]), _restored(view, axes) if keepdims else view


def _fold_skipping_nan(op: str, x: Array, axes: Shape) -> Array:
    plain = primitives.SKIPPING_NAN[op]
    if x.dtype.kind != "c":
        return fold(op if x.dtype.kind == "f" else plain, x, axes)
    worst, is_nan = -np.inf if op == "fmax" else np.inf, isnan(x)
    filled = where_clip.where(is_nan, complex(worst, worst), x)
    return where_clip.where(fold("bitwise_and", is_nan, axes), np.nan, fold(plain, filled, axes))


def as_rows(x: Array, axes: Shape) -> Array:
    """Return `x` with `axes` merged into one last axis."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    moved = view_of(x, x._view.transpose([*kept, *axes]))
    return reshaped(moved, (*moved.shape[: len(kept)], length_along(x, axes)))


def _fold_by_halves(function: Callable[[Array, Array], Array], rows: Array) -> Array:
    odd_ones = []
    while (length := rows.shape[-1]) > 1:
        half = length // 2
        odd_ones += [rows[..., -1]] * (length % 2)
        rows = function(rows[..., :half], rows[..., half : 2 * half])
    result = rows[..., 0].copy()
    for element in odd_ones:
        result = function(result, element)
    return result


def _fold_in_turn(function: ufunc, rows: Array, start: Array | None, mask: Array | None) -> Array:
    result = (rows[..., 0] if start is None else build.stretch(start, rows.shape[:-1])).copy()
    for position in range(start is None, rows.shape[-1]):
        step = build.cast(function(result, rows[..., position]), result.dtype)
        result = step if mask is None else build.apply(primitives.WHERE, step.dtype, mask[..., position], step, result)
    return result


@lru_cache(maxsize=1024)
def folded_dtype(model: np.ufunc, source: DType, dtype: DTypeLike, out: DType | None) -> DType:
    """Return the dtype in which NumPy reduces or accumulates."""
    if model.nin != 2 or model.nout != 1:
        raise ValueError(f"{model.__name__}: only a ufunc of two operands and one result can reduce or accumulate")
    signature = (None if dtype is None else supported(dtype, model.__name__), None, None)
    loop = model.resolve_dtypes((out, source, None), signature=signature, casting="unsafe", reduction=True)
    return supported(loop[0], model.__name__)


def reduce_by(
    function: ufunc,
    operation: str,
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Do `function.reduce`, with errors in the name of `operation`."""
    is_plain = type(a) is Array and out is initial is None and where is True
    x = a if is_plain else on_device(a, common_device((a, out, where), operation), operation)
    axes, name = axes_of(x, axis, operation), function.__name__
    wanted = folded_dtype(function._model, x._view[0], dtype, getattr(out, "dtype", None))
    x = x if x._view[0] is wanted else cast(x, wanted)
    if is_plain and name in PRIMITIVE and wanted != FLOAT16 and 0 not in x._view[1]:
        return build.as_result(fold(PRIMITIVE[name], x, axes, decide(keepdims)))
    mask = None if where is True else as_mask(where, x, operation)
    start = None if initial is None else as_value(initial, x, operation).reshape(())
    is_empty = not length_along(x, axes)

    neutral = start  # a function with no identity, such as maximum, can meet `initial` any number of times
    if (is_empty or mask is not None) and function.identity is not None:
        neutral = build.constant(np.asarray(function.identity).astype(wanted), wanted, x.device)
    if neutral is None and (is_empty or mask is not None):
        cause = f"a zero-size axis of shape {x.shape}" if is_empty else "a where mask"
        raise ValueError(f"{operation}: {name} has no identity, so {cause} needs the argument initial")

    if name not in REORDERABLE:
        if len(axes) > 1:
            raise ValueError(f"{operation}: {name} is not reorderable, so it takes one axis at most, not {axes}")
        result = _fold_in_turn(function, as_rows(x, axes), start, None if mask is None else as_rows(mask, axes))
        return finish(result, axes, keepdims, out, operation)

    if neutral is not None and is_empty:
        x = build.stretch(neutral, tuple(1 if axis in axes else size for axis, size in enumerate(x.shape)))
    elif neutral is not None and mask is not None:
        x = build.apply(primitives.WHERE, wanted, mask, x, neutral)
    if name in PRIMITIVE:
        result = fold(PRIMITIVE[name], widened(x), axes)
    elif name in primitives.SKIPPING_NAN:
        result = _fold_skipping_nan(name, x, axes)
    else:
        result = _fold_by_halves(function, as_rows(widened(x), axes))
        if start is None and function.identity is not None:
            start = as_value(function.identity, x)  # it can matter: gcd and hypot drop the sign of a lone element
    if start is not None:
        result = function(start, result)
    return finish(build.cast(result, wanted), axes, keepdims, out, operation)
