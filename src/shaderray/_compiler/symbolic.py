"""Integers that write down what is done with them, so that one run of the planner can stand for many sizes.

A `Symbol` is a polynomial with an example value. Its unknowns, the atoms, are the inputs and the results of whatever
no polynomial can express, such as a quotient. Arithmetic gives new symbols. Whatever gives a plain answer (a
comparison, `bool`, `int`, an index) answers for the example, and adds a guard: a condition under which that holds.

The planner takes symbols for ints. Three habits keep its guards few: it calls `minimum` and `maximum` where a result is
only computed with, it compares no more than it must, and it hands no size to a cache that outlives the plan.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import gcd, inf, prod
from operator import and_, or_
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

Monomial: TypeAlias = tuple[int, ...]  # the numbers of its atoms, in order
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]  # in order, each with its factor
Value = TypeVar("Value")


class Atom(NamedTuple):
    formula: str  # in Python, with `{}` for each operand
    operands: tuple[Any, ...]
    least: float


@dataclass(slots=True)
class Guard:
    """The values that a polynomial may take."""

    least: float = -inf
    most: float = inf
    excluded: set[int] = field(default_factory=set)


class Trace:
    """The atoms and guards of one run, each in the order in which it came about."""

    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self.guards: dict[Terms, Guard] = {}
        self._known: dict[tuple[Any, ...], Symbol] = {}
        self._least: dict[Terms, float] = {}
        self._required: set[tuple[Terms, str, int]] = set()

    def input(self, formula: str, example: int, least: int) -> "Symbol":
        symbol = self.atom(formula, (), example, least)
        self.guards[symbol.terms] = Guard(least)
        return symbol

    def atom(self, formula: str, operands: tuple[Any, ...], example: int, least: float) -> "Symbol":
        name = (formula, *map(_form, operands))
        if name not in self._known:
            self._known[name] = Symbol(self, (((len(self.atoms),), 1),), 0, example)
            self.atoms.append(Atom(formula, operands, least))
        return self._known[name]

    def least(self, terms: Terms) -> float:
        """Return a lower bound that needs no guard."""
        if terms not in self._least:
            bounds = [(factor, *(self.atoms[atom].least for atom in monomial)) for monomial, factor in terms]
            self._least[terms] = sum(map(prod, bounds)) if min(map(min, bounds)) >= 0 else -inf
        return self._least[terms]

    def require(self, terms: Terms, relation: Literal[">=", "<=", "==", "!="], number: int) -> None:
        """Add a guard. Those on multiples of one polynomial become one."""
        if (terms, relation, number) in self._required:
            return
        self._required.add((terms, relation, number))
        scale = gcd(*[factor for _, factor in terms]) * (1 if terms[0][1] > 0 else -1)
        terms = tuple([(monomial, factor // scale) for monomial, factor in terms])
        below, above, sure = number // scale, -(-number // scale), self.least(terms)
        if relation == "!=":
            if sure <= below == above:
                self.guards.setdefault(terms, Guard()).excluded.add(below)
            return
        if relation != ("<=" if scale > 0 else ">=") and above > sure:
            guard = self.guards.setdefault(terms, Guard())
            guard.least = max(guard.least, above)
        if relation != (">=" if scale > 0 else "<="):
            guard = self.guards.setdefault(terms, Guard())
            guard.most = min(guard.most, below)


class Symbol:
    """`constant + terms`. There is at least one term: a result without any is a plain int."""

    __slots__ = ("constant", "example", "terms", "trace")

    def __init__(self, trace: Trace, terms: Terms, constant: int, example: int) -> None:
        self.trace, self.terms, self.constant, self.example = trace, terms, constant, example

    def _with(self, terms: Iterable[tuple[Monomial, int]], constant: int, example: int) -> Any:
        factors: dict[Monomial, int] = {}
        for monomial, factor in terms:
            factors[monomial] = factors.get(monomial, 0) + factor
        constant += factors.pop((), 0)
        kept = tuple(sorted([term for term in factors.items() if term[1]]))
        return Symbol(self.trace, kept, constant, example) if kept else constant

    def _all_terms(self) -> Terms:
        return (*self.terms, ((), self.constant)) if self.constant else self.terms

    def __add__(self, other: Any) -> Any:
        if type(other) is not Symbol:
            return Symbol(self.trace, self.terms, self.constant + other, self.example + other) if other else self
        return self._with(self.terms + other.terms, self.constant + other.constant, self.example + other.example)

    def __mul__(self, other: Any) -> Any:
        if type(other) is not Symbol:
            if other in (0, 1):
                return self if other else 0
            return Symbol(self.trace, _scaled(self.terms, other), self.constant * other, self.example * other)
        terms = [(tuple(sorted(a + b)), f * g) for a, f in self._all_terms() for b, g in other._all_terms()]
        return self._with(terms, 0, self.example * other.example)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: int) -> Any:
        return -self + other

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def _exact_quotient(self, divisor: Any) -> Any:
        """Return the quotient if `divisor` is one term, and a factor of each term. Otherwise return None."""
        (unknowns, scale), *others = divisor._all_terms() if type(divisor) is Symbol else [((), divisor)]
        terms = []
        for monomial, factor in self._all_terms():
            if others or factor % scale or any(monomial.count(atom) < unknowns.count(atom) for atom in unknowns):
                return None
            rest = list(monomial)
            for atom in unknowns:
                rest.remove(atom)
            terms.append((tuple(rest), factor // scale))
        return self._with(terms, 0, self.example // example_of(divisor))

    def __floordiv__(self, divisor: Any) -> Any:
        if (exact := self._exact_quotient(divisor)) is not None and divisor:
            return exact
        if self.terms[0][1] < 0 and divisor > 0:  # rounding up; a positive dividend has a lower bound
            return -_quotient(self.trace, divisor - 1 - self, divisor)
        return _quotient(self.trace, self, divisor)

    def __rfloordiv__(self, dividend: int) -> Any:
        return _quotient(self.trace, dividend, self)

    def __mod__(self, divisor: Any) -> Any:
        return 0 if divisor and self._exact_quotient(divisor) is not None else _remainder(self.trace, self, divisor)

    def __rmod__(self, dividend: int) -> Any:
        return _remainder(self.trace, dividend, self)

    def __divmod__(self, divisor: Any) -> tuple[Any, Any]:
        return self // divisor, self % divisor

    def __rdivmod__(self, dividend: int) -> tuple[Any, Any]:
        return dividend // self, dividend % self

    def __lshift__(self, places: Any) -> Any:
        return self * (1 << places)

    def __rlshift__(self, number: int) -> Any:
        return number * self.trace.atom("1 << {}", (self,), 1 << self.example, 1) if self >= 0 else NotImplemented

    def __rshift__(self, places: Any) -> Any:
        return self // (1 << places)

    def __rrshift__(self, number: int) -> Any:
        return number // (1 << self)

    def _bitwise(self, formula: str, operation: Callable[[int, int], int], other: Any, least: float) -> Any:
        return self.trace.atom(formula, (self, other), operation(self.example, example_of(other)), least)

    def __and__(self, other: Any) -> Any:
        return self._bitwise("{} & {}", and_, other, 0 if _least(other) >= 0 else -inf)

    def __or__(self, other: Any) -> Any:
        return self._bitwise("{} | {}", or_, other, -inf)

    def bit_length(self) -> Any:
        return self.trace.atom("{}.bit_length()", (self,), self.example.bit_length(), int(_least(self) > 0))

    def _against(self, other: Any) -> tuple[Terms, int]:
        """Return terms and a number that compare as this does with `other`."""
        if type(other) is not Symbol:
            return self.terms, other - self.constant
        terms, constant = ((), self.constant - other.constant) if self.terms == other.terms else _form(self - other)
        return terms, -constant

    def __ge__(self, other: Any) -> bool:
        (terms, number), holds = self._against(other), self.example >= example_of(other)
        if terms:
            self.trace.require(terms, ">=" if holds else "<=", number if holds else number - 1)
        return holds

    def __gt__(self, other: Any) -> bool:
        return bool(self >= other + 1)

    def __lt__(self, other: Any) -> bool:
        return not self >= other

    def __le__(self, other: Any) -> bool:
        return not self >= other + 1

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Symbol | int):
            return False
        (terms, number), holds = self._against(other), self.example == example_of(other)
        if terms:
            self.trace.require(terms, "==" if holds else "!=", number)
        return holds

    def __bool__(self) -> bool:
        return not self.__eq__(0)

    def __hash__(self) -> int:
        """All of a trace hash alike. So a dict compares them, and a key that it does not find is guarded too."""
        return hash(self.trace)

    def __index__(self) -> int:
        self.trace.require(self.terms, "==", self.example - self.constant)
        return self.example

    def __format__(self, specification: str) -> str:
        return format(int(self), specification)

    def __repr__(self) -> str:
        return f"Symbol({self.example})"


def _scaled(terms: Terms, scale: int) -> Terms:
    return tuple([(monomial, factor * scale) for monomial, factor in terms])


def _form(number: Any) -> tuple[Terms, int]:
    """Return what tells a number from any other without a guard."""
    return (number.terms, number.constant) if type(number) is Symbol else ((), number)


def _least(number: Any) -> float:
    least: float = number.trace.least(number.terms) + number.constant if type(number) is Symbol else number
    return least


def _is_below(number: Any, limit: Any) -> bool:
    """Tell whether `number` lies in `range(limit)` at every size."""
    return example_of(number) < example_of(limit) and _least(number) >= 0 and _least(limit - number) > 0


def _quotient(trace: Trace, dividend: Any, divisor: Any) -> Any:
    if divisor < 1:
        return int(dividend) // int(divisor)
    if _is_below(dividend, divisor):
        return 0
    least = _least(dividend)
    least = -inf if least < 0 else 0 if type(divisor) is Symbol else least // divisor
    return trace.atom("{} // {}", (dividend, divisor), example_of(dividend) // example_of(divisor), least)


def _remainder(trace: Trace, dividend: Any, divisor: Any) -> Any:
    if divisor < 1:
        return int(dividend) % int(divisor)
    if _is_below(dividend, divisor):
        return dividend
    return trace.atom("{} % {}", (dividend, divisor), example_of(dividend) % example_of(divisor), 0)


def example_of(number: Any) -> int:
    """Return the present value, with no guard: for a choice that is right either way."""
    example: int = number.example if type(number) is Symbol else number
    return example


def _extreme(choose: Callable[..., Any], formula: str, first: Any, second: Any) -> Any:
    if type(first) is not Symbol:
        if type(second) is not Symbol:
            return choose(first, second)
        first, second = second, first
    larger, smaller = (first, second) if first.example >= example_of(second) else (second, first)
    if _least(larger - smaller) >= 0:
        return larger if choose is max else smaller
    example, least = choose(first.example, example_of(second)), choose(_least(first), _least(second))
    return first.trace.atom(formula, (first, second), example, least)


def minimum(first: int, *others: int) -> int:
    """As `min`, which would guard which one is the smallest."""
    for other in others:
        first = _extreme(min, "{0} if {0} < {1} else {1}", first, other)
    return first


def maximum(first: int, *others: int) -> int:
    for other in others:
        first = _extreme(max, "{0} if {0} > {1} else {1}", first, other)
    return first


def pinned(value: Value) -> Value:
    """Return nested tuples with a plain int for each symbol, whose value is then guarded."""
    found: Any = value
    if type(found) is Symbol:
        found = int(found)
    elif isinstance(value, tuple) and has_symbols(value):
        found = tuple.__new__(type(value), map(pinned, value))
    plain: Value = found
    return plain


def has_symbols(values: tuple[Any, ...]) -> bool:
    parts = list(values)
    for part in parts:
        if isinstance(part, tuple):
            parts += part
        elif type(part) is Symbol:
            return True
    return False


@dataclass(frozen=True, eq=False)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def deferred(function: Callable[..., Value], *arguments: Any) -> Value:
    """Return `function(*arguments)`, or among symbols a `Call` to make later. That is fit only to be put in a plan."""
    result: Any = Call(function, arguments) if has_symbols(arguments) else function(*arguments)
    value: Value = result
    return value
