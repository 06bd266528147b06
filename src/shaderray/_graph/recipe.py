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
    __slots__ = ("_views", "attr", "dtype", "forms", "instruction", "is_as_given", "op", "shape", "size", "view")

    def __init__(
        self, op: str, dtype: DType, shape: Shape, attr: Any, forms: Sequence[Form], view: View, is_as_given: bool
    ) -> None:
        """`forms` are those of the node's inputs. Unless they are `as_given`, the operands are broadcast to them."""
        self.op, self.dtype, self.shape, self.size, self.attr = op, dtype, shape, prod(shape), attr
        self.forms, self.view, self.is_as_given = forms, view, is_as_given
        self.instruction: Any = None  # as the last interpreter to meet it has encoded it
        self._views: Sequence[View] = ()  # the forms at offset 0, once a node has needed them

    def inputs(self, given: tuple[Input, ...]) -> tuple[Input, ...]:
        """Return the node's inputs, for the operands that were `given`."""
        if self.is_as_given:
            return given
        inputs: tuple[Input, ...] = ()
        if not self._views:
            self._views = [new_view((*form, 0)) for form in self.forms]
        for node, view in given:
            unmoved = self._views[len(inputs)]
            inputs += ((node, new_view((unmoved[0], unmoved[1], unmoved[2], view[3])) if view[3] else unmoved),)
        return inputs


@lru_cache(maxsize=4096)
def recipe_of_forms(op: str, dtype: DType, shape: Shape, attr: Any, *forms: Form) -> Recipe:
    return Recipe(op, dtype, shape, attr, forms, contiguous(dtype, shape), True)


def recipe_of(op: str, dtype: DType, shape: Shape, attr: Any, inputs: Sequence[Input]) -> Recipe:
    return recipe_of_forms(op, dtype, shape, attr, *[view[:3] for _, view in inputs])


def indices_first(op: str, inputs: tuple[Input, ...]) -> tuple[Input, ...]:
    """Return a node's inputs in the order of its recipe, which is that in which they are loaded."""
    return (*inputs[1:], inputs[0]) if op == GATHER else inputs
