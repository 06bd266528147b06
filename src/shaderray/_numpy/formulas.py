"""Lets an elementwise function that is composed of many operations make one node, which spares the host their time.

The function runs once on stand-ins, and what it does is kept as a formula. The kernel gets the same operations either
way, and so the same bits.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from math import prod
from typing import Any, ParamSpec

from shaderray._array import build
from shaderray._array.ndarray import Array, new_array
from shaderray._compiler.plan import words_of_scalar
from shaderray._graph.dtypes import DType
from shaderray._graph.formula import OPERAND, WORDS, Line, spelt
from shaderray._graph.node import Cell, Node, stand_in
from shaderray._graph.primitives import GATHER, IOTA, PAD, SCALAR, STORED
from shaderray._graph.tracing import Trace, running, stack
from shaderray._graph.view import View, contiguous
from shaderray._runtime.backend import Device

_P = ParamSpec("_P")

_SMALL = 1 << 13  # elements; the interpreter runs the steps of such a function with the shaders that it has


class _Recording(Trace):
    """While a trace runs, no node is computed."""

    name = "formula"


def formula(function: Callable[_P, Array]) -> Callable[_P, Array]:
    """Decorate a function of arrays that makes each element from the same one of theirs, with no check.

    It must look only at their dtypes. It takes numbers as 0-d arrays, since each keyword option makes another shader.
    """

    @wraps(function)
    def as_one_node(*arrays: Any, **options: Any) -> Array:
        # A trace must see each step. And steps on an operand that is broadcast may be worth storing.
        shapes = {x._view[1] if type(x) is Array else None for x in arrays} - {()}
        if len(shapes) == 1 and prod(shapes.pop() or ()) > _SMALL and not (running and stack()):
            dtypes = tuple([x._view[0] for x in arrays])
            if found := _recorded(function, arrays[0].device, dtypes, *options.items()):
                return build.apply(*found, *arrays)
        return function(*arrays, **options)

    return as_one_node


@lru_cache(maxsize=1024)
def _recorded(
    function: Callable[..., Array], device: Device, dtypes: tuple[DType, ...], *options: tuple[str, Any]
) -> tuple[str, DType] | None:
    """Return the operation and its dtype; or None, if the planner may have to split the steps among kernels."""
    # These load with the first device.
    from shaderray._compiler.materialize import BUDGET
    from shaderray._kernels.operations import operation_cost

    target = device._backend.target
    if target.language == "numpy":
        return None
    with _Recording():
        operands = [stand_in(dtype, (2,), device, "formula") for dtype in dtypes]
        result = function(*(new_array(Cell(node), contiguous(node.dtype, (2,))) for node in operands), **dict(options))
    op = spelt(getattr(function, "func", function).__name__.strip("_"), _lines(result, operands))
    cost = operation_cost(op, dtypes, result.dtype, target)
    return (op, result.dtype) if all(2 * spent <= allowed for spent, allowed in zip(cost, BUDGET)) else None


def _lines(result: Array, operands: list[Node]) -> list[Line]:
    lines = [Line(OPERAND, node.dtype, (number,)) for number, node in enumerate(operands)]
    numbers = {node: number for number, node in enumerate(operands)}

    def read(node: Node, view: View) -> int:
        if node not in numbers:
            assert node.op not in {*STORED, GATHER, IOTA, PAD} and not node.checks
            args = words_of_scalar(node) if node.op == SCALAR else tuple(read(*source) for source in node.inputs)
            numbers[node] = len(lines)
            lines.append(Line(WORDS if node.op == SCALAR else node.op, node.dtype, args))
        if view.dtype == node.dtype:
            return numbers[node]
        lines.append(Line(("real", "imag")[view.offset], view.dtype, (numbers[node],)))
        return len(lines) - 1

    last = read(result._cell.node, result._view)
    assert last == len(lines) - 1
    return lines
