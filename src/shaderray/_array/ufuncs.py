"""The ufunc: NumPy's promotion and keywords around one elementwise operation."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import refuse
from shaderray._array.assignment import require_writeable, write_node, write_where
from shaderray._array.conversion import as_arrays, asarray, cast, common_device, convert, on_device
from shaderray._array.ndarray import SCALAR, Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import TracedNumber, WeakNumber, decide, type_of
from shaderray._errors import ADVICE
from shaderray._graph.dtypes import ALL, BOOL, DType, supported
from shaderray._graph.node import Node, in_use
from shaderray._graph.recipe import Recipe
from shaderray._graph.tracing import running
from shaderray._runtime.backend import Device
from shaderray._runtime.laziness import bound, overwritten_at_once

if TYPE_CHECKING:
    from shaderray._numpy.reductions.ufunc_methods import UfuncMethods as _Extended
else:
    _Extended = object

__all__ = ["ufunc"]

BY_NAME: dict[str, "ufunc"] = {}

_NUMBERS = (int, float, complex)
# Python's numbers are weak, and the others have a dtype.
_NUMBER_KINDS: dict[type, Any] = {kind: kind for kind in _NUMBERS} | {d.type: d for d in ALL} | {bool: BOOL}
_KNOWN = (Array, np.generic, np.ndarray, TracedNumber)
_WEAK = (*_NUMBERS, WeakNumber)
_IS_OUTER_WEAK = np.add.outer(1, np.int8(1)).dtype == np.int8  # as from NumPy 2.6


class ufunc(_Extended):
    """An elementwise function, with NumPy's broadcasting, promotion, `out`, `where` and `dtype`."""

    __module__ = "shaderray"

    def __init__(
        self, model: np.ufunc, doc: str, body: Callable[..., Array] | None = None, composed_kinds: str = "biufc"
    ) -> None:
        """`model` settles the dtypes. `body` takes arrays of those, if they are of the `composed_kinds`.

        Otherwise the function is the primitive of its name.
        """
        self.__name__, self.__doc__ = model.__name__, doc
        self.__module__ = "shaderray"  # where a pickle looks for its name
        self.nin, self.nout, self.identity = model.nin, model.nout, model.identity
        self.nargs, self.signature = model.nin + model.nout, model.signature
        self._model, self._body, self._composed_kinds = model, body, composed_kinds
        self._recipe: Callable[..., Recipe | None] = lru_cache(maxsize=2048)(partial(_find_recipe, self))
        if self.__name__ not in BY_NAME or model is vars(np).get(self.__name__):  # SciPy has a log1p too
            BY_NAME[self.__name__] = self

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(
        self,
        *args: ArrayLike,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
        signature: None = None,
    ) -> Array:
        is_plain = out is dtype is signature is None and where is True and casting == "same_kind" and order == "K"
        if is_plain and len(args) == self.nin <= 2:
            return self._plain(*args)
        name = self.__name__
        if len(args) == self.nin + 1 and out is None:
            args, out = args[:-1], args[-1]
        if len(args) != self.nin:
            raise TypeError(f"{name}: takes {self.nin} arrays and an optional out, not {len(args)} arguments")
        if signature is not None:
            refuse(name, signature=signature)
        if out is ...:
            return asarray(self(*args, where=where, dtype=dtype, casting=casting, order=order))
        out = only_out(out)
        if out is not None:
            require_writeable(out, name)

        device = common_device((*args, out, where), name)
        given, kinds = self._operands(args, device)
        loop = _resolve(self._model, kinds, None if out is None else out.dtype, dtype, casting)
        result = self._evaluate(given, loop, device)

        if out is not None:
            if result.shape != out.shape and not build.fits_broadcast(result.shape, out.shape):
                raise ValueError(f"{name}: a result of shape {result.shape} does not fit out, of shape {out.shape}")
            write_where(out, result, where, name)
            return out  # type: ignore[no-any-return]
        if where is not True:
            # NumPy leaves the other elements undefined, so they may as well be computed.
            mask = on_device(where, device, name)
            shape = build.broadcast_shapes([result.shape, mask.shape], name)
            result = convert(build.stretch(result, shape), result.dtype, "K")
        return build.as_result(result if order == "K" else convert(result, result.dtype, order))

    def outer(self, A: ArrayLike, B: ArrayLike, /, **keywords: Any) -> Array:
        """Apply the function to every pair of an element of `A` and one of `B`.

        >>> sr.subtract.outer([10, 20], [1, 2]).tolist()
        [[9, 8], [19, 18]]
        """
        if self.nin != 2:
            raise ValueError(f"{self.__name__}.outer: the function must take two operands, not {self.nin}")
        if _IS_OUTER_WEAK and (type(A) in _WEAK or type(B) in _WEAK):
            return self(A, B, **keywords)
        first, second = as_arrays(f"{self.__name__}.outer", A, B)
        return self(first[(..., *(None,) * second.ndim)], second, **keywords)

    @property
    def types(self) -> list[str]:
        """The dtypes of the operands and results of each loop, as in "ff->f"."""
        return [loop for loop in self._model.types if set(loop) <= set("?bBhHiIlLqQefdFD->")]

    @property
    def ntypes(self) -> int:
        """The number of `types`."""
        return len(self.types)

    def resolve_dtypes(
        self, dtypes: tuple[Any, ...], *, signature: Any = None, casting: Any = None, reduction: bool = False
    ) -> tuple[DType, ...]:
        """Return the dtypes of the loop that serves operands of these.

        >>> sr.sqrt.resolve_dtypes((sr.dtype("int16"), None))
        (dtype('float32'), dtype('float32'))
        """
        options: dict[str, Any] = {"signature": signature or (None,) * self.nargs, "casting": casting or "same_kind"}
        options |= {"reduction": True} if reduction else {}
        return self._model.resolve_dtypes(dtypes, **options)

    def _plain(self, a: ArrayLike, b: ArrayLike = None) -> Array:
        """Serve a call with no keyword, as every operator is."""
        recipe = self._recipe(
            a._view[:3] if type(a) is Array else type(a), b._view[:3] if type(b) is Array else type(b)
        )
        if recipe:
            cell = (a if type(a) is Array else b)._cell
            device = (in_use(cell) if running else cell).node.device
            with device._backend.lock:
                if inputs := build.inputs_for(recipe, device, a, b):
                    return build.by_recipe(recipe, device, inputs, SCALAR)
        elif type(a) is type(b) is Array and (loop := _loop_after_casts(self, a._view[0], b._view[0])):
            return self._plain(build.cast(a, loop[0]), build.cast(b, loop[1]))
        device = common_device((a, b), self.__name__)
        given, kinds = self._operands((a, b)[: self.nin], device)
        return build.as_result(self._evaluate(given, _resolve(self._model, kinds), device))

    def _in_place(self, a: Array, b: ArrayLike) -> bool:
        """Do `a = self(a, b)` in the memory of `a`, if `a` needs no cast and no broadcast. Tell whether it did."""
        cell, view = a._cell, a._view
        if type(b) is Array and b._view[0] is not view[0]:
            loop = _loop_after_casts(self, view[0], b._view[0])
            b = build.cast(b, view[0]) if loop and loop[0] == view[0] else b
        recipe = self._recipe(view[:3], b._view[:3] if type(b) is Array else type(b))
        if not recipe or recipe.view[:2] != view[:2] or not recipe.size:
            return False
        if running:
            cell = in_use(cell, is_write=True)
        device = cell.node.device
        with device._backend.lock:
            inputs = build.inputs_for(recipe, device, a, b)
            if not inputs or cell.node.checks or inputs[1][0].checks:
                return False
            if device._backend.is_eager and overwritten_at_once(cell, view, recipe, inputs):
                return True
            node = Node(
                recipe.op, recipe.dtype, recipe.shape, device, recipe.inputs(inputs) if recipe.stretched else inputs
            )
            if inputs[1][0].size > 2 * cell.node.size:
                bound(node)  # the update will not show that it keeps so large an array alive
            write_node(cell, view, node, recipe.view)
        return True

    def _operands(self, args: Sequence[ArrayLike], device: Device) -> tuple[list[Any], tuple[Any, ...]]:
        """Return the operands as arrays and Python numbers, and their dtypes or types."""
        given = [x if type(x) is Array or type(x) in _WEAK else on_device(x, device, self.__name__) for x in args]
        return given, tuple([x._view[0] if type(x) is Array else type_of(x) for x in given])

    def _evaluate(self, given: Sequence[Any], loop: tuple[DType, ...], device: Device) -> Array:
        """Return the result for arrays and Python numbers, given the dtypes of the operands and the result."""
        arrays = []
        for x, dtype in zip(given, loop):
            if type(x) is not Array:
                x = build.constant(x, dtype, device)
            arrays.append(x if x._view[0] is dtype else cast(x, dtype))
        if self._body is None or loop[0].kind not in self._composed_kinds:
            return build.apply(self.__name__, loop[-1], *arrays)
        build.broadcast_shapes([x.shape for x in arrays], self.__name__)
        result = self._body(*arrays)
        # The body may hand back an operand, or a view of one.
        return convert(result, loop[-1], "K", copy=result._cell in (arrays[0]._cell, arrays[-1]._cell))


