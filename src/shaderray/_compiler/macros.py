"""Plans snapshots that have macros, by putting the steps of each in its place. The planner never sees one."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from shaderray._compiler.plan import Plan
from shaderray._compiler.snapshot import Key
from shaderray._graph.primitives import MACROS, SCALAR

_op_of = itemgetter(0)


@dataclass(frozen=True, eq=False)
class Body:
    """The steps of a macro, as the records of a snapshot. In place of an edge, a number names the node's input."""

    records: Key
    nodes: int  # that it stands for
    has_kernel: bool  # some step has one of its own


def through_macros(plan_of: Callable[[Key], Plan | None], key: Key) -> Plan | None:
    """Return the plan for `key`, by a function that takes snapshots with no macros."""
    if MACROS.isdisjoint(map(_op_of, key)):
        return plan_of(key)
    stored: set[int] = set()
    while True:
        flat, places = _expanded(key, stored)
        if (plan := plan_of(flat)) is None:
            return None
        outer = {place: position for position, place in enumerate(places)}
        # A macro that stays pending has no node to keep a step's result in, so it must be computed too.
        kept_steps = [place for place, _ in plan.outputs if place not in outer]
        if not kept_steps:
            break
        stored.update(outer[min(last for last in places if last > place)] for place in kept_steps)
    return replace(
        plan,
        inputs=tuple([outer[place] for place in plan.inputs]),
        outputs=tuple([(outer[place], buffer) for place, buffer in plan.outputs]),
        consumed=tuple([outer[place] for place in plan.consumed]),
        reused=tuple([outer[place] for place in plan.reused if place in outer]),
    )


def _expanded(key: Key, stored: Container[int]) -> tuple[Key, list[int]]:
    """Return the snapshot without macros, and the new position of each record. Those in `stored` become so."""
    records: list[tuple[Any, ...]] = []
    places: list[int] = []
    for position, (op, dtype, shape, edges, attr, is_stored, *flags) in enumerate(key):
        edges = tuple([(places[source], view, argument) for source, view, argument in edges])
        if op in MACROS:
            records += _steps(attr[0], attr[1], edges, len(records))
            op, dtype, shape, edges, attr = records.pop()[:5]
        places.append(len(records))
        records.append((op, dtype, shape, edges, attr, is_stored or position in stored, *flags))
    return tuple(records), places


def _steps(body: Body, first_argument: int, inputs: tuple[Any, ...], first: int) -> list[tuple[Any, ...]]:
    def moved(source: int, view: Any, argument: int | None) -> tuple[Any, ...]:
        return first + source, view, None if argument is None else first_argument + argument

    return [
        (
            op,
            dtype,
            shape,
            tuple([inputs[edge] if type(edge) is int else moved(*edge) for edge in edges]),
            first_argument + attr if op == SCALAR else attr,
            *flags,
        )
        for op, dtype, shape, edges, attr, *flags in body.records
    ]
