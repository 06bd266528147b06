"""A template: the plans of one structure for a whole class of sizes, as a generated Python function.

The planner runs once on a snapshot whose sizes are symbols. The function takes another snapshot, checks the guards of
that run, and builds the plan that the planner would have made for it.
"""

from collections.abc import Callable
from dataclasses import fields
from math import inf
from typing import Any, TypeAlias

from shaderray._compiler.plan import Plan
from shaderray._compiler.planner import make_plan
from shaderray._compiler.snapshot import Key, as_graph
from shaderray._compiler.symbolic import Call, Guard, Symbol, Terms, Trace
from shaderray._graph.primitives import PAD, WRITES
from shaderray._shader.target import Target

Template: TypeAlias = Callable[[Key], Plan | None]  # None for a snapshot outside its class
_Replace: TypeAlias = Callable[[int, str], Any]  # is given a number, and the Python that finds it in `key`

_LONG_SUM = 16  # terms; Python's compiler recurses on each `+`


def structure_of(key: Key) -> Key:
    """Return a snapshot without the numbers in which those of one template may differ."""
    return _with_numbers(key, lambda number, _: None, lambda number, _: None)


def make_template(key: Key, target: Target) -> Template:
    trace, sizes = Trace(), dict[int, Symbol]()

    def size(number: int, path: str) -> Any:
        # Numbers that are equal are taken to stay so, which settles most comparisons with no guard.
        if abs(number) not in sizes:
            sizes[abs(number)] = trace.input(path if number > 0 else f"-{path}", abs(number), 2)
        return sizes[number] if number > 0 else -sizes[-number]

    general = _with_numbers(key, size, lambda number, path: trace.input(path, number, 0))
    return _Writer(trace).function(general, make_plan(as_graph(general), target))


def _with_numbers(key: Key, size: _Replace, remainder: _Replace) -> Key:
    """Replace the sizes, strides and offsets other than -1, 0 and 1, and all that alignment leaves of an offset."""

    def one(number: int, path: str) -> Any:
        return number if -1 <= number <= 1 else size(number, path)

    def each(numbers: tuple[int, ...], path: str) -> tuple[Any, ...]:
        return tuple([one(number, f"{path}[{axis}]") for axis, number in enumerate(numbers)])

    records = []
    for position, (op, dtype, shape, edges, attr, *flags) in enumerate(key):
        shape, general = each(shape, f"key[{position}][2]"), []
        for number, (source, (kind, sizes, strides, offset), argument) in enumerate(edges):
            path = f"key[{position}][3][{number}][1]"
            offset = (one if argument is None else remainder)(offset, f"{path}[3]")
            general.append((source, (kind, each(sizes, f"{path}[1]"), each(strides, f"{path}[2]"), offset), argument))
        if op == PAD:
            attr = each(attr, f"key[{position}][4]")
        elif op in WRITES:
            attr = tuple(
                [(name, remainder(rest, f"key[{position}][4][{k}][1]")) for k, (name, rest) in enumerate(attr)]
            )
        records.append((op, dtype, shape, tuple(general), attr, *flags))
    return tuple(records)


class _Writer:
    """Writes a template. A value gets a line when it is first needed, so a guard that fails wastes little."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._lines: list[str] = []
        self._locals: dict[str, str] = {}  # by formula
        self._atoms: dict[int, str] = {}
        self._polynomials: dict[tuple[Terms, int], str] = {}
        self._globals: dict[str, Any] = {"new": tuple.__new__, "Plan": Plan}
        self._constants: dict[int, str] = {}  # by `id`

    def function(self, key: Key, plan: Plan) -> Template:
        for number, atom in enumerate(self._trace.atoms):
            if not atom.operands:
                self._atom(number)
        inputs, self._lines = self._lines, []
        for terms, guard in self._trace.guards.items():
            if failure := self._failure(terms, guard):
                self._lines.append(f"if {failure}: return None")
        self._lines.append(f"if key != {self._value(key)}: return None")
        parts = [self._value(getattr(plan, field.name)) for field in fields(plan)]
        lines = [
            "def template(key):",
            f"try: {'; '.join(inputs) or 'pass'}",
            "except IndexError: return None",
            *self._lines,
            f"return Plan({', '.join(parts)})",
        ]
        exec(compile("\n ".join(lines), "<plan template>", "exec"), self._globals)
        template: Template = self._globals.pop("template")
        return template

    def _failure(self, terms: Terms, guard: Guard) -> str:
        value = self._polynomial(terms, 0)
        if guard.least == guard.most:
            return f"{value} != {guard.least}"
        tests = [f"{value} < {guard.least}"] * (guard.least > -inf) + [f"{value} > {guard.most}"] * (guard.most < inf)
        tests += [f"{value} == {point}" for point in sorted(guard.excluded) if guard.least <= point <= guard.most]
        return " or ".join(tests)

    def _local(self, formula: str) -> str:
        if formula.isidentifier():
            return formula
        if formula not in self._locals:
            self._locals[formula] = f"v{len(self._locals)}"
            self._lines.append(f"{self._locals[formula]} = {formula}")
        return self._locals[formula]

    def _atom(self, number: int) -> str:
        if number not in self._atoms:
            formula, operands, _ = self._trace.atoms[number]
            self._atoms[number] = self._local(formula.format(*map(self._value, operands)))
        return self._atoms[number]

    def _polynomial(self, terms: Terms, constant: int) -> str:
        if (terms, constant) not in self._polynomials:
            parts = ["*".join([str(factor)] * (factor != 1) + [*map(self._atom, atoms)]) for atoms, factor in terms]
            parts += [str(constant)] * (constant != 0)
            formula = f"sum(({', '.join(parts)}))" if len(parts) > _LONG_SUM else " + ".join(parts)
            self._polynomials[terms, constant] = self._local(formula.replace("+ -1*", "- "))
        return self._polynomials[terms, constant]

    def _value(self, value: Any) -> str:
        return self._varying(value) or self._constant(value)

    def _varying(self, value: Any) -> str | None:
        """Return the name of a value, if it rests on symbols."""
        if type(value) is Symbol:
            return self._polynomial(value.terms, value.constant)
        if type(value) is Call:
            return self._local(f"{self._constant(value.function)}({', '.join(map(self._value, value.arguments))})")
        if not isinstance(value, tuple):
            return None
        names = [self._varying(part) for part in value]
        if not any(names):
            return None
        parts = f"({', '.join([name or self._constant(part) for name, part in zip(names, value)])},)"
        return self._local(parts if type(value) is tuple else f"new({self._constant(type(value))}, {parts})")

    def _constant(self, value: Any) -> str:
        if value is None or type(value) in (int, bool):
            return repr(value)
        if id(value) not in self._constants:
            self._constants[id(value)] = name = f"c{len(self._constants)}"
            self._globals[name] = value
        return self._constants[id(value)]
