"""All of an operation but its operands' memory and offsets, which is what the turns of a loop have in common."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._graph.node import Input
from shaderray._graph.primitives import GATHER
from shaderray._graph.view import Shape, View, contiguous, new_view

Form: TypeAlias = tuple[DType, Shape, Shape]  # a view without its offset


class Recipe:
    __slots__ = ("attr", "dtype", "forms", "instruction", "op", "shape", "size", "stretched", "view")

    def __init__(
        self, op: str, dtype: DType, shape: Shape, attr: Any, forms: Sequence[Form], view: View, given: Sequence[Form]
    ) -> None:
        """`forms` are those of the node's inputs, to which the `given` operands are broadcast."""
        self.op, self.dtype, self.shape, self.size, self.attr = op, dtype, shape, prod(shape), attr
        self.forms, self.view = forms, view
        self.instruction: Any = None  # as the last interpreter to meet it has encoded it
        self.stretched: Sequence[tuple[int, View]] = ()  # the place of each operand that this changes, and its form
        if forms != given:
            self.stretched = [(k, new_view((*form, 0))) for k, form in enumerate(forms) if form != given[k]]

    def inputs(self, given: Sequence[Input]) -> tuple[Input, ...]:
        """Return the node's inputs, for the operands that were `given`."""
        inputs = [*given]
        for place, unmoved in self.stretched:
            node, view = given[place]
            inputs[place] = node, new_view((unmoved[0], unmoved[1], unmoved[2], view[3])) if view[3] else unmoved
        return tuple(inputs)


@lru_cache(maxsize=4096)
def recipe_of_forms(op: str, dtype: DType, shape: Shape, attr: Any, *forms: Form) -> Recipe:
    return Recipe(op, dtype, shape, attr, forms, contiguous(dtype, shape), forms)


def recipe_of(op: str, dtype: DType, shape: Shape, attr: Any, inputs: Sequence[Input]) -> Recipe:
    return recipe_of_forms(op, dtype, shape, attr, *[view[:3] for _, view in inputs])


def indices_first(op: str, inputs: tuple[Input, ...]) -> tuple[Input, ...]:
    """Return a node's inputs in the order of its recipe, which is that in which they are loaded."""
    return (*inputs[1:], inputs[0]) if op == GATHER else inputs
