"""Elements whose values the host holds, since they were read before. A loop that branches on them need not wait.

A node's `host` is a window on its memory: a first byte, and the bytes from there. An element within it becomes a scalar
node, and arithmetic on scalar nodes is done at once, wherever every device would give those very bits.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._graph.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from shaderray._graph.node import Input, Node
from shaderray._graph.primitives import CAST, SCALAR
from shaderray._graph.view import View
from shaderray._runtime.pool import Gone

Window: TypeAlias = tuple[int, NDArray[np.uint8]]

_LEARNT: Window = 0, np.empty(0, np.uint8)  # the `host` of a scalar node that the user's code did not spell out

# A device may flush a smaller float32. Between these, rounding by way of float64 gives the bits of rounding once.
_LEAST, _MOST = float(np.finfo(FLOAT32).smallest_normal), float(np.finfo(FLOAT32).max)

_COMPARISONS = "equal not_equal less less_equal greater greater_equal"
_ON_INTEGERS = (
    f"{_COMPARISONS} add subtract multiply negative absolute maximum minimum bitwise_and bitwise_or bitwise_xor invert "
    "left_shift right_shift logical_and logical_or logical_not"
)
# By operation and kind of operand. Python's floats raise no warnings.
_EXACT: dict[tuple[str, str], Callable[..., Any]] = {
    **{(name, kind): getattr(np, name) for name in _ON_INTEGERS.split() for kind in "biu"},
    **{(name, "f"): getattr(operator, short) for name, short in zip(_COMPARISONS.split(), "eq ne lt le gt ge".split())},
    **{(name, "f"): getattr(operator, name[:3]) for name in ("add", "subtract", "multiply", "negative", "absolute")},
    **{(CAST, kind): np.asarray for kind in "biu"},
}


def is_literal(node: Node) -> bool:
    """Tell whether `node` is a number from the user's code. Only then may its value choose a formula."""
    return node.op == SCALAR and node.host is None


def learnt_scalar(value: NDArray[Any], device: Any) -> Node:
    node = Node(SCALAR, value.dtype, (), device, (), value)
    node.host = _LEARNT
    return node


def become_scalar(node: Node, value: NDArray[Any]) -> None:
    """Give a pending node of no dimension its value."""
    node.attr, node.host, node.op, node.inputs, node.pending = value, _LEARNT, SCALAR, (), 0


def known_element(node: Node, view: View) -> NDArray[Any] | None:
    """Return the first element of `view`, if the host has it and no check hangs on it."""
    dtype = view[0]
    if node.op == SCALAR:
        value: NDArray[Any] = node.attr
        return value if dtype == node.dtype else None
    if node.host is None or node.checks or type(node.buffer) is Gone:
        return None
    start, data = node.host
    at = view[3] * dtype.itemsize - start
    return np.ndarray((), dtype, data, at).copy() if 0 <= at <= data.nbytes - dtype.itemsize else None


def is_exact(op: str, dtype: DType, source: DType) -> bool:
    """Tell whether the host gives a device's bits for an operation on `source`; for float32, on normal numbers."""
    if op == CAST:
        return source.kind in "biu" and (dtype.kind in "biu" or dtype == FLOAT64)
    return (op, source.kind) in _EXACT and (source != FLOAT16 or dtype.kind == "b")


def computed_on_host(op: str, dtype: DType, inputs: Sequence[Input]) -> Node | None:
    """Return the scalar that an operation makes of single elements, if those are known and it `is_exact`."""
    values: list[Any] = []
    for source, view in inputs:
        if (value := known_element(source, view)) is None:
            return None
        values.append(value)
    if not is_exact(op, dtype, view[0]):
        return None
    kind = view[0].kind
    result = _EXACT[op, kind](*(map(float, values) if kind == "f" else values))
    if dtype == FLOAT32 and not all(not x or _LEAST <= abs(x) <= _MOST for x in (result, *map(float, values))):
        return None
    return learnt_scalar(np.asarray(result).astype(dtype, copy=False), source.device)


def window_after(old: Node, region: View, value: Input) -> Window | None:
    """Take the window from `old`, and return it as it is after `value` is written to `region`, if that is known."""
    window, element = old.host, known_element(*value)
    if element is None or region[1] or old.op == SCALAR or old.checks:
        return None
    old.host = None
    start, data = window
    at = region[3] * element.itemsize - start
    if 0 <= at <= data.nbytes - element.itemsize:
        data[at : at + element.itemsize] = np.frombuffer(element, np.uint8)
    elif -element.itemsize < at < data.nbytes:
        return None
    return start, data
