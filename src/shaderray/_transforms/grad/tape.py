"""Records the steps that lead from the differentiated arguments, with the values that their rules need."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from weakref import ref

from shaderray._array.ndarray import READ_ONLY, Array, new_array
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.node import Cell, Node
from shaderray._graph.tracing import Purpose, stack
from shaderray._graph.view import Shape, View, contiguous
from shaderray._graph.wording import calling_operation, is_ours
from shaderray._numpy.custom_gradients import Follower, Tie, marked
from shaderray._runtime.laziness import catch_up

TIE = "tie"  # the op of a step that has rules of its own; attr: its name, and the rules

_CONSTANT_IN_PIECES = frozenset({"floor", "ceil", "trunc", "rint", "floor_divide"})
_LINEAR = frozenset(
    {"add", "subtract", "negative", "positive", "conjugate", "real", "imag", primitives.COPY, primitives.CAST}
    | {primitives.COMPLEX, primitives.WHERE, primitives.GATHER, primitives.PAD, primitives.FFT, *primitives.WRITES}
    | {primitives.TALLY}
)

_WAY_OUT = "If no gradient is meant to pass that way, use stop_gradient first"


class Memory(NamedTuple):
    """Stands for a node without keeping it alive."""

    serial: int
    dtype: DType
    shape: Shape
    size: int


class Operand(NamedTuple):
    memory: Memory
    view: View
    cell: Cell | None  # keeps the value from being dropped or overwritten in place; None if no rule needs it
    is_followed: bool

    @property
    def value(self) -> Array:
        assert self.cell is not None
        return new_array(self.cell, self.view, READ_ONLY)


class TapeEntry(NamedTuple):
    op: str
    attr: Any
    result: Operand
    inputs: tuple[Operand, ...]
    draw: str = ""  # the user's call, for a step of a random draw

    @property
    def values(self) -> list[Array | None]:
        """The result and the inputs, as an elementwise rule takes them."""
        return [None if x.cell is None else x.value for x in (self.result, *self.inputs)]


def _is_same_numbers(one: DType, other: DType) -> bool:
    return one is other or real_dtype(one) == real_dtype(other)


def _warning_here(message: str) -> Callable[[], None]:
    """Return a function that warns of the user's line that is running now."""
    frame = sys._getframe()
    while frame.f_back is not None and is_ours(frame):
        frame = frame.f_back
    place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", "<string>")
    shown = frame.f_globals.setdefault("__warningregistry__", {})
    return partial(warnings.warn_explicit, message, RuntimeWarning, *place, shown)


