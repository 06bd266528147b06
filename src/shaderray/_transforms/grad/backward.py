"""Walks a tape from its last step to its first, and builds the graph of the cotangents."""

from collections.abc import Iterable
from dataclasses import dataclass

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.view import Shape, View, contiguous
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.unused_gradients import if_used, pulling_back
from shaderray._transforms.grad.adjoints import ADJOINTS
from shaderray._transforms.grad.derivatives import DERIVATIVES, KEEPING_ZEROS
from shaderray._transforms.grad.tape import TIE, Operand, Tape, TapeEntry
from shaderray._transforms.grad.transposition import (
    Spread,
    is_nested,
    laid_out,
    normalized,
    overwritten,
    summed,
    viewed,
)
from shaderray._transforms.grad.uses import after_poles, as_use, is_pole, use_of_input

_PADDED_TERMS = 4  # after so many, the cotangent of a small slice is added in place and costs only that slice


@dataclass(slots=True)
class _Sum:
    """The cotangent or the use of one node, so far."""

    value: Array
    terms: int = 1

    def add(self, term: Array, shape: Shape) -> None:
        self.value, self.terms = reshaped(self.value, shape) + reshaped(term, shape), self.terms + 1

    def takes_in_place(self, view: View) -> bool:
        return self.terms >= _PADDED_TERMS and _PADDED_TERMS * view.size <= self.value.size and is_nested(view)

    def add_in_place(self, spread: Spread) -> None:
        before = self.value.copy()
        self.value = overwritten(before, spread.view, viewed(before, spread.view) + spread.values)


class Cotangents:
    def __init__(self, tape: Tape, seeds: Iterable[tuple[Operand, Array]]) -> None:
        """Pull the cotangents of some results back to the arguments."""
        self._name = tape.name
        self._sums: dict[int, _Sum] = {}
        self._uses: dict[int, _Sum] = {}
        self._after_poles = after_poles(tape)
        followed = [(operand, cotangent) for operand, cotangent in seeds if operand.is_followed and cotangent.size]
        for operand, cotangent in followed:
            _add(self._sums, operand, cotangent)
        with pulling_back([(operand.value, cotangent) for operand, cotangent in followed]):
            for serial, step in reversed(tape.steps.items()):
                if step is not None and serial in self._sums:
                    self._pull(step, viewed(self._sums.pop(serial).value, step.result.view))

    def of(self, argument: Operand) -> Array | None:
        """Return the cotangent of an argument, or None if no result depends on it."""
        found = self._sums.get(argument.memory.serial)
        return None if found is None else viewed(found.value, argument.view)

    def _pull(self, step: TapeEntry, cotangent: Array) -> None:
        found = self._uses.pop(step.result.memory.serial, None)
        use = None if found is None else as_use(viewed(found.value, step.result.view) + as_use(cotangent))
        # The value of a write comes before the old memory, which can then be overwritten.
        for number, operand in reversed(list(enumerate(step.inputs))):
            if not operand.is_followed:
                continue
            if step.op in primitives.WRITES and not number:
                operand = operand._replace(view=step.result.view)
            _add(self._sums, operand, self._term(step, number, cotangent, use))
            if operand.memory.serial in self._after_poles:
                _add(self._uses, operand, use_of_input(step, number, cotangent, use))

    def _term(self, step: TapeEntry, number: int, cotangent: Array, use: Array | None) -> Array | None:
        if step.op == TIE:
            return self._by_own_rule(step, number, cotangent)
        if step.op in ADJOINTS:
            return ADJOINTS[step.op](cotangent, step, number)
        if step.draw:
            raise NotImplementedError(
                f"{self._name}: {step.draw} has no gradient with respect to a parameter that shapes its distribution, "
                "since it draws by rejection; use stop_gradient on that parameter"
            )
        if step.op not in DERIVATIVES:
            raise NotImplementedError(f"{self._name}: {getattr(step.attr, 'name', step.op)} has no gradient")
        if (rule := DERIVATIVES[step.op][number]) is None:
            return None
        term = rule(cotangent, *step.values)
        if is_pole(step, number):
            return if_used(cotangent if use is None else use, term)
        return term if step.op in KEEPING_ZEROS else if_used(cotangent, term)

    def _by_own_rule(self, step: TapeEntry, number: int, cotangent: Array) -> Array:
        (name, rules), shape = step.attr, step.inputs[number].view.shape
        if number == len(rules):
            return cotangent
        if rules[number] is None:
            raise NotImplementedError(f"{self._name}: {name} has no gradient with respect to its array {number}")
        return unbroadcast(rules[number](cotangent, step.result.value, *(x.value for x in step.inputs[:-1])), shape)


def _add(sums: dict[int, _Sum], operand: Operand, term: Array | None) -> None:
    memory, view = operand.memory, operand.view
    if term is None or not term.size:
        return
    term, found, is_plain = build.cast(term, view.dtype), sums.get(memory.serial), view.dtype == memory.dtype
    if view != contiguous(memory.dtype, memory.shape):
        spread = normalized(term, view)
        if found is not None and is_plain and found.takes_in_place(spread.view):
            found.add_in_place(spread)
            return
        term = laid_out(spread, memory.dtype, memory.size)
    if found is None:
        sums[memory.serial] = _Sum(term)
    else:
        found.add(term, memory.shape)


def unbroadcast(x: Array, shape: Shape) -> Array:
    """Return `x`, which broadcasts with `shape`, summed or stretched to it."""
    if x.shape == shape:
        return x
    x = build.stretch(x, build.broadcast_shapes([x.shape, shape], "grad"))
    padded = (1,) * (x.ndim - len(shape)) + shape
    return reshaped(summed(x, tuple(axis for axis, size in enumerate(padded) if size != x.shape[axis])), shape)