def _find_recipe(function: ufunc, *given: Any) -> Recipe | None:
    """Return how one node serves arrays of these forms and numbers of these types, if one does with no cast."""
    given = given[: function.nin]
    loop = _plain_loop(function, *[(x[0],) if type(x) is tuple else x for x in given])
    if loop is None:
        return None
    forms = [x if type(x) is tuple else (dtype, (), ()) for x, dtype in zip(given, loop)]
    try:
        return build.elementwise_recipe(function.__name__, loop[-1], *forms)
    except ValueError:
        return None  # the general way raises it, unless NumPy would first refuse the cast to `out`


@lru_cache(maxsize=4096)
def _plain_loop(function: ufunc, *given: Any) -> tuple[DType, ...] | None:
    """As `_find_recipe`, for dtypes alone. That of an array comes in a tuple."""
    kinds = tuple([x[0] if type(x) is tuple else _NUMBER_KINDS.get(x) for x in given])
    is_one_node = isinstance(function._model, np.ufunc) and function.nout == 1 and not function._model.signature
    if not is_one_node or tuple not in map(type, given) or any(kind is None for kind in kinds):
        return None
    loop = _resolve(function._model, kinds)
    is_composed = function._body and loop[0].kind in function._composed_kinds
    is_cast = any(type(x) is tuple and x[0] != dtype for x, dtype in zip(given, loop))
    return None if is_composed or is_cast or (isinstance(function, Comparison) and loop[0] != loop[1]) else loop


