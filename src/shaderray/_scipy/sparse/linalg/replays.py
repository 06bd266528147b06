"""Replays the steps of a solver, whose operations take the host longer than their kernels take a GPU."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, ClassVar

from shaderray._array.ndarray import Array
from shaderray._graph.tracing import stack
from shaderray._scipy.sparse.linalg.operators import LinearOperator, OfMatrix
from shaderray._scipy.sparse.products import is_steady

FEWEST_UNKNOWNS = 1 << 13  # the interpreter takes fewer, with the shaders that it has
_PLAIN_CALLS = 2  # of each step; a short solve is not worth a trace


def _steadily(step: Callable[..., Any], *arrays: Array) -> Any:
    token = is_steady.set(True)
    try:
        return step(*arrays)
    finally:
        is_steady.reset(token)


class Replays:
    """Only products with matrices are replayed. A user's function may count its calls, or change between them."""

    jit: ClassVar[Callable[[Any], Any]]  # the transforms lie above this package, so the public module hands it down

    def __init__(self, *operators: LinearOperator | None) -> None:
        given = [x for x in operators if x is not None]
        self._is_allowed = not stack() and all(isinstance(x, OfMatrix) for x in given)
        self._is_allowed &= max(given[0].shape) >= FEWEST_UNKNOWNS
        self._calls: Counter[Hashable] = Counter()
        self._jitted: dict[Hashable, Callable[..., Any]] = {}

    def run(self, key: Hashable, step: Callable[..., Any], *arrays: Array) -> Any:
        """Return `step(*arrays)`. Steps that share a `key` must do the same."""
        if key not in self._jitted:
            self._calls[key] += 1
            if not self._is_allowed or self._calls[key] <= _PLAIN_CALLS:
                return step(*arrays)
            self._jitted[key] = Replays.jit(partial(_steadily, step))
        return self._jitted[key](*arrays)
