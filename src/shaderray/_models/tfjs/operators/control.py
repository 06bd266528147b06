"""Branches, loops and calls of functions, and the operators that only pass a value on."""

from collections.abc import Sequence

import shaderray as sr
from shaderray._models.graph import ModelGraph
from shaderray._models.tfjs import dataflow
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value, known_item


def _holds(condition: Value) -> bool:
    """Return whether a scalar is not zero, or whether any other array is not empty."""
    return bool(condition.size if condition.ndim else known_item(condition))


def branch(condition: Value, *inputs: Value, then_branch: ModelGraph, else_branch: ModelGraph) -> tuple[Value, ...]:
    return (then_branch if _holds(condition) else else_branch)(*inputs)


def case(index: Value, *inputs: Value, branches: Sequence[ModelGraph]) -> tuple[Value, ...]:
    """Run one of the `branches`. The last stands for any index that is out of range."""
    number = known_item(index)
    return branches[number if 0 <= number < len(branches) else -1](*inputs)


def loop(*state: Value, cond: ModelGraph, body: ModelGraph) -> tuple[Value, ...]:
    while _holds(*cond(*state)):
        state = body(*state)
    return state


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(("Case", "StatelessCase"), case),
    **dict.fromkeys(("If", "StatelessIf"), branch),
    **dict.fromkeys(("While", "StatelessWhile"), loop),
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), lambda *inputs, f: f(*inputs)),
    **dict.fromkeys(("Enter", "Exit", "LoopCond", "NextIteration"), lambda x: x),
    **dict.fromkeys(("Identity", "PlaceholderWithDefault", "Snapshot"), lambda x: x),
    "IdentityN": lambda *inputs: inputs,
    "Merge": dataflow.merge,
    "NoOp": lambda: (),
    "Print": lambda x, *_: x,
    "StopGradient": lambda x: sr.stop_gradient(x) if isinstance(x, sr.Array) else x,
    "Switch": dataflow.switch,
}
