"""Positions as whole-number combinations of a kernel's variables, which is how views compose."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Linear(NamedTuple):
    """`constant + sum(factor * variable)`. Variable `~n`, being negative, is the plan's argument n."""

    constant: int = 0
    terms: tuple[tuple[int, int], ...] = ()

    def __hash__(self) -> int:
        """Leave out the numbers: one that is a symbol would not hash as the int that it equals."""
        return hash(tuple([variable for variable, _ in self.terms]))

    def split(self, divisor: int, extents: Mapping[int, int]) -> "tuple[Linear, Linear] | None":
        """Return the quotient and the remainder, if both are linear over the variables' whole ranges."""
        upper, lower = [], []
        for variable, factor in self.terms:
            whole = abs(factor) // divisor * (1 if factor > 0 else -1)
            upper.append((variable, whole))
            lower.append((variable, factor - whole * divisor))
        moves = [factor * (extents[variable] - 1) for variable, factor in lower]
        lowest = sum(move for move in moves if move < 0)
        carried, start = divmod(self.constant + lowest, divisor)
        if start + sum(map(abs, moves)) >= divisor:
            return None
        return _tidy(carried, upper), _tidy(start - lowest, lower)


def variable(number: int) -> Linear:
    return Linear(0, ((number, 1),))


def combine(constant: int, parts: Iterable[tuple[Linear, int]]) -> Linear:
    """Return `constant + sum(part * factor)`."""
    factors: dict[int, int] = {}
    for part, scale in parts:
        constant += part.constant * scale
        for number, factor in part.terms:
            factors[number] = factors.get(number, 0) + factor * scale
    return _tidy(constant, sorted(factors.items()))


def _tidy(constant: int, terms: Iterable[tuple[int, int]]) -> Linear:
    return Linear(constant, tuple(term for term in terms if term[1]))
