"""Runs each call on the device or in NumPy, whichever is cheaper, counting the moves that it needs."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np

from shaderray._accel import costs, device, lines
from shaderray._accel.adoption import adopt, adopt_result
from shaderray._accel.array import AcceleratedArray, wrap
from shaderray._accel.catalog import Kind, Routine
from shaderray._accel.memory import Memory, downloaded, lock
from shaderray._accel.operands import Operands, each_result, swapped
from shaderray._array.dtype_views import reinterpret
from shaderray._array.ndarray import READ_ONLY, SCALAR, WRITEABLE, Array, new_array
from shaderray._devices import registry
from shaderray._graph.dtypes import FLOAT64
from shaderray._graph.node import Cell
from shaderray._runtime.backend import Device
from shaderray._runtime.transfers import require_passed

_QUIET = frozenset({"ignore", "warn"})
_NUMBERS = frozenset({int, float, complex, np.float32, np.float64, np.int64})


def run(routine: Routine, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if routine.kind is Kind.ELEMENTWISE and not keywords and (found := _go_on(routine, args)) is not None:
        return found
    call = _Call(routine, args, keywords)
    if routine.kind is Kind.LAYOUT:
        return call.on_layouts()
    with lock:
        target = device.chosen()
        reason = call.obstacle(target)
        if target is not None and not reason:
            try:
                reason = call.loss(target)
                if not reason:
                    return call.on_device(target)
            except MemoryError:
                device.ran_out(target)
                reason = "the device's memory ran out"
            except Exception as error:  # NumPy will do the work, or else raise its own error
                reason = f"{type(error).__name__}: {error}"
        args, keywords = call.for_host(reason)
    result = call.line.call(routine.host, args, keywords)
    with lock:
        return each_result(result, call.from_host, np.ndarray)


def _go_on(routine: Routine, args: Sequence[Any]) -> AcceleratedArray | None:
    """Serve the commonest call in less than half the time: one that gains, on arrays that are on the device already."""
    line, target = lines.current(), device.chosen()
    is_usual = line.on_device and len(args) <= routine.outputs[0][0] and device.is_unlimited() and _is_quiet()
    if not is_usual or target is None or routine.device is None:
        return None
    with lock:
        given, arrays, debt = [], [], line.debts[routine.name]
        for x in args:
            if type(x) is AcceleratedArray and (cell := x._memory.cell) is not None:
                arrays.append(x)
                given.append(_as_ours(x, cell))
            elif type(x) in _NUMBERS:
                given.append(x)
            else:
                return None
        try:
            work = routine.estimate([x._view[1] for x in arrays], args)
            gain = costs.gain(work, arrays[0]._view[0], target._backend.target.float64) - debt.nanoseconds
            result = routine.device(*given) if gain > 0 and work.elements >= costs.LARGE else None
        except Exception:  # the general path meets it again
            return None
        if type(result) is not Array or result._base is not None or result is given[0] or result._cell.node.checks:
            return None
        for x in arrays:
            x._memory.lean_by(gain)
        line.on_device += 1
        return _new(result, debt)


def _new(x: Array, debt: lines.Debt) -> AcceleratedArray:
    memory = Memory(None, x._cell, x._cell.node.dtype, x._cell.node.nbytes)
    memory.debt = debt
    return wrap(memory, x._view, x._mode == WRITEABLE, None)


def _is_quiet() -> bool:
    """Tell whether NumPy's settings let floating-point errors pass. The device reports none."""
    return _QUIET.issuperset(np.geterr().values())


