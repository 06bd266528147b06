"""The factorisations as primitives, where a device can run them; elsewhere in their plain forms, from `sweeps`."""

from itertools import accumulate, pairwise
from math import prod

from shaderray._array import build
from shaderray._array.ndarray import Array, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import INT32, real_dtype
from shaderray._graph.tracing import stack
from shaderray._graph.view import View, contiguous
from shaderray._numpy.linalg import sweeps
from shaderray._numpy.linalg.stacks import as_own, checked, identities, unless_flagged
from shaderray._numpy.manipulation.shapes import reshaped


def _has_kernels(x: Array, elements: int) -> bool:
    """Tell whether the device of a stack can work in place, on this many `elements` for each matrix."""
    target = x.device._backend.target
    fits = prod(x.shape[:-2]) * elements * x.dtype.itemsize <= target.max_bytes
    return fits and not target.draws and x.size > 0


def solutions(a: Array, b: Array | None = None, mends: bool = False) -> tuple[Array, Array]:
    """Solve for a stack of the same batch shape, or invert. Also return flags, which are set if a pivot is zero.

    If it `mends`, a pivot of zero is taken to be the dtype's epsilon.
    """
    dtype, shape = a.dtype, a.shape if b is None else b.shape
    n, sides = shape[-2:]
    if b is not None and not sides:
        return b.copy(), pivots_of(a, mends) == 0
    if not _has_kernels(a, n * (n + sides + primitives.SOLVE_NOTES)):
        x, pivots = sweeps.eliminated(a, identities(a) if b is None else b, mends)
        return x, pivots == 0
    operands, size = map(build.operand, (a,) if b is None else (a, b)), prod(shape)
    flat, wanted = (size + primitives.FLAG_BYTES // dtype.itemsize,), primitives.Elimination(b is None, mends)
    both = build.make(primitives.SOLVE, dtype, flat, a.device, operands, wanted)
    return as_own(view_of(both, contiguous(dtype, shape))), view_of(both, View(dtype, (), (), size))


def pivots_of(a: Array, mends: bool = False) -> Array:
    """Return, along the last axis, numbers whose product is the determinant."""
    if not _has_kernels(a, a.shape[-1] * (a.shape[-1] + primitives.SOLVE_NOTES)):
        return sweeps.eliminated(a, a[..., :0], mends)[1]
    wanted = primitives.Elimination(False, mends)
    return build.make(primitives.SOLVE, a.dtype, a.shape[:-1], a.device, [build.operand(a)], wanted)


def packed_lu(a: Array) -> tuple[Array, Array]:
    """Return both of LAPACK's factors in one matrix, and the row that each was swapped with."""
    m, n = a.shape[-2:]
    if not _has_kernels(a, m * (n + primitives.SOLVE_NOTES)) or m > primitives.MOST_REFLECTED_ROWS:
        return sweeps.packed_lu(a)
    both = build.make(primitives.LU, a.dtype, (*a.shape[:-2], n + 1, m), a.device, [build.operand(a)])
    return both[..., :n, :].mT, build.cast(both[..., n, : min(m, n)].real, INT32)


def substituted(upper: Array, b: Array) -> Array:
    """Solve with the upper triangles of a stack, for one of the same batch shape. Nothing is checked."""
    n, sides = b.shape[-2:]
    if not b.size or not _has_kernels(upper, n * (n + sides)):
        return sweeps.substituted(upper, b)
    return build.make(primitives.TRIANGULAR, b.dtype, b.shape, b.device, map(build.operand, (upper, b)))


def lower_factor(a: Array) -> Array:
    """Return Cholesky's factors. One whose matrix is not positive definite has zero or less on its diagonal."""
    if not _has_kernels(a, a.shape[-1] ** 2):
        return sweeps.lower_factor(a)
    return build.make(primitives.CHOLESKY, a.dtype, a.shape, a.device, [build.operand(a)])


def reflections(a: Array, columns: int) -> tuple[Array, Array, Array]:
    """Return LAPACK's packed QR, its taus, and the first `columns` of Q. These may be views of larger arrays."""
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    size = m * n + min(m, n)
    if (
        takes_plain_sweeps(a)
        or m > primitives.MOST_REFLECTED_ROWS
        or not _has_kernels(a, max(size, (m + min(m, n)) * columns))
    ):
        return sweeps.reflections(a, columns)
    both = build.make(primitives.HOUSEHOLDER, a.dtype, (*batch, size), a.device, [build.operand(a)], (m, n))
    q = build.make(primitives.ORTHOGONAL, a.dtype, (*batch, columns, m), a.device, [build.operand(both)], (m, n))
    return reshaped(both[..., : m * n], (*batch, n, m)).mT, both[..., m * n :], q.mT


def takes_plain_sweeps(a: Array) -> bool:
    """With emulated float64, FXC takes over 15 s for a kernel of rotations, and 3 s for a panel of QR alone."""
    target = a.device._backend.target
    return target.draws or (target.tuning.is_fxc and real_dtype(a.dtype).itemsize == 8)


def has_small_spectrum(a: Array) -> bool:
    """Tell whether `small_spectrum` takes matrices of this shape, which is not wide."""
    m, n = a.shape[-2:]
    is_small = n <= primitives.MOST_SMALL_COLUMNS and m * n <= primitives.MOST_SMALL_ELEMENTS
    tuning = a.device._backend.target.tuning
    if tuning.is_fxc:  # it takes 5 s for the kernel of teams, and got it wrong under Wine
        is_small = m == n <= primitives.MOST_THREAD_COLUMNS and n * n * a.dtype.itemsize <= tuning.spectrum_bytes
    # Tall ones whose result and working memory would not fit are left to a QR factorisation.
    return is_small and not takes_plain_sweeps(a) and _has_kernels(a, 0 if m == n else (2 * (m + n) + 1) * n + 1)


def small_spectrum(a: Array, wanted: primitives.Spectrum, failure: str) -> list[Array]:
    """Return the values, and the eigenvectors, or the reduced `U` and `Vh`."""
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    heights = [n] if wanted.is_hermitian else [m, n]
    ends = list(accumulate((height * n for height in heights if wanted.has_vectors), initial=n))
    found = build.make(primitives.SPECTRUM, a.dtype, (*batch, ends[-1] + 1), a.device, [build.operand(a)], wanted)
    found = unless_flagged(found, found[..., -1], failure)
    vectors = [reshaped(found[..., start:stop], (*batch, (stop - start) // n, n)) for start, stop in pairwise(ends)]
    return [as_own(x) for x in (found[..., :n].real, *vectors)]


def hermitian_spectrum(a: Array, has_vectors: bool) -> tuple[Array, Array]:
    """Return views of the ascending eigenvalues and of the vectors. See `primitives.HERMITIAN`."""
    shape = (*a.shape[:-2], 1 + a.shape[-1] * has_vectors, a.shape[-1])
    found = build.make(primitives.HERMITIAN, a.dtype, shape, a.device, [build.operand(a)], has_vectors)
    return found[..., 0, :].real, found[..., 1:, :].mT


def _sweeps_of_nodes(n: int) -> list[int]:
    """The host looks for convergence after each node. Under a trace it cannot, and the later nodes run idle."""
    each = 4 if n <= 256 else 1
    return [each] * -(-sweeps.most_jacobi_sweeps(n) // each)


def rotated(a: Array, has_vectors: bool, is_wrong: Array, failure: str) -> tuple[Array, Array]:
    """Return matrices after Jacobi's rotations have made their columns orthogonal, and the product of those.

    Raise a `failure` for a matrix that does not converge, or that `is_wrong` already.
    """
    batch, n = a.shape[:-2], a.shape[-1]
    if takes_plain_sweeps(a):
        swept, vectors, is_moving = sweeps.rotated(a, False, has_vectors)
        return checked(swept, is_moving | is_wrong, failure), vectors
    state, count = a, n * n * (1 + has_vectors)
    for number, each in enumerate(_sweeps_of_nodes(n)):
        problem = primitives.Jacobi(n, has_vectors, not number, each)
        shape = (*batch, count + primitives.JACOBI_FLAGS)
        state = build.make(primitives.JACOBI, a.dtype, shape, a.device, [build.operand(state)], problem)
        is_unfinished = (state[..., -1:] != 0) | is_wrong
        if not stack() and not is_unfinished.any():
            break
    else:
        state = checked(state, is_unfinished, failure)
    both = reshaped(state[..., :count], (*batch, count // n, n)).mT
    return both[..., :n], both[..., n:]
