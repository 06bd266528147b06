"""Checks of values on the device, such as the range of an index. They travel with nodes, and raise when one is read."""

from collections.abc import Callable, Iterable

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, new_array, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._graph.node import Cell, Check, Node, in_use
from shaderray._graph.view import contiguous
from shaderray._runtime.known_values import known_element


def largest(values: Array) -> Node:
    """Return the node for a `Check`: the largest of some unsigned integers."""
    ordered = view_of(values, values._view.transpose(values._view.memory_order()))
    return build.reduce("maximum", ordered, values.ndim, is_check=True)._cell.node


def checked(x: Array, node: Node, limit: int, error: Callable[[int], Exception]) -> Array:
    """Return `x`, such that reading it or anything made of it raises unless `node` is below `limit`."""
    if (found := known_element(node, contiguous(node.dtype, ()))) is not None:
        if int(found) >= limit:
            raise error(int(found))
        return x
    result = build.apply(primitives.COPY, x.dtype, x)
    result._cell.node.checks += (Check(node, limit, error),)
    return result


def all_hold(checks: list[Check]) -> Array:
    """Return, as a 0-d array on the device, whether all of `checks` hold."""
    result = None
    for check in checks:
        dtype, device = check.node.dtype, check.node.device
        found = new_array(Cell(check.node), contiguous(dtype, ()))
        highest = build.constant(min(check.limit - 1, np.iinfo(dtype).max), dtype, device)
        holds = build.apply("less_equal", BOOL, found, highest)
        result = holds if result is None else build.apply("bitwise_and", BOOL, result, holds)
    assert result is not None
    return result


def with_checks(x: Array, checks: Iterable[Check]) -> Array:
    """Return `x`, such that reading it raises if one of `checks` fails."""
    new = [check for check in dict.fromkeys(checks) if not check.passed and check not in checks_of(x)]
    if not new:
        return x
    result = build.apply(primitives.COPY, x.dtype, x)
    result._cell.node.checks += tuple(new)
    result._mode = x._mode
    return result


def checks_of(x: Array) -> tuple[Check, ...]:
    return in_use(x._cell).node.checks
