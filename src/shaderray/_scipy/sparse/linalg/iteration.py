"""What the iterative solvers share: a loop that seldom waits, and the arithmetic of its vectors.

Every step makes the test for convergence on the device, and once that is met changes the solution no more. So the host
need look only now and then, and the result is the same as if it had looked each time.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import DType
from shaderray._graph.tracing import hiding, running
from shaderray._numpy import algorithms
from shaderray._numpy.custom_gradients import detached
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._scipy.sparse.linalg.operators import Product, conjugate
from shaderray._scipy.sparse.linalg.replays import Replays

RUNNING = 1 << 30  # a status
_FEWEST_STEPS, _MOST_STEPS = 4, 32  # between two looks; within those, a quarter of the steps so far
_MOST_HELD = 8  # solutions that await a callback


class _State(Protocol):
    """A named tuple of arrays."""

    @property
    def x(self) -> Array: ...
    @property
    def status(self) -> Array: ...
    def __iter__(self) -> Any: ...


_S = TypeVar("_S", bound=_State)


def is_traced(x: Array) -> bool:
    return bool(running) and hiding(x._cell.node) is not None


def require_limit(limit: int | None, name: str, argument: str = "maxiter") -> None:
    if limit is None:
        raise TypeError(
            f"{name}: a traced solver cannot stop early, and its steps are unrolled; give a modest {argument}"
        )


def iterate(
    step: Callable[[_S], _S],
    state: _S,
    limit: int,
    replays: Replays,
    on_trace: Callable[[], None],
    callback: Any = None,
) -> _S:
    """Step until the status is no longer `RUNNING`. The callback gets `x` after each step that leaves it so."""
    kind: Callable[..., _S] = type(state)
    due, held = _FEWEST_STEPS, []
    for done in range(1, limit + 1):
        state = replays.run(None, lambda *arrays: step(kind(*arrays)), *state)
        compute(*state)
        if is_traced(state.status):
            on_trace()
            continue
        if callback is not None:
            held.append((state.x, state.status))
        if done in (due, limit):
            is_running = int(state.status) == RUNNING
            for x, status in held:
                if is_running or int(status) == RUNNING:
                    callback(x.copy())
            if not is_running:
                break
            due, held = done + min(max(done // 4, _FEWEST_STEPS), _MOST_HELD if held else _MOST_STEPS), []
    return state


def constant_product(function: Product, dtype: DType) -> Product:
    """Return a product in `dtype`, through which no gradient passes."""

    def product(x: Array) -> Array:
        y = function(x)
        if y.dtype.kind == "c" and dtype.kind != "c":
            raise TypeError(f"LinearOperator: a product is {y.dtype}, though the problem's dtype is {dtype}")
        return build.cast(detached(y) if running else y, dtype)

    return product


def inner(a: Array, b: Array) -> Array:
    """Return the inner products of a vector, or of the rows of a matrix, with a vector."""
    return algorithms.matmul(conjugate(a), b, a.ndim - 1, 1, 0)


def squared_length(x: Array) -> Array:
    return inner(x, x).real


def length(x: Array) -> Array:
    return sqrt(squared_length(x))


def ratio(a: Any, b: Array) -> Array:
    """Return `a / b`, or 0 where `b` is."""
    return where(b == 0, 0, a / b)
