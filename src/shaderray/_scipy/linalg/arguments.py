"""The dtypes, the shapes and the checks that SciPy's dense solvers share."""

from collections.abc import Callable

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT32, FLOAT64
from shaderray._graph.tracing import stack
from shaderray._numpy.math.arithmetic import isfinite

Fault = tuple[Array, Exception]  # it is raised if any element is true


def floating(operation: str, *values: ArrayLike) -> list[Array]:
    """Return arrays of the dtype in which LAPACK would take them: single precision, if that holds them all."""
    arrays = as_arrays(operation, *values)
    dtype = np.result_type(*(np.promote_types(x.dtype, FLOAT32) for x in arrays))
    return [build.cast(x, dtype) for x in arrays]


def inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else build.cast(x, FLOAT64)


def common_float(operation: str, *values: ArrayLike) -> list[Array]:
    """As `floating`, but all integers give float64, as in SciPy's `solve` and `lstsq`."""
    arrays = as_arrays(operation, *values)
    common = np.result_type(*(x.dtype for x in arrays))
    return [build.cast(x, np.promote_types(common, FLOAT32) if common.kind in "fc" else FLOAT64) for x in arrays]


def require_square(a: Array, operation: str) -> None:
    if a.ndim < 2 or a.shape[-2] != a.shape[-1]:
        raise ValueError(f"{operation}: expected square matrix, not an array of shape {a.shape}")


def require_sides(a: Array, b: Array, operation: str, axis: int = -1) -> None:
    """Require that `b` has a row for each place along that `axis` of `a`."""
    if (b.shape if b.ndim == 1 else b.shape[-2:-1]) != (a.shape[axis],):
        raise ValueError(f"{operation}: shapes of a {a.shape} and b {b.shape} are incompatible")


def not_finite(operation: str, check_finite: bool, *arrays: Array) -> list[Fault]:
    error = ValueError(f"{operation}: array must not contain infs or NaNs")
    return [(~isfinite(x), error) for x in arrays if check_finite]


def unless_faulty(x: Array, faults: list[Fault]) -> Array:
    """Return `x`, or raise the first fault: after one wait, or under a trace when `x` is read."""
    faults = [fault for fault in faults if fault[0].size]
    if stack():
        for is_wrong, error in faults:
            x = unless(is_wrong, x, error)
    elif faults and (found := int(sum(is_wrong.any() * 2**k for k, (is_wrong, _) in enumerate(faults)))):
        raise faults[(found & -found).bit_length() - 1][1]
    return x


def finite(operation: str, check_finite: bool, x: Array) -> Array:
    return unless_faulty(x, not_finite(operation, check_finite, x))


def matrices(operation: str, a: ArrayLike, check_finite: bool, square: bool = False) -> Array:
    """Return the checked argument of a function of one stack of matrices."""
    (x,) = floating(operation, a)
    if square:
        require_square(x, operation)
    elif x.ndim < 2:
        raise ValueError(f"{operation}: expected matrix, not an array of shape {x.shape}")
    return finite(operation, check_finite, x)


def for_sides(solve: Callable[[Array, Array], Array], a: Array, b: Array, operation: str) -> Array:
    """Call `solve` on stacks of one batch shape. Only a 1-d `b` is a vector."""
    require_sides(a, b, operation)
    right = b[:, None] if b.ndim == 1 else b
    batch = build.broadcast_shapes([a.shape[:-2], right.shape[:-2]], operation)
    x = solve(build.stretch(a, batch + a.shape[-2:]), build.stretch(right, batch + right.shape[-2:]))
    return (x[..., 0] if b.ndim == 1 else x).copy("K")
