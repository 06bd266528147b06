"""The arguments, the result and the gradient of a solver for a square system."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import cast, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT16, FLOAT64, INT32, DType
from shaderray._graph.tracing import running
from shaderray._numpy.creation.arrays import zeros, zeros_like
from shaderray._numpy.custom_gradients import detached, followers, has_gradient, is_differentiated
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isnan, maximum
from shaderray._scipy.sparse.linalg.iteration import RUNNING, constant_product, is_traced, length, require_limit
from shaderray._scipy.sparse.linalg.operators import Product, conjugated, operators_of
from shaderray._scipy.sparse.linalg.replays import Replays

FAILED = 1  # a status: more steps would not help


class System(NamedTuple):
    """All is in one dtype."""

    product: Product
    preconditioner: Product | None
    b: Array
    x: Array  # the first guess
    residual: Array
    tolerance: Array  # for the length of a residual
    limit: int
    replays: Replays
    on_trace: Callable[[], None]  # raises if the solver cannot be traced
    callback: Any

    def preconditioned(self, x: Array) -> Array:
        return x if self.preconditioner is None else self.preconditioner(x)

    def status_for(self, residual_length: Array) -> Array:
        """Return 0 if a residual is short enough."""
        unmet = where(isnan(residual_length), np.int32(FAILED), np.int32(RUNNING))
        return where((residual_length < self.tolerance) | (residual_length == 0), 0, unmet)


Method = Callable[[System], tuple[Array, Array]]  # returns the solution and its status


def working_dtype(*dtypes: DType) -> DType:
    return np.result_type(*(dtype if dtype.kind in "fc" and dtype != FLOAT16 else FLOAT64 for dtype in dtypes))


def _of_right_side(cotangent: Array, result: Array, b: Array, solve: Product, transposed: Product) -> Array:
    return _linear(cotangent, transposed, solve)


@has_gradient(_of_right_side)
def _linear(b: Array, solve: Product, transposed: Product) -> Array:
    return solve(b)


@has_gradient(_of_right_side)
def _correction(residual: Array, solve: Product, transposed: Product) -> Array:
    """The solution for a residual that is zero but for its derivatives."""
    return zeros_like(residual)


def solve_by(
    method: Method,
    name: str,
    matrices: tuple[Any, Any],
    b: ArrayLike,
    x0: ArrayLike,
    tolerances: tuple[float, float],
    maxiter: int | None,
    callback: Any,
) -> tuple[Array, Any]:
    """Return the solution and SciPy's `info`. The gradient is that of the exact solution, and takes another solve."""
    (A, M), device = operators_of(name, list(matrices), [b, x0])
    (rtol, atol), n, right = tolerances, A.shape[0], on_device(b, device, name)
    if A.shape != (n, n) or right.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"{name}: expected square matrix and a vector; shapes {A.shape} and {right.shape} are incompatible"
        )
    if M is not None and M.shape != A.shape:
        raise ValueError(f"{name}: matrix and preconditioner have different shapes, {A.shape} and {M.shape}")
    if atol is None or isinstance(atol, str) or decide(atol < 0):
        raise ValueError(f"{name}: invalid `atol`={atol}; it must be a real, non-negative number")
    dtype, limit = working_dtype(A._known_dtype(), right.dtype), 10 * n if maxiter is None else operator.index(maxiter)
    right = build.cast(right, dtype).reshape(n)
    if isinstance(x0, str) and x0 == "Mb":
        x0 = right if M is None else M.matvec(right)
    guess = None if x0 is None else cast(on_device(x0, device, name), dtype)
    if guess is not None and guess.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name}: shapes of A {A.shape} and x0 {guess.shape} are incompatible")
    if not n:
        return right.copy(), 0

    def on_trace(callback: Any) -> None:
        require_limit(maxiter, name)
        if callback is not None:
            raise TypeError(f"{name}: a traced solver cannot call a callback, since it has no values")

    def solved(
        b: Array, is_transposed: bool, guess: Array | None = None, atol: float = 0.0, callback: Any = None
    ) -> tuple[Array, Array]:
        def product_of(given: Any) -> Product:
            turned = conjugated(given.matvec if name == "cg" else given.rmatvec)
            return constant_product(turned if is_transposed else given.matvec, dtype)

        product, size = product_of(A), length(b)
        x = zeros(n, dtype, device=device) if guess is None else where(size == 0, 0, guess)
        residual, tolerance = b.copy() if guess is None else b - product(x), maximum(atol, rtol * size)
        compute(x, residual, tolerance)
        control = limit, Replays(A, M), partial(on_trace, callback), callback
        return method(System(product, M and product_of(M), b, x, residual, tolerance, *control))

    x, status = solved(detached(right), False, None if guess is None else detached(guess).reshape(n), atol, callback)
    # Each step of Newton's method, which leaves the value as it is, makes one more order of derivative right.
    for _ in range(sum(trace.differentiates for trace in followers()) if running else 0):
        if is_differentiated(residual := right - A.matvec(x)):
            x = x + _correction(residual, lambda b: solved(b, False)[0], lambda b: solved(b, True)[0])
    info = build.as_result(where(status > 0, min(limit, 2**31 - 1), status))
    return x, info if is_traced(info) else limit if int(status) > 0 else int(status)


def first_status(system: System) -> Array:
    return build.constant(RUNNING, INT32, system.b.device)
