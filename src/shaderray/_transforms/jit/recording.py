"""What a trace leaves: all that is needed to do again what the function did."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from shaderray._array.ndarray import Array
from shaderray._array.traced_numbers import HostCall
from shaderray._graph.node import Cell
from shaderray._graph.view import View
from shaderray._transforms.containers import Structure
from shaderray._transforms.jit.graph import TracedGraph
from shaderray._transforms.jit.threads import Seen

# The kinds of leaf in a result. Each comes with: a number among the arrays, a slot, the number of a leaf of the
# arguments, or the leaf itself.
ARRAY, NUMBER, ARGUMENT, CONSTANT = "array", "number", "argument", "constant"


class Output(NamedTuple):
    """An array to make. Arrays are numbered: first the arguments, then the outputs."""

    cell: int  # first come those of the sources, then new ones for the graph's results
    view: View
    mode: str
    base: int | None


@dataclass(frozen=True, eq=False)
class Recording:
    slots: list[Any]  # those that follow the parameters
    steps: list[HostCall]
    effects: list[HostCall]
    graph: TracedGraph
    hidden: list[Cell]  # what the function closes over; these follow the arguments among the sources
    merged: dict[int, tuple[Cell, int]]  # arguments that it closes over too and that are written, with their offsets
    movable: dict[int, int]  # arguments that may lie anywhere in their memory, with the byte at which they did
    outputs: list[Output | Array]  # an Array is one that it closes over
    leaves: list[tuple[str, Any]]
    structure: Structure
    changed: list[int]  # the lists and dicts among the arguments that get other items; these follow the result
    seen_by_helpers: list[Seen]
    is_reusable: bool  # False if another thread did a part of the work
