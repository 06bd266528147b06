"""NumPy's generalised ufuncs: its promotion, broadcasting and keywords around one batched matrix product."""

from typing import Any, NoReturn

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import integers, refuse
from shaderray._array.assignment import deliver, require_writeable
from shaderray._array.conversion import as_arrays, cast, common_device, convert
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import supported
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped


def multiplied(a: Array, b: Array, operation: str = "matmul") -> Array:
    """Return the products of two stacks of matrices, which have one dtype and matching inner sizes."""
    batch = build.broadcast_shapes([a.shape[:-2], b.shape[:-2]], operation)
    if not (a.size and b.size):
        return zeros((*batch, a.shape[-2], b.shape[-1]), a.dtype, device=a.device)
    if b.ndim == 2:  # one tall product fills its tiles better than a stack of short ones
        return algorithms.matmul(a, b, rows=a.ndim - 1)
    return algorithms.matmul(build.stretch(a, batch + a.shape[-2:]), build.stretch(b, batch + b.shape[-2:]))


def simple_product(a: ArrayLike, b: ArrayLike) -> Array | None:
    """Return the product of vectors and matrices that need no conversion; or None, for any other operands."""
    if type(a) is not Array or type(b) is not Array:
        return None
    (dtype, left, _, _), (other, right, _, _) = a._view, b._view
    is_simple = dtype is other and 0 < len(left) < 3 and 0 < len(right) < 3 and left[-1] == right[0]
    if not is_simple or 0 in left or 0 in right or a.device is not b.device:
        return None
    return build.as_result(algorithms.matmul(a, b, len(left) - 1, 1, len(right) - 1))


class gufunc(ufunc):
    """A product of stacks of matrices or vectors. A vector on the left is conjugated, except by `matmul`."""

    def __init__(self, model: np.ufunc, doc: str, ranks: tuple[int, int] | None = None) -> None:
        """`ranks` counts the core axes of each operand. Without it, only a 1-d operand is a vector."""
        super().__init__(model, doc)
        self._ranks = ranks

    def __call__(
        self,
        *args: ArrayLike,
        out: Any = None,
        axes: Any = None,
        axis: int | None = None,
        keepdims: bool = False,
        casting: Any = "same_kind",
        order: str = "K",
        dtype: DTypeLike = None,
        subok: bool = True,
        signature: None = None,
        **unknown: Any,
    ) -> Array:
        name = self.__name__
        if len(args) == 3 and out is None:
            args, out = args[:-1], args[-1]
        if len(args) != 2 or unknown:
            raise TypeError(f"{name}: takes 2 arrays and an optional out, not {len(args)} and {list(unknown)}")
        refuse(name, signature=signature)
        (out,) = out if isinstance(out, tuple) else (out,)
        if out is not None:
            require_writeable(out, name)
            common_device((*args, out), name)
        a, b = as_arrays(name, *args)
        ranks = self._ranks or (1 if a.ndim == 1 else 2, 1 if b.ndim == 1 else 2)
        if a.ndim < ranks[0] or b.ndim < ranks[1]:
            raise ValueError(f"{name}: operands of shapes {a.shape} and {b.shape} do not have enough dimensions")
        if (axis is not None or decide(keepdims)) and self._ranks != (1, 1):
            raise TypeError(f"{name}: axis and keepdims are for products of two vectors; use axes")

        core = tuple(range(-(sum(ranks) - 2 + decide(keepdims)), 0))
        places = self._core_axes(axes, axis, ranks, core)
        if places:
            a, b = (moveaxis(x, place, range(-len(place), 0)) for x, place in zip((a, b), places))
        wanted = (None, None, None if dtype is None else np.dtype(dtype))
        loop = self._model.resolve_dtypes(
            (a.dtype, b.dtype, getattr(out, "dtype", None)), signature=wanted, casting=casting
        )
        result = self._product(cast(a, supported(loop[0], name)), cast(b, loop[1]), ranks)
        result = result[..., None] if decide(keepdims) else result
        if places:
            result = moveaxis(result, core, places[2])
        if out is None:
            is_fortran = order in ("F", "f") or (order in ("A", "a") and all(map(_is_fortran, (a, b))))
            return build.as_result(convert(result, result.dtype, "F" if is_fortran else order, copy=False))
        if not places and out.ndim >= len(core) and build.fits_broadcast(result.shape, out.shape):
            result = build.stretch(result, out.shape[: out.ndim - len(core)] + result.shape[result.ndim - len(core) :])
        return deliver(result, out, name, casting)

    def _plain(self, a: ArrayLike, b: ArrayLike = None) -> Array:
        product = None if self._ranks else simple_product(a, b)
        return self(a, b) if product is None else product

    def reduce(self, *args: Any, **keywords: Any) -> NoReturn:
        raise RuntimeError(f"{self.__name__}: only an elementwise ufunc can reduce or accumulate")

    def outer(self, *args: Any, **keywords: Any) -> NoReturn:
        raise TypeError(f"{self.__name__}: only an elementwise ufunc has the methods outer and at")

    accumulate = reduceat = reduce
    at = outer

    def _core_axes(self, axes: Any, axis: int | None, ranks: tuple[int, int], core: Shape) -> list[Shape]:
        """Return where the core axes of the operands and the result lie; or nothing, if they are last."""
        name = self.__name__
        if axis is not None:
            if axes is not None:
                raise TypeError(f"{name}: takes axis or axes, but not both")
            return [(axis,), (axis,), (axis,) * len(core)]
        if axes is None:
            return []
        if not isinstance(axes, list):
            raise TypeError(f"{name}: axes must be a list, not {axes!r}")
        places = [integers(entry) for entry in axes] + ([core] if len(axes) == 2 and ranks == (1, 1) else [])
        if len(places) != 3:
            raise ValueError(f"{name}: axes needs an entry for each operand and for the result, not {axes}")
        if [len(place) for place in places] != [*ranks, len(core)]:
            raise np.exceptions.AxisError(f"{name}: the entries of axes={axes} must have lengths {(*ranks, len(core))}")
        return places

    def _product(self, a: Array, b: Array, ranks: tuple[int, int]) -> Array:
        name = self.__name__
        if a.shape[-1] != b.shape[-ranks[1]]:
            raise ValueError(
                f"{name}: shapes {a.shape} and {b.shape} do not match in their core dimension, "
                f"{a.shape[-1]} against {b.shape[-ranks[1]]}"
            )
        if ranks == (2, 2):
            return multiplied(a, b, name)
        left = a if ranks[0] == 2 else (a.conj() if self._ranks else a)[..., None, :]
        result = multiplied(left, b if ranks[1] == 2 else b[..., None], name)
        core = tuple(size for size, rank in zip(result.shape[-2:], ranks) if rank == 2)
        return reshaped(result, result.shape[:-2] + core)


def _is_fortran(x: Array) -> bool:
    return x.T._view.is_contiguous()