class Tape(Follower):
    differentiates = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.steps: dict[int, TapeEntry | None] = {}  # by the serial of the result, oldest first; None for an argument
        self.read_by: str | None = None  # what last took a followed value to the host
        self._handed_over_by: str | None = None
        self._first_number: tuple[int, Callable[[], None]] | None = None  # the last step before it, and its warning
        self._markers: list[ref[Node]] = []
        self._astray: set[int] = set()  # serials of what depends on an argument by way of another thread

    def follows(self, node: Node) -> bool:
        return node.serial in self.steps or node.serial in self._astray

    def watch(self, x: Array) -> Array:
        """Return a copy of `x` to differentiate by. It is a node of its own, though `x` may be used elsewhere too."""
        dense = x.copy("K")
        argument = marked(dense, Tie(primitives.COPY, None, dense, (dense,))) if x.size else dense
        self.steps[argument._cell.node.serial] = None
        return argument

    def operand(self, node: Node, view: View, is_kept: bool = False) -> Operand:
        is_followed = node.serial in self.steps
        if is_followed and not _is_same_numbers(view.dtype, node.dtype):
            message = f"{self.name}: a view of {node.dtype} as {view.dtype} has no gradient. {_WAY_OUT}"
            raise self.refused(TypeError(message))
        memory = Memory(node.serial, node.dtype, node.shape, node.size)
        return Operand(memory, view, Cell(node) if is_kept or view.dtype.kind not in "fc" else None, is_followed)

    def see_elsewhere(self, node: Node, sources: list[Node]) -> None:
        if node.dtype.kind in "fc" and any(map(self.follows, sources)):
            self._astray.add(node.serial)

    def see(self, node: Node) -> None:
        if self._astray and node.op not in _CONSTANT_IN_PIECES:
            self.see_elsewhere(node, [source for source, _ in node.inputs if source.serial in self._astray])
        if not any(source.serial in self.steps for source, _ in node.inputs):
            return
        is_named = node.op in (primitives.SCAN, primitives.SCATTER_REDUCE)
        op = node.attr.op if node.op == primitives.REDUCE else node.attr if is_named else node.op
        inputs = tuple([self.operand(source, view, op not in _LINEAR) for source, view in node.inputs])
        if node.dtype.kind in "fc" and op not in _CONSTANT_IN_PIECES:
            result = self.operand(node, contiguous(node.dtype, node.shape), op not in _LINEAR)
            draw = calling_operation() if node.op.startswith("random_") else ""
            self.steps[node.serial] = TapeEntry(node.op, node.attr, result, inputs, draw)

    def see_marker(self, node: Node, tie: Tie | None) -> None:
        self._markers.append(ref(node))
        self.steps.pop(node.serial, None)
        if tie is None:
            self._astray.discard(node.serial)
            return
        self.see_elsewhere(node, [x._cell.node for x in tie.arrays if x._cell.node.serial in self._astray])
        # A function may have closed over a followed array. Then its own steps lead there.
        arrays = tie.arrays if tie.rules is None else (*tie.arrays, tie.result)
        if any(self.follows(x._cell.node) for x in arrays):
            inputs = tuple([self.operand(x._cell.node, x._view, tie.name != primitives.COPY) for x in arrays])
            op, attr = (tie.name, None) if tie.rules is None else (TIE, (tie.name, tie.rules))
            self.steps[node.serial] = TapeEntry(op, attr, self.operand(node, tie.result._view, True), inputs)

    def see_read(self, node: Node, operation: str, purpose: Purpose) -> None:
        self.see_read_elsewhere(node, operation, purpose)
        if all(isinstance(trace, Tape) for trace in stack()):
            catch_up([node])

    def see_read_elsewhere(self, node: Node, operation: str, purpose: Purpose) -> None:
        if self.follows(node):
            self.read_by = operation
            if Purpose.NUMBERS in purpose and self._first_number is None:
                message = (
                    f"{self.name}: {operation} took a differentiated value to the host, and the gradient treats "
                    f"whatever is computed from it there as a constant. {_WAY_OUT}"
                )
                self._first_number = max(self.steps), _warning_here(message)
            if Purpose.HANDING_OVER in purpose:
                self._handed_over_by = operation
            elif Purpose.COMPUTING in purpose:
                message = f"{self.name}: {operation} takes values to the host, and has no gradient. {_WAY_OUT}"
                raise self.refused(TypeError(message))

    def see_upload(self, dtype: DType) -> None:
        if self._handed_over_by is not None and dtype.kind in "fc":
            self.refuse_round_trip(self._handed_over_by)

    def check_results(self, results: list[Node]) -> None:
        """Raise if the gradient of `results` would be wrong, and warn if they may rest on a followed host number."""
        if self.refusal is not None:  # the function caught it
            raise self.refusal
        if any(node.serial in self._astray for node in results):
            raise TypeError(
                f"{self.name}: the result depends on work that another thread did with a differentiated array, where "
                f"no gradient can follow it. Do that in the function's own thread. {_WAY_OUT}"
            )
        if self._first_number is not None:
            last, warn = self._first_number
            if not all(self.follows(node) and node.serial <= last for node in results):
                warn()

    def refuse_round_trip(self, operation: str) -> None:
        message = (
            f"{self.name}: {operation} took a differentiated array to the host, where no gradient can follow it, "
            f"and then numbers came from there. {_WAY_OUT}"
        )
        raise self.refused(TypeError(message))

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        markers, self._markers = self._markers, []
        if not any(isinstance(trace, Tape) for trace in stack()):
            for marker in filter(None, (entry() for entry in markers)):
                _bypass(marker)


def _bypass(marker: Node) -> None:
    """Let whatever reads a marker read its source, so that it costs neither a launch nor memory."""
    if not marker.inputs or (source := marker.inputs[0][0]).op == primitives.SCALAR:
        return
    for reader in marker.live_readers():
        if not isinstance(reader, Node):
            reader.point_at(source)
        else:
            reader.inputs = tuple([(source if node is marker else node, view) for node, view in reader.inputs])
    source.readers += marker.readers
