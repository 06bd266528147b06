"""Lets a composite function carry its own gradient, in place of that of its steps.

Under `grad`, such a function works on copies of its arguments that stop gradients, and a copy of its result is tied
back to the arguments. These copies, the markers, mean something only to the traces, and are never computed for long.
"""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from math import prod
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, new_array
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Node, in_use
from shaderray._graph.tracing import Trace, running, stack
from shaderray._graph.view import Shape, contiguous
from shaderray._numpy.manipulation.joining import concatenate

Rule: TypeAlias = Callable[..., Array]
_P = ParamSpec("_P")
_R = TypeVar("_R")
_Form: TypeAlias = tuple[DType, Shape] | None  # of one of several results; None if it holds no floats


class Tie(NamedTuple):
    """How a result depends on some arrays."""

    name: str
    rules: tuple[Rule | None, ...] | None  # None for an elementwise function, whose rules are looked up by name
    result: Array
    arrays: tuple[Array, ...]


class Follower(Trace):
    """A trace that follows some values through the graph."""

    differentiates = False

    def follows(self, node: Node) -> bool:
        raise NotImplementedError

    def see_marker(self, node: Node, tie: Tie | None) -> None:
        """Take note that a new copy is a marker. Without a `tie`, it stops gradients."""
        raise NotImplementedError


def followers() -> list[Follower]:
    return [trace for trace in stack() if isinstance(trace, Follower)]


def is_differentiated(*values: Any) -> bool:
    """Tell whether a gradient may be taken through any of `values`. One that `vmap` follows has yet to be made."""
    traces = followers()
    nodes = [in_use(x._cell).node for x in values if isinstance(x, Array) and x.dtype.kind in "fc" and x.size]
    return any(trace.differentiates for trace in traces) and any(t.follows(node) for t in traces for node in nodes)


def frozen(x: Array) -> Array:
    """Return the present value of `x`, which no later write changes."""
    return new_array(Cell(in_use(x._cell).node), x._view, x._mode)


def marked(x: Array, tie: Tie | None) -> Array:
    """Return `x` as a view of a marker. That copies all the memory beneath, so windows and broadcasts stay small."""
    node = in_use(x._cell).node
    whole = (x._cell, contiguous(node.dtype, node.shape))
    marker = build.make(primitives.COPY, node.dtype, node.shape, node.device, [whole], view=x._view)
    for trace in followers():
        trace.see_marker(marker._cell.node, tie)
    marker._mode = x._mode
    return marker


def detached(x: Any) -> Any:
    """Return `x`, such that no gradient passes through it."""
    return marked(x, None) if is_differentiated(x) else x


def tied(name: str, rules: Sequence[Rule | None] | None, result: Array, arrays: Sequence[Array]) -> Array:
    """Return `result`, such that its gradient goes to `arrays` by `rules`."""
    if not result.size or result.dtype.kind not in "fc":
        return result
    dense = result.copy("K")
    return marked(dense, Tie(name, None if rules is None else tuple(rules), dense, tuple(map(frozen, arrays))))


def has_gradient(*rules: Rule | None) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Give `f(*arrays, **options)` one rule for each of its leading arguments, which are arrays or None.

    `rule(cotangent, result, *arrays, **options)` returns the cotangent of its array. That may have a broadcast
    shape or a wider dtype: it is summed and cast. Complex cotangents are not conjugated, so a holomorphic
    function's rule is `cotangent * derivative`. Differentiating an argument whose rule is None raises.
    If `f` returns a tuple, the rules get a tuple of cotangents and one of results, with None for integers.
    """

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @wraps(function)
        def with_rules(*args: Any, **options: Any) -> Any:
            if not running or not is_differentiated(*args[: len(rules)]):
                return function(*args, **options)
            places = [place for place, x in enumerate(args[: len(rules)]) if isinstance(x, Array)]
            fixed = [None if place in places else value for place, value in enumerate(args)]
            given: Any = [*map(detached, args[: len(rules)]), *args[len(rules) :]]
            result: Any = function(*given, **options)
            forms = None
            if isinstance(result, tuple):
                forms = [(x.dtype, x.shape) if x.dtype.kind in "fc" else None for x in result]
            bound = [rules[at] and partial(_call, rules[at], forms, places, fixed, options) for at in places]
            one = tied(function.__name__.strip("_"), bound, _packed(result), [args[place] for place in places])
            if forms is None:
                return one
            parts = zip(result, _unpacked(one, forms))
            return tuple(x if part is None else build.as_result(part.copy()) for x, part in parts)

        return with_rules

    return decorate


def _packed(result: Array | tuple[Array, ...]) -> Array:
    """Return the floats of several results as one array, since a marker is one node."""
    return result if isinstance(result, Array) else concatenate([x for x in result if x.dtype.kind in "fc"], None)


def _unpacked(packed: Array, forms: list[_Form]) -> tuple[Array | None, ...]:
    ends = np.cumsum([0 if form is None else prod(form[1]) for form in forms]).tolist()
    return tuple(
        form and build.cast(packed[end - prod(form[1]) : end].reshape(form[1]), form[0])
        for form, end in zip(forms, ends)
    )


def _call(
    rule: Any, forms: list[_Form] | None, places: list[int], fixed: list[Any], options: Any, *given: Array
) -> Any:
    """Call a rule on the cotangent, the result and the arrays, with the other arguments back in their places."""
    arrays = dict(zip(places, given[2:]))
    outputs = given[:2] if forms is None else [_unpacked(x, forms) for x in given[:2]]
    return rule(*outputs, *(arrays.get(place, value) for place, value in enumerate(fixed)), **options)


def has_derivative(name: str, function: Callable[..., Array]) -> Callable[..., Array]:
    """Return an elementwise `function` of arrays, to be differentiated by the rules that are listed under `name`."""

    def with_rules(*arrays: Array) -> Array:
        if not running or not is_differentiated(*arrays):
            return function(*arrays)
        result = function(*map(detached, arrays))
        return tied(name, None, result, [build.stretch(x, result.shape) for x in arrays])

    return with_rules