@lru_cache(maxsize=1024)
def _loop_after_casts(function: ufunc, first: DType, second: DType) -> tuple[DType, ...] | None:
    """As `_plain_loop`, for two arrays of different dtypes that one node serves once they have been promoted."""
    loop = _resolve(function._model, (first, second))
    is_promoted = first != second and loop[0] == loop[1]
    return loop if is_promoted and _plain_loop(function, (loop[0],), (loop[1],)) == loop else None


class Comparison(ufunc):
    """Compares integers by value, whether or not one dtype can hold both."""

    def _evaluate(self, given: Sequence[Any], loop: tuple[DType, ...], device: Device) -> Array:
        for side, x in enumerate(given):
            if type_of(x) is int and loop[side].kind in "iu" and not _fits(x, loop[side]):
                other = given[1 - side]
                number = other if type_of(other) is int else 0
                answer = build.constant(self._model(*((x, number), (number, x))[side]), BOOL, device)
                return convert(build.stretch(answer, getattr(other, "shape", ())), BOOL, "C")
        if loop[0] == loop[1]:
            return super()._evaluate(given, loop, device)
        signed = 0 if loop[0].kind == "i" else 1
        unsigned = super()._evaluate(given, (loop[1 - signed],) * 2 + (BOOL,), device)
        if_negative = build.constant(self._model(*((-1, 0), (0, -1))[signed]), BOOL, device)
        return build.apply("where", BOOL, given[signed] < 0, if_negative, unsigned)


def only_out(out: Any) -> Any:
    """Return the array in NumPy's `out` argument, which may come in a tuple."""
    (out,) = out if isinstance(out, tuple) else (out,)
    return out


def _fits(number: int, dtype: DType) -> bool:
    span = 1 << 8 * dtype.itemsize
    lowest = -span // 2 if dtype.kind == "i" else 0
    return decide(lowest <= number) and decide(number < lowest + span)


@lru_cache(maxsize=4096)
def _resolve(
    model: np.ufunc,
    kinds: tuple[Any, ...],
    out: DType | None = None,
    dtype: DTypeLike = None,
    casting: Any = "same_kind",
) -> tuple[DType, ...]:
    if all(isinstance(kind, type) for kind in kinds) and dtype is None:
        kinds = (np.result_type(*(kind() for kind in kinds)),) * len(kinds)
    signature = (None,) * model.nin + (None if dtype is None else np.dtype(dtype),)
    loop = model.resolve_dtypes((*kinds, out), signature=signature, casting=casting)
    return tuple(supported(found, model.__name__) for found in loop)


def dispatch(model: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Serve a call of NumPy's ufunc on our arrays."""
    for x in inputs:
        if not isinstance(x, _KNOWN) and hasattr(x, "__array_ufunc__"):
            return NotImplemented
    if model.__name__ not in BY_NAME:
        raise TypeError(f"shaderray lacks the ufunc {model.__name__}; {ADVICE}")
    function = getattr(BY_NAME[model.__name__], method)
    outs = keywords.get("out", ())
    if not outs or not any(isinstance(out, np.ndarray) for out in outs):
        return function(*inputs, **keywords)
    # As in `host += ours`: the caller asks for the result on the host.
    device = common_device((*inputs, *outs, keywords.get("where")), model.__name__)
    staged = tuple(out if out is None else on_device(out, device, model.__name__) for out in outs)
    results = function(*inputs, **{**keywords, "out": staged})
    results = list(results) if model.nout > 1 else [results]
    for number, out in enumerate(outs):
        if isinstance(out, np.ndarray):
            out[...], results[number] = results[number], out
    return tuple(results) if model.nout > 1 else results[0]
