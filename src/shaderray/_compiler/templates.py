"""Keeps a device's templates, and decides when a structure is worth another."""

from collections import Counter
from operator import itemgetter
from typing import Any

from shaderray._compiler.plan import Plan
from shaderray._compiler.planner import make_plan
from shaderray._compiler.snapshot import Key, as_graph
from shaderray._compiler.template import Template, make_template, structure_of
from shaderray._shader.target import Target

_MOST_TEMPLATES = 48  # of one outline
_MOST_RECORDS = 1 << 14  # of the snapshots behind all templates and outlines together
_MOST_STRUCTURES = 4096

# Most structures come in one size. A network often comes in three: for training, for the last batch and for testing.
_USUAL_SIZES, _USUAL_SIZES_OF_LONG = 1, 3
_SHORT = 48  # records

# A template costs several plain plans. It is paid for with credit, which is earned by the plans that templates spare,
# and slowly by those that they do not. So sizes that never fall in one class waste a small share of the time.
_PRICE, _FOR_HIT, _FOR_MISS = 32, 8, 1
_FIRST_CREDIT, _MOST_CREDIT = 8 * _PRICE, 32 * _PRICE

# A snapshot's outline is the part of its structure that is quick to find: each record's operation, dtype and flags.
_outline = itemgetter(0, 1, 5, 6, 7)


class _Family:
    """The templates of one outline, the last used first."""

    def __init__(self) -> None:
        self.templates: list[Template] = []
        self.credit = _FIRST_CREDIT


class Templates:
    def __init__(self) -> None:
        self._families: dict[tuple[Any, ...], _Family] = {}  # the last to grow is the last
        self._seen: Counter[int] = Counter()  # the sizes of each structure so far, by its hash

    def find(self, key: Key) -> Plan | None:
        """Return the plan for `key`, if a template has it."""
        if family := self._families.get(tuple(map(_outline, key))):
            templates = family.templates
            for place, template in enumerate(templates):
                if plan := template(key):
                    if place:
                        templates.insert(0, templates.pop(place))
                    family.credit += _FOR_HIT
                    return plan
        return None

    def make(self, key: Key, target: Target) -> Plan:
        """Run the planner: on symbols, if the structure is likely to come in more sizes."""
        if len(self._seen) > _MOST_STRUCTURES:
            self._seen.clear()
        structure = hash(structure_of(key))
        self._seen[structure] += 1
        if self._seen[structure] <= (_USUAL_SIZES if len(key) <= _SHORT else _USUAL_SIZES_OF_LONG):
            return make_plan(as_graph(key), target)
        outline = tuple(map(_outline, key))
        family = self._families[outline] = self._families.pop(outline, _Family())
        family.credit = min(family.credit + _FOR_MISS, _MOST_CREDIT)
        if family.credit < _PRICE:
            return make_plan(as_graph(key), target)
        family.credit -= _PRICE
        template = make_template(key, target)
        family.templates = [template, *family.templates[: _MOST_TEMPLATES - 1]]
        self._trim()
        found = template(key)
        assert found, "a template must fit the snapshot that it was made from"
        return found

    def _trim(self) -> None:
        weights = {outline: len(outline) * (len(family.templates) + 1) for outline, family in self._families.items()}
        excess = sum(weights.values()) - _MOST_RECORDS
        for outline in list(weights)[:-1]:
            if excess > 0:
                excess -= weights[outline]
                del self._families[outline]