class _Call:
    __slots__ = ("args", "given", "keywords", "leaning", "line", "operands", "routine", "written")

    def __init__(self, routine: Routine, args: Sequence[Any], keywords: dict[str, Any]) -> None:
        self.routine, self.args, self.keywords = routine, args, keywords
        self.line = lines.current()
        self.operands = Operands(args, keywords)
        self.written = routine.written(args, keywords)
        self.given: dict[int, tuple[Any, Any]] = {}  # what the function was given, by its id, and for what
        self.leaning = 0.0  # of the operands, which results on the host take over

    def obstacle(self, target: Device | None) -> str:
        """Return why the device cannot do this, if it cannot."""
        if target is None:
            return "there is no device"
        if self.line.is_library:
            return "a library has the array"
        if self.routine.device is None:
            return "only NumPy does this"
        for x in self.written:
            if type(x) is not AcceleratedArray or x._memory.is_pinned():
                return "it writes to memory that a NumPy array points into"
        return self.operands.obstacle

    def loss(self, target: Device) -> str:
        """Return why the device would be slower, if it would. Each memory remembers what was at stake."""
        operands, line = self.operands, self.line
        if self.routine.kind is Kind.VIEWING:
            return "" if len(operands.shapes) == 1 and operands.memories[0].cell else "the array is on the host"
        work, dtype = self.routine.estimate(operands.shapes, self.args), operands.dtype or FLOAT64
        gain = costs.gain(work, dtype, target._backend.target.float64) - line.debts[self.routine.name].nanoseconds
        reason = "too little work to pay for moving the arrays" if gain > 0 else "NumPy is faster at this size"
        pinned = [memory for memory in operands.memories if gain > 0 and not memory.cell and memory.is_pinned()]
        free = [memory for memory in operands.memories if memory not in pinned]
        copied = sum([x.nbytes for x in pinned] + [x.nbytes for x in operands.hosts])  # anew for each call
        if copied and 0 < gain <= costs.transfer(copied):
            reason = "an operand is NumPy's own array, or one points into it"
        gain -= costs.transfer(copied)
        balance, needed = gain, work.elements * dtype.itemsize
        for memory in free:
            if memory.host is None:
                balance += memory.lean
            elif memory.cell is None and not memory.is_blank:
                balance += memory.lean - memory.price if gain > 0 else -inf  # a loss never pays for an upload
                needed += memory.nbytes
        for memory in free:
            memory.lean_by(gain / len(free))
            self.leaning = max(self.leaning, memory.lean / memory.price)
        if not line.on_device and all(memory.cell is None for memory in free):
            line.forgone += max(gain, 0)
            if balance > 0 and line.forgone < costs.FIRST_USE:
                return "too little work so far to pay for a shader"
        if balance <= 0:
            return reason
        if not _is_quiet():
            return "errstate asks for floating-point errors"
        return "" if device.has_room(target, needed) else "the device's memory ran out"

    def on_device(self, target: Device) -> Any:
        cells = {memory: memory.on_device(target) for memory in self.operands.memories}
        args, keywords = self._swapped(lambda x: _as_ours(x, cells[x._memory]))
        assert self.routine.device is not None
        with registry.using(target):
            result = self.routine.device(*args, **keywords)
        for x in self.written:
            require_passed(cells[x._memory].node.checks)
            x._memory.written_on_device()
        owners = {cells[x._memory]: x for x in self.operands.ours}
        result = each_result(result, lambda x: self._from_device(x, owners), Array)
        self.line.on_device += self.routine.kind is not Kind.VIEWING
        self.line.uploaded += sum([x.nbytes for x in self.operands.hosts])
        return _as_numpys(result)

    def _swapped(self, twin_of: Callable[[AcceleratedArray], Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        def give(x: AcceleratedArray) -> Any:
            twin = twin_of(x)
            self.given[id(twin)] = twin, x
            return twin

        args = [give(x) if type(x) is AcceleratedArray else swapped(x, give) for x in self.args]
        return args, self.keywords and swapped(self.keywords, give)

    def _from_device(self, x: Array, owners: dict[Cell, AcceleratedArray]) -> Any:
        if id(x) in self.given:
            return self.given[id(x)][1]
        cell, view = x._cell, x._view
        if x._mode == SCALAR:
            return downloaded(cell, view)[()]
        if cell in owners and view.size:
            return owners[cell]._viewed(view, x._mode == WRITEABLE)
        is_lazy = self.routine.kind is Kind.ELEMENTWISE or self.keywords.get("keepdims") is True
        if view.size < costs.LARGE and not (is_lazy and view.size > 1):
            return downloaded(cell, view)
        require_passed(cell.node.checks)
        owners[cell] = _new(x, self.line.debts[self.routine.name])
        if view.size < costs.LARGE:  # or the losses of a chain of small results would never add up
            memory = owners[cell]._memory
            memory.lean = min([memory.lean, *(y.lean for y in self.operands.memories if y.host is None)])
        return owners[cell]

    def for_host(self, reason: str) -> tuple[Sequence[Any], dict[str, Any]]:
        """Return the arguments with NumPy's arrays for ours."""
        kind = self.routine.kind
        is_exposed = kind in (Kind.UNKNOWN, Kind.VIEWING) or self.operands.obstacle
        lent = (
            self.operands.memories if is_exposed else [x._memory for x in self.written if type(x) is AcceleratedArray]
        )
        if kind is not Kind.VIEWING:
            line = lines.responsible() if self.line.is_library else self.line
            line.on_host += 1
            line.reasons[f"{self.routine.name}: {reason}"] += 1
        for memory in lent if kind is Kind.UNKNOWN else ():
            memory.lean = 0.0
        for x in self.operands.hosts:
            self.given[id(x)] = x, x
        return self._swapped(lambda x: x._lent() if x._memory in lent else x._read())

    def from_host(self, x: Any) -> Any:
        if id(x) in self.given:
            return self.given[id(x)][1]
        return adopt_result(x, self.operands.ours, self.leaning, not self.line.is_library)

    def on_layouts(self) -> Any:
        result = self.line.call(self.routine.host, *self._swapped(AcceleratedArray._layout))
        return adopt(result, is_blank=True) if type(result) is np.ndarray and not self.line.is_library else result


def _as_ours(x: AcceleratedArray, cell: Cell) -> Array:
    array = new_array(cell, x._view, WRITEABLE if x._writeable else READ_ONLY)
    return array if x._view.dtype is cell.node.dtype else reinterpret(array, x._view)


def _as_numpys(result: Any) -> Any:
    """Return a named tuple of ours as NumPy's of that name."""
    if isinstance(result, tuple) and type(result) is not tuple:
        for module in (np.linalg._linalg, np.lib._arraysetops_impl):
            if model := getattr(module, type(result).__name__, None):
                return model(*result)
    return result
