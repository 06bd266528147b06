"""Host numbers that differ from call to call of a traced function.

What the host computes from them is written down, and done again for each call. So they keep Python's and NumPy's
own arithmetic, and a Python number stays weakly typed until it meets an array.
"""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from shaderray._array.disguise import Disguised
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Node
from shaderray._graph.primitives import SCALAR
from shaderray._graph.tracing import Trace, running, stack
from shaderray._graph.wording import calling_operation
from shaderray._runtime.backend import Device

if TYPE_CHECKING:
    pass


class HostCall(NamedTuple):
    function: Callable[..., Any]
    operands: tuple[int, ...]  # slots
    slot: int  # of the result
    kind: type  # of the result; with another, as from `(-8.0) ** 0.5`, the trace does not hold


def _expect(outcome: bool, value: Any) -> bool | None:
    return None if bool(value) is outcome else False


def _expect_error(message: str, function: Callable[..., Any], *operands: Any) -> bool | None:
    try:
        function(*operands)
    except Exception as error:
        return None if repr(error) == message else False
    return False


def _in_error_state(state: dict[str, Any], function: Callable[..., Any], *operands: Any) -> Any:
    with np.errstate(**state):
        return function(*operands)


class HostTrace(Trace):
    """Writes down the host's part of a function, as steps over a list of slots. The parameters come first."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.slots: list[Any] = []  # the constants, and None for the rest
        self.steps: list[HostCall] = []
        self.effects: list[HostCall] = []  # these change state, so they run last, once the trace is known to hold
        self.streams: dict[object, TracedNumber] = {}  # random streams that are others in each call
        self._recorded: dict[tuple[Any, ...], TracedNumber] = {}  # an unrolled loop repeats its `dt / 2`
        self._error_state, self._filters = np.geterr(), list(warnings.filters)

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        # Each number knows its trace. A cycle through these would keep the arguments of the call alive.
        self.streams.clear()
        self._recorded.clear()

    def _slot_of(self, operand: Any) -> int:
        if isinstance(operand, TracedNumber):
            operand._require_running()
            return operand._slot
        self.slots.append(operand)
        return len(self.slots) - 1

    def parameter(self, example: Any, is_late: bool = False) -> TracedNumber:
        kind = WeakNumber if type(example) in (int, float, complex) else TracedNumber
        return kind(self, self._slot_of(None), example, is_late)

    def record(self, function: Callable[..., Any], *operands: Any) -> Any:
        """Return `function(*operands)`, which is a number."""
        state: Any = np.geterr()
        key = (function, *state.values(), *map(_identity, operands))
        if key in self._recorded:
            return self._recorded[key]
        slots = tuple(map(self._slot_of, operands))
        plain = function
        # No replay enters the function's own `with errstate` or `with catch_warnings`.
        if any(entry[0] == "error" and entry not in self._filters for entry in warnings.filters):
            state = {kind: "raise" if action == "warn" else action for kind, action in state.items()}
        if state != self._error_state:
            function = partial(_in_error_state, state, function)
        try:
            example = plain(*map(example_of, operands))
        except Exception as error:
            self._see_failure(error, function, slots)
            raise
        if not isinstance(example, int | float | complex | np.generic | np.ndarray) or np.ndim(example):
            message = (
                f"{self.name}: this makes no single number of a traced "
                "number. Use shaderray's function, or make the argument static with static_argnums"
            )
            raise self.refused(TypeError(message))
        is_late = any(isinstance(x, TracedNumber) and x._is_late for x in operands)
        result = self._recorded[key] = self.parameter(example, is_late)
        (self.effects if is_late else self.steps).append(HostCall(function, slots, result._slot, type(example)))
        return result

    def check(self, function: Callable[..., Any], *operands: Any) -> None:
        """As `record`, for a function that is called only because it may raise."""
        HostTrace.record(self, function, *operands)

    def _see_failure(self, error: Exception, function: Callable[..., Any], operands: tuple[int, ...]) -> None:
        """The function may catch `error`. The trace then holds only for calls in which this step fails alike."""
        self.steps.append(
            HostCall(partial(_expect_error, repr(error), function), operands, self._slot_of(None), type(None))
        )

    def effect(self, example: Any, function: Callable[..., Any], *operands: Any) -> TracedNumber:
        """Return the result of a function that changes state. It is not called now; the result is like `example`."""
        slots, result = tuple(map(self._slot_of, operands)), self.parameter(example, is_late=True)
        self.effects.append(HostCall(function, slots, result._slot, type(example)))
        return result

    def decide(self, condition: TracedNumber) -> bool:
        """Return the truth of `condition`. The trace then holds only for calls in which it is the same."""
        if condition._is_late:
            condition._refuse()
        outcome, operands = bool(condition._example), (self._slot_of(condition),)
        self.steps.append(HostCall(partial(_expect, outcome), operands, self._slot_of(None), type(None)))
        return outcome

    def node_of(self, number: TracedNumber, dtype: DType, device: Device) -> Node:
        """Return a node of no dimension that holds `number`."""
        return Node(SCALAR, dtype, (), device, (), self.record(np.array, number, dtype))


def host_trace() -> HostTrace | None:
    return next((trace for trace in stack() if isinstance(trace, HostTrace)), None)


def on_host(function: Callable[..., Any], *operands: Any) -> Any:
    """Return `function(*operands)`, for a function that cannot itself tell that a number is traced."""
    traced = next((x for x in operands if isinstance(x, TracedNumber)), None)
    return function(*operands) if traced is None else traced._trace.record(function, *operands)


def decide(condition: Any) -> bool:
    """Return the truth of a condition or an option that may be traced. The trace then holds only while it is the same.

    This is for choosing among a few formulas, as `power` does for 2. `bool` refuses, since a loop would never settle.
    """
    if running and isinstance(condition, TracedNumber):
        return condition._trace.decide(condition)
    return bool(condition)


def is_among(value: Any, *options: Any) -> bool:
    """Return `value in options`, for a value that may be traced."""
    if not isinstance(value, TracedNumber):
        return value in options
    return any(decide(value == option) for option in options)


def type_of(value: Any) -> type:
    """Return the type of `value`, or of the number that it stands for."""
    kind = type(value)
    return type(value._example) if kind is WeakNumber or kind is TracedNumber else kind


def call_method(name: str, value: Any, /, *args: Any, **keywords: Any) -> Any:
    return getattr(value, name)(*args, **keywords)


def example_of(value: Any) -> Any:
    return value._example if isinstance(value, TracedNumber) else value


def _identity(operand: Any) -> Any:
    """Return a key that is equal only for operands that are the same."""
    if isinstance(operand, TracedNumber):
        operand._require_running()
        return operand._slot
    return (
        (type(operand), repr(operand)) if type(operand) in (int, float) or isinstance(operand, np.dtype) else object()
    )


def is_number(value: Any) -> bool:
    value = example_of(value)
    return isinstance(value, int | float | complex | np.generic) or (isinstance(value, np.ndarray) and not value.ndim)


def _binary(function: Callable[[Any, Any], Any]) -> tuple[Callable[[TracedNumber, Any], Any], ...]:
    return (
        lambda self, other: self._trace.record(function, self, other) if is_number(other) else NotImplemented,
        lambda self, other: self._trace.record(function, other, self) if is_number(other) else NotImplemented,
    )


def _recorded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: self._trace.record(function, self, *others)


class TracedNumber(Disguised):
    """Stands for one of NumPy's scalars, or for a bool."""

    __slots__ = ("_is_late", "_slot", "_trace")

    def __init__(self, trace: HostTrace, slot: int, example: Any, is_late: bool) -> None:
        self._trace, self._slot, self._example, self._is_late = trace, slot, example, is_late

    def _require_running(self) -> None:
        if self._trace not in stack():
            raise RuntimeError(
                f"{self._trace.name}: this number was made while a function was traced, and has no value outside of "
                "that, or in another thread. Return it, rather than keep it in a list, an attribute or a global name"
            )

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self._require_running()
        message = (
            f"{self._trace.name}: {calling_operation()} needs the value of a traced "
            f"{type(self._example).__name__}, which differs from call to call. Name that argument in static_argnums, "
            "to trace again for each value. Arithmetic and NumPy's functions (numpy.sqrt, not math.sqrt) need no value"
        )
        raise self._trace.refused(TypeError(message))

    def __bool__(self) -> bool:
        self._refuse()

    def __index__(self) -> int:
        self._refuse()

    def __int__(self) -> int:
        self._refuse()

    def __float__(self) -> float:
        self._refuse()

    def __complex__(self) -> complex:
        self._refuse()

    def __hash__(self) -> int:
        self._refuse()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        self._refuse()

    def __str__(self) -> str:
        self._refuse()

    def __format__(self, spec: str) -> str:
        self._refuse()

    def __repr__(self) -> str:
        return f"<traced {type(self._example).__name__}>"

    def __copy__(self) -> TracedNumber:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> TracedNumber:
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._example, name)
        if name in ("dtype", "itemsize", "nbytes", "ndim", "shape", "size"):
            return found
        self._require_running()
        if not callable(found):
            return self._trace.record(operator.attrgetter(name), self)
        return lambda *args, **keywords: self._trace.record(partial(call_method, name, **keywords), self, *args)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    __add__, __radd__ = _binary(operator.add)
    __sub__, __rsub__ = _binary(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul)
    __truediv__, __rtruediv__ = _binary(operator.truediv)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv)
    __mod__, __rmod__ = _binary(operator.mod)
    __pow__, __rpow__ = _binary(operator.pow)
    __and__, __rand__ = _binary(operator.and_)
    __or__, __ror__ = _binary(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor)
    __lshift__, __rlshift__ = _binary(operator.lshift)
    __rshift__, __rrshift__ = _binary(operator.rshift)
    __lt__, __gt__ = _binary(operator.lt)
    __le__, __ge__ = _binary(operator.le)
    __eq__, __ne__ = _binary(operator.eq)[0], _binary(operator.ne)[0]
    __neg__, __pos__, __invert__ = _recorded(operator.neg), _recorded(operator.pos), _recorded(operator.invert)
    __abs__, __round__ = _recorded(abs), _recorded(round)


class WeakNumber(TracedNumber):
    """Stands for a Python int, float or complex, which takes the dtype of the arrays beside it."""

    __slots__ = ()
