"""What the transforms that build a graph do with their results."""

from collections.abc import Sequence

from shaderray._array.ndarray import Array
from shaderray._graph.tracing import Trace, stack
from shaderray._runtime.laziness import catch_up


class Suspension(Trace):
    """Suspends the bound on laziness, and does nothing else."""


def resume(results: Sequence[Array]) -> None:
    """Bound the laziness of `results`, unless another trace still runs."""
    if not stack():
        catch_up([x._cell.node for x in results])
