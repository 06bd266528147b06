"""Makes ufuncs with SciPy's dtypes, and reaches the operations of _shader/math/special.py.

tools/coefficients.py and tools/special_coefficients.py fit the polynomials, in the variables that the formulas use.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._array.traced_numbers import decide
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import COMPLEX64, FLOAT32, FLOAT64, DType
from shaderray._numpy.custom_gradients import has_derivative
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import rint

# Gives the dtype of the loop, for the operands' dtypes and the types of Python's numbers among them. SciPy's choice
# follows the order in which each of its ufuncs lists its loops.
Promotion: TypeAlias = Callable[[Sequence[Any]], DType]
Formula: TypeAlias = Callable[[Array], Array]


def _common(kinds: Sequence[Any]) -> DType:
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in kinds))


def common_or_double(kinds: Sequence[Any]) -> DType:
    """Narrow integers and float16 give float64, as up to SciPy 1.17. Programs rely on that for our oldest functions."""
    common = _common(kinds)
    return common if common.kind == "c" or common == FLOAT32 else FLOAT64


def single_first(kinds: Sequence[Any]) -> DType:
    """Whatever float32 can hold gives float32."""
    return np.result_type(_common(kinds), FLOAT32)


def whole_first(kinds: Sequence[Any]) -> DType:
    """An integer as the first operand gives float64."""
    return single_first([FLOAT64, *kinds] if np.dtype(kinds[0]).kind in "biu" else kinds)


class _Model:
    """Stands for one of SciPy's ufuncs in settling dtypes."""

    nout, identity, signature = 1, None, None

    def __init__(self, name: str, nin: int, takes_complex: bool, promotion: Promotion) -> None:
        self.__name__, self.nin, self._takes_complex, self._promotion = name, nin, takes_complex, promotion
        self.types = [f"{code * nin}->{code}" for code in ("fdFD" if takes_complex else "fd")]

    def resolve_dtypes(self, dtypes: tuple[Any, ...], signature: tuple[Any, ...], casting: Any) -> tuple[DType, ...]:
        loop = self._promotion(dtypes[:-1]) if signature[-1] is None else signature[-1]
        if loop not in (FLOAT32, FLOAT64) and not (loop.kind == "c" and self._takes_complex):
            raise TypeError(f"{self.__name__}: shaderray cannot compute this in {loop}, only in float32 or float64")
        for kind in dtypes[:-1]:  # NumPy raises if a cast breaks the rule
            np.add.resolve_dtypes((kind, loop, dtypes[-1]), signature=(loop,) * 3, casting=casting)
        return (loop,) * (self.nin + 1)


def elementwise(body: Callable[..., Array], by_order: Sequence[Formula] = ()) -> Callable[..., Array]:
    """Make one node of a function of arrays that share a dtype. Its derivatives are listed under its name.

    Where the user has written a small whole number as the first operand, that entry of `by_order` stands for `body`.
    """
    general, shorter = macro(body), [macro(formula) for formula in by_order]

    def evaluate(*arrays: Array) -> Array:
        whole, order = general, build.literal_of(arrays[0]) if shorter else None
        if order is not None and (found := next((f for n, f in enumerate(shorter) if decide(order == n)), None)):
            whole, arrays = found, arrays[1:]
        # NumPy's own float32 exp and log use up nearly all of the error that is allowed.
        if arrays[0].dtype == FLOAT32 and arrays[0].device.kind == "cpu":
            return build.cast(whole(*(build.cast(x, FLOAT64) for x in arrays)), FLOAT32)
        return whole(*arrays)

    return has_derivative(body.__name__.strip("_"), evaluate)


def special(
    takes_complex: bool = False, promotion: Promotion = single_first, by_order: Sequence[Formula] = ()
) -> Callable[[Callable[..., Array]], ufunc]:
    """Make a ufunc of the decorated body, with its name and docstring."""

    def make(body: Callable[..., Array]) -> ufunc:
        model: Any = _Model(body.__name__, body.__code__.co_argcount, takes_complex, promotion)
        function = ufunc(model, body.__doc__ or "", elementwise(body, by_order))
        function.__module__ = "shaderray.special"
        return function

    return make


def by_width(x: Array, single: float, double: float) -> float:
    return single if x.dtype in (FLOAT32, COMPLEX64) else double


def number(value: float, like: Array) -> Array:
    """Return a 0-d array, for a place where Python's number would give float64."""
    return build.constant(value, like.dtype, like.device)


def fitted(name: str, t: Array) -> Array:
    return build.apply(name, t.dtype, t)


def looped(name: str, is_needed: Array, count: Array | float, *operands: Array) -> Array:
    """Return the result of a loop, which takes `count` turns where it `is_needed`, and none elsewhere."""
    return build.apply(name, operands[0].dtype, where(is_needed, count, number(0, operands[0])), *operands)


def looped_pair(name: str, is_needed: Array, count: Array | float, *operands: Array) -> tuple[Array, Array]:
    turns = where(is_needed, count, number(0, operands[0]))
    pair = build.apply(name, np.result_type(turns.dtype, 1j), turns, *operands)
    return pair.real, pair.imag


def is_whole(x: Array) -> Array:
    return x == rint(x)


def is_odd(whole: Array) -> Array:
    return ~is_whole(0.5 * whole)


def negated_where(condition: Array, x: Array) -> Array:
    return where(condition, -x, x)
