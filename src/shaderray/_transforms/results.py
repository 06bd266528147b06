"""What the transforms that build a graph do with their results."""

from collections.abc import Iterable, Sequence

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.node import Check, in_use
from shaderray._graph.tracing import Trace, stack
from shaderray._transforms.backlog import catch_up


class Suspension(Trace):
    """Suspends the bound on laziness, and does nothing else."""


def with_checks(x: Array, checks: Iterable[Check]) -> Array:
    """Return `x`, such that reading it raises if one of `checks` fails."""
    new = [check for check in dict.fromkeys(checks) if not check.passed and check not in in_use(x._cell).node.checks]
    if not new:
        return x
    result = build.apply(primitives.COPY, x.dtype, x)
    result._cell.node.checks += tuple(new)
    result._mode = x._mode
    return result


def resume(results: Sequence[Array]) -> None:
    """Bound the laziness of `results`, unless another trace still runs."""
    if not stack():
        catch_up([x._cell.node for x in results])
