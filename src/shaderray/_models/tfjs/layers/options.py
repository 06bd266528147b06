"""A layer's function takes its configuration by keyword. These annotations ask for more than what the file says."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

from shaderray._graph.node import Node
from shaderray._graph.tracing import Trace, stack
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value

Weight: TypeAlias = Annotated[Value, "the layer's weight of this name"]
Activation: TypeAlias = Annotated[Operator, "the function that the configuration names"]
Inner: TypeAlias = Annotated[Any, "the layer, or the list of them, that the configuration holds"]
# Who saved the model. In a few layers they mean different things, and the weights were trained with one of them.
Dialect: TypeAlias = Literal["tfjs", "keras2", "keras3"]


@dataclass(frozen=True)
class Masked:
    """A batch of sequences, and which of their steps count. A layer that wants the mask takes a `mask` by keyword."""

    values: Value
    mask: Value


class Rehearsal(Trace):
    """Builds a model's work for the sake of its shapes, and does none of it."""

    name, way_out = "load", ""

    def hides(self, node: Node) -> bool:
        return True


def is_rehearsal() -> bool:
    return any(isinstance(trace, Rehearsal) for trace in stack())


def masked(values: Value, mask: Value) -> Value:
    return values if mask is None else Masked(values, mask)


def unmasked(x: Value) -> Value:
    return x.values if isinstance(x, Masked) else x


def each_axis(value: Any, count: int) -> list[Any]:
    """Return a setting for each of `count` axes, given one for each or one for all."""
    values = value if isinstance(value, list) else [value]
    return values * count if len(values) == 1 else values
