"""Walks a tape from its last step to its first, and builds the graph of the cotangents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.view import Shape, View, contiguous
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.unused_gradients import if_used, selecting
from shaderray._transforms.grad.adjoints import ADJOINTS
from shaderray._transforms.grad.derivatives import DERIVATIVES, KEEPING_ZEROS
from shaderray._transforms.grad.tape import TIE, Operand, Tape, TapeEntry
from shaderray._transforms.grad.transposition import (
    Spread,
    is_nested,
    is_rearrangement,
    laid_out,
    normalized,
    overwritten,
    summed,
    viewed,
)

_PADDED_TERMS = 4  # after so many, the cotangent of a small slice is added in place and costs only that slice
_CHOICES = frozenset({"maximum", "minimum", "fmax", "fmin"})


@dataclass(slots=True)
class _Sum:
    """The cotangent of one node, so far."""

    value: Array
    is_selected: bool  # each term came through a selection, which may have left whole rows unused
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
        for operand, cotangent in seeds:
            if operand.is_followed and cotangent.size:
                self._add(operand, cotangent, cotangent.size > 1)  # it may pick a row of the Jacobian
        for serial, step in reversed(tape.steps.items()):
            if step is not None and serial in self._sums:
                found = self._sums.pop(serial)
                with selecting(found.is_selected):
                    for operand, term in self._terms(step, viewed(found.value, step.result.view)):
                        self._add(operand, term, found.is_selected or _selects(step))

    def of(self, argument: Operand) -> Array | None:
        """Return the cotangent of an argument, or None if no result depends on it."""
        found = self._sums.get(argument.memory.serial)
        return None if found is None else viewed(found.value, argument.view)

    def _terms(self, step: TapeEntry, cotangent: Array) -> Iterator[tuple[Operand, Array]]:
        # The value of a write comes before the old memory, which can then be overwritten.
        for number, operand in reversed(list(enumerate(step.inputs))):
            if not operand.is_followed:
                continue
            if step.op == TIE:
                yield operand, self._by_own_rule(step, number, cotangent)
            elif step.op in ADJOINTS:
                if step.op in primitives.WRITES and not number:
                    operand = operand._replace(view=step.result.view)
                yield operand, ADJOINTS[step.op](cotangent, step, number)
            elif step.op not in DERIVATIVES:
                raise NotImplementedError(f"{self._name}: {getattr(step.attr, 'name', step.op)} has no gradient")
            elif (rule := DERIVATIVES[step.op][number]) is not None:
                term = rule(cotangent, *(x.cell and x.value for x in (step.result, *step.inputs)))
                yield operand, term if step.op in KEEPING_ZEROS else if_used(cotangent, term)

    def _by_own_rule(self, step: TapeEntry, number: int, cotangent: Array) -> Array:
        (name, rules), shape = step.attr, step.inputs[number].view.shape
        if number == len(rules):
            return cotangent
        if rules[number] is None:
            raise NotImplementedError(f"{self._name}: {name} has no gradient with respect to its array {number}")
        return unbroadcast(rules[number](cotangent, step.result.value, *(x.value for x in step.inputs[:-1])), shape)

    def _add(self, operand: Operand, term: Array, is_selected: bool) -> None:
        memory, view = operand.memory, operand.view
        if not term.size:
            return
        term, found, is_plain = build.cast(term, view.dtype), self._sums.get(memory.serial), view.dtype == memory.dtype
        if view != contiguous(memory.dtype, memory.shape):
            spread = normalized(term, view)
            if found is not None and is_plain and found.takes_in_place(spread.view):
                found.add_in_place(spread)
                return
            term = laid_out(spread, memory.dtype, memory.size)
            is_selected = is_selected or not is_rearrangement(spread.view, memory.size)
        if found is None:
            self._sums[memory.serial] = _Sum(term, is_selected)
        else:
            found.add(term, memory.shape)
            found.is_selected &= is_selected


def _selects(step: TapeEntry) -> bool:
    """Tell whether a step may leave parts of its inputs out of its result. A rectifier does not count."""
    if step.op in _CHOICES:
        return all(x.memory.size > 1 for x in step.inputs) or step.op in ("fmax", "fmin")
    if step.op in (primitives.REDUCE, primitives.SCAN, primitives.SCATTER_REDUCE):
        return getattr(step.attr, "op", step.attr) in _CHOICES
    if step.op == primitives.PAD:
        return step.inputs[0].is_followed
    return step.op in (primitives.WHERE, primitives.IF_USED, primitives.TIMES, primitives.GATHER, *primitives.WRITES)


def unbroadcast(x: Array, shape: Shape) -> Array:
    """Return `x`, which broadcasts with `shape`, summed or stretched to it."""
    if x.shape == shape:
        return x
    x = build.stretch(x, build.broadcast_shapes([x.shape, shape], "grad"))
    padded = (1,) * (x.ndim - len(shape)) + shape
    return reshaped(summed(x, tuple(axis for axis, size in enumerate(padded) if size != x.shape[axis])), shape)
