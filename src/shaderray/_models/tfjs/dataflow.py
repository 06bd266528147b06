"""TensorFlow's first form of control flow, made into ordinary steps.

A Switch sends its value down one edge and DEAD down the other. A node that gets DEAD does not run, and passes it on as
far as a Merge. A loop is a frame, which values Enter and Exit: its only cycles go from a NextIteration to a Merge.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

import numpy as np

from shaderray._models.graph import ModelGraph, Operation
from shaderray._models.tfjs.nodes import Node, maker_of
from shaderray._models.values import Value, folded, known_item, results_of

DEAD = object()


def switch(data: Value, predicate: Value) -> tuple[Value, Value]:
    return (DEAD, data) if known_item(predicate) else (data, DEAD)


def merge(first: Value, *others: Value) -> tuple[Value, Value]:
    return next((x, np.int32(position)) for position, x in enumerate((first, *others)) if x is not DEAD)


def reached(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> dict[str, None]:
    """Return `starts` and all that they lead to, as an ordered set."""
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        new = dict.fromkeys(name for name in neighbours(pending.pop()) if name not in found)
        found |= new
        pending += new
    return found


def conditional(nodes: Mapping[str, Node]) -> Collection[str]:
    """Return the nodes that may not run, or may run many times. Only their control edges mean anything."""
    readers = defaultdict(list)
    for node in nodes.values():
        for value in (*node.inputs, *node.controls):
            readers[maker_of(value)].append(node.name)
    return reached((node.name for node in nodes.values() if node.op in ("Switch", "Enter")), readers.__getitem__)


def guarded(step: Operation, node: Node) -> Operation:
    """Return a step that runs only on live inputs, and whose first output says whether it did."""
    count = len(step.inputs)

    def run(*values: Value) -> tuple[Value, ...]:
        is_live = [value is not DEAD for value in values]
        if not (any(is_live[:count]) if node.op == "Merge" else all(is_live)):
            return (DEAD,) * (1 + len(step.outputs))
        return None, *(folded if step.folds else results_of)(step.function, values[:count])

    return Operation(step.label, run, (*step.inputs, *node.controls), (f"^{node.name}", *step.outputs), folds=False)


def _iterate(body: ModelGraph, carried: int, *entering: Value) -> tuple[Value, ...]:
    """Run a frame until no value goes round again. Its first `carried` inputs and outputs are those that do."""
    state, exits = entering[:carried], (DEAD,) * (len(body.outputs) - carried)
    while any(value is not DEAD for value in state):
        results = body(*state, *entering[carried:])
        state, exits = results[:carried], results[carried:]
        if any(value is not DEAD for value in exits):
            break
    return exits


def _loop(
    frame: str, members: Mapping[str, Operation], nodes: Mapping[str, Node], constants: Mapping[str, Value]
) -> Operation:
    """Return one step for the `members` of a frame, which go by the names of their nodes or of inner loops."""
    inside = [nodes[name] for name in members if name in nodes]
    # The Enter of a loop within this one is an ordinary step here.
    ops = {node.name: node.op for node in inside if node.op != "Enter" or node.attribute("frame_name", "") == frame}
    carried = {}  # for each NextIteration, the Enter whose place it takes from the second turn on
    for node in inside:
        sources = {ops.get(maker_of(value)): value for value in node.inputs}
        if node.op == "Merge" and sources.keys() == {"Enter", "NextIteration"}:
            carried[sources["NextIteration"]] = sources["Enter"]
    if not carried or "LoopCond" not in ops.values():
        raise ValueError(f"the graph has a cycle in the frame {frame!r}, which lacks a LoopCond or a NextIteration")
    steps = [
        step._replace(inputs=tuple(carried.get(value, value) for value in step.inputs))
        for name, step in members.items()
        if ops.get(name) != "Enter"
    ]
    made = {value for step in steps for value in step.outputs}
    read = dict.fromkeys(value for step in steps for value in step.inputs if value not in made)
    fixed = [value for value in read if value not in carried.values() and value not in constants]
    exits = [value for name, op in ops.items() if op == "Exit" for value in members[name].outputs if value]
    body = ModelGraph(steps, constants, [*carried.values(), *fixed], [*carried, *exits])
    return Operation(
        f"the loop {frame!r}", partial(_iterate, body, len(carried)), body.inputs, tuple(exits), folds=False
    )


def with_loops(
    steps: Mapping[str, Operation], nodes: Mapping[str, Node], constants: Mapping[str, Value]
) -> list[Operation]:
    """Return `steps`, which go by the names of their nodes, with each frame made into one, from the inside out."""
    steps, frames = dict(steps), defaultdict(list)
    for name in steps:
        if nodes[name].op == "Enter":
            frames[nodes[name].attribute("frame_name", "")].append(name)
    while frames:
        frame, names = _innermost(frames, steps, nodes)
        loop = _loop(frame, {name: steps[name] for name in names}, nodes, constants)
        # Its Enter steps stay outside, where they feed it. The colon keeps its key from being a node's name.
        left = names.keys() - frames.pop(frame)
        steps = {name: step for name, step in steps.items() if name not in left} | {f":{frame}": loop}
    return list(steps.values())


def _innermost(
    frames: Mapping[str, list[str]], steps: Mapping[str, Operation], nodes: Mapping[str, Node]
) -> tuple[str, dict[str, None]]:
    """Return a frame that holds no other, and its members: what its Enter steps lead to, as far as an Exit."""
    readers = defaultdict(list)
    for name, step in steps.items():
        for value in step.inputs:
            readers[value].append(name)

    def following(name: str) -> list[str]:
        is_exit = name in nodes and nodes[name].op == "Exit"
        return [] if is_exit else [reader for value in steps[name].outputs for reader in readers[value]]

    for frame, enters in frames.items():
        names = reached(enters, following)
        if not any(name in names for other in frames if other != frame for name in frames[other]):
            return frame, names
    raise ValueError(f"the graph has a cycle through the frames {list(frames)}")
