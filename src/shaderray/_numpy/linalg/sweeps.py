"""The plain forms of the factorisations: loops over columns, composed of other functions.

Every step of such a loop works on whole matrices, under masks, and gets its number as a scalar. So all steps have one
graph: they share their shaders and their plan, which shrinking slices would not.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import INT32
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.creation.diagonals import diagonal
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.gradients import adjoint, from_lower
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import divided, flattened, identities, numbering, rough_size, squared_size
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import copysign, hypot, maximum, minimum, sqrt
from shaderray._numpy.reductions import sums_extremes


def _row(x: Array, number: Array) -> Array:
    return pick(x, x.ndim - 2, number)[..., None, :]


def _column(x: Array, number: Array) -> Array:
    return pick(x, x.ndim - 1, number)[..., None]


def _sweep(step: Callable[..., tuple[Array, ...]], numbers: Iterable[int], *state: Array) -> tuple[Array, ...]:
    """Do `state = step(number, *state)` for each of `numbers`, and queue the work of each step by itself."""
    if not state[0].size:
        return state
    for number in numbers:
        state = step(build.constant(number, INT32, state[0].device), *state)
        compute(*state)
    return state


def _pivoted(k: Array, work: Array) -> tuple[Array, Array, Array, Array]:
    """Bring the largest element of column `k` to the diagonal. Also return where it was, its row, and the factors."""
    rows, _ = numbering(work)
    best = build.cast(sums_extremes.argmax(where(rows >= k, rough_size(_column(work, k)), -1), axis=1), INT32)
    places = rows[:, 0]
    swapped = pick(work, 1, where(places == k, best, where(places == best, k, places)), batch_dims=1)
    pivot_row = pick(work, 1, best, batch_dims=1)
    pivot = _column(pivot_row, k)
    return swapped, best, pivot_row, _column(swapped, k) / where(pivot == 0, 1, pivot)


def _eliminate(k: Array, work: Array) -> tuple[Array]:
    """Take the pivot's row from those below."""
    (rows, columns), (swapped, best, pivot_row, factors) = numbering(work), _pivoted(k, work)
    # A swap that negates one of its rows changes neither the solution nor the determinant: no parity to keep.
    finished = where((rows == k) & (best[..., None] != k), -swapped, swapped)
    return (where((rows > k) & (columns > k), swapped - factors * pivot_row, finished),)


def _decompose(k: Array, work: Array, partners: Array) -> tuple[Array, Array]:
    """As `_eliminate`, but keep the factors where the zeros would be, and note the swap."""
    (rows, columns), (swapped, best, pivot_row, factors) = numbering(work), _pivoted(k, work)
    below = where(columns == k, factors, swapped - factors * pivot_row)
    return where((rows > k) & (columns >= k), below, swapped), where(numbering(partners)[1] == k, best, partners)


def packed_lu(a: Array) -> tuple[Array, Array]:
    work, steps = flattened(a).copy(), min(a.shape[-2:])
    work, partners = _sweep(_decompose, range(steps), work, zeros((len(work), steps), INT32, device=a.device))
    return reshaped(work, a.shape), reshaped(partners, (*a.shape[:-2], steps))


def _substitute(upper: Array, k: Array, x: Array) -> tuple[Array]:
    """Take unknown `k` out of the equations above it. Its own row still awaits its division."""
    coefficients = _column(upper, k)
    return (where(numbering(x)[0] < k, x - coefficients * (_row(x, k) / _row(coefficients, k)), x),)


def substituted(upper: Array, b: Array) -> Array:
    (x,) = _sweep(partial(_substitute, upper), range(upper.shape[-1] - 1, 0, -1), b)
    return x / diagonal(upper, 0, -2, -1)[..., None]


def eliminated(a: Array, b: Array, mends: bool) -> tuple[Array, Array]:
    n = a.shape[-1]
    (work,) = _sweep(_eliminate, range(n - 1), concatenate([flattened(a), flattened(b)], axis=2))
    if mends:
        rows, columns = numbering(work)
        work = where((rows == columns) & (work == 0), float(np.finfo(a.dtype).eps), work)
    x = substituted(work[..., :n], work[..., n:])
    return reshaped(x, b.shape), reshaped(diagonal(work, 0, 1, 2), a.shape[:-1])


def _deflate(k: Array, work: Array) -> tuple[Array]:
    """Take the part that column `k` explains from the rest. Square roots are left to the end."""
    rows, columns = numbering(work)
    below = _column(work, k)
    explained = divided(below, _row(below, k).real) * below.conj().mT
    return (where((columns > k) & (rows >= columns), work - explained, work),)


def lower_factor(a: Array) -> Array:
    (work,) = _sweep(_deflate, range(a.shape[-1] - 1), flattened(a))
    pivots = diagonal(work, 0, 1, 2).real
    (rows, columns), roots = numbering(work), where(pivots < 0, pivots, sqrt(pivots))[:, None, :]
    return reshaped(where(rows > columns, divided(work, roots), where(rows == columns, roots, 0)), a.shape)


def _reflected(x: Array, normal: Array, tau: Array) -> Array:
    return x - tau * normal * multiplied(normal.conj().mT, x)


def _normal(packed: Array, k: Array) -> Array:
    """Return the vector of reflection `k`, from a column that holds it below the diagonal."""
    rows, _ = numbering(packed)
    return where(rows > k, packed, rows == k)


def _reflection(current: Array, k: Array) -> tuple[Array, Array]:
    """Return the factor `tau` for a column, and the column with its image at row `k` and the normal below that."""
    rows, _ = numbering(current)
    head, limits = _row(current, k), np.finfo(current.dtype)
    unwanted = sums_extremes.max(where(rows > k, rough_size(current), 0), axis=1, keepdims=True)
    if current.dtype.kind == "c":
        unwanted = maximum(unwanted, abs(head.imag))
    is_done = unwanted < limits.tiny if limits.bits == 32 else unwanted == 0  # float32 subnormals may be flushed
    # Past the rank of a matrix its columns dwindle, step by step, to subnormals. Scaled, they keep Q orthogonal.
    scale = where(is_done, 1, maximum(unwanted, abs(head.real)))
    scaled, first = divided(current, scale), divided(head, scale)
    length = sqrt(sums_extremes.sum(where(rows >= k, squared_size(scaled), 0), axis=1, keepdims=True))
    image = -copysign(length, head.real)
    packed = where(rows > k, scaled / (first - image), image * scale)
    return where(is_done, 0, divided(image - first, image)), where(is_done, current, packed)


def _factor(k: Array, work: Array, taus: Array) -> tuple[Array, Array]:
    """Reflect column `k` onto the diagonal, and keep the reflection where the zeros would be."""
    rows, columns = numbering(work)
    tau, packed = _reflection(_column(work, k), k)
    moved = where(columns == k, packed, _reflected(work, _normal(packed, k), tau.conj()))
    return where((rows >= k) & (columns >= k), moved, work), where(numbering(taus)[1] == k, tau, taus)


def _accumulate(work: Array, taus: Array, k: Array, q: Array) -> tuple[Array]:
    return (_reflected(q, _normal(_column(work, k), k), _column(taus, k)),)


def reflections(a: Array, columns: int) -> tuple[Array, Array, Array]:
    batch, count, work = a.shape[:-2], min(a.shape[-2:]), flattened(a).copy()
    work, taus = _sweep(_factor, range(count), work, zeros((len(work), 1, count), a.dtype, device=a.device))
    (q,) = _sweep(partial(_accumulate, work, taus), reversed(range(count)), identities(work, columns).copy())
    return reshaped(work, a.shape), reshaped(taus, (*batch, count)), reshaped(q, (*a.shape[:-1], columns))


def most_jacobi_sweeps(n: int) -> int:
    """Most matrices take about 10. Values that crowd ever closer to one point take most: 37 for 512 in float64."""
    return 10 + 5 * n.bit_length()


def _is_large(g: Array, a: Array, b: Array, epsilons: float, is_hermitian: bool) -> Array:
    """Tell whether `g` counts in `[[a, g], [g', b]]`. The kernels' `Tolerance` gives the reasons."""
    eps, mean = float(np.finfo(a.dtype).eps), sqrt(abs(a)) * sqrt(abs(b))
    if is_hermitian:
        return abs(g) > epsilons * eps * maximum(mean, 2**-8)
    return (abs(g) > epsilons * eps * mean) & (minimum(a, b) > eps**3)


def _rotate(is_hermitian: bool, round: Array, a: Array, *vectors: Array) -> tuple[Array, ...]:
    """Rotate each column with its opponent in this round of a tournament. One without any meets itself."""
    (rows, own), n = numbering(a), a.shape[-1]
    last = n - 1 + n % 2
    other = where(own == last, round, where(own == round, own if n % 2 else last, (2 * round - own) % last))
    opposite = pick(a, 2, other)
    first = diagonal(a, 0, 1, 2).real if is_hermitian else sums_extremes.sum(squared_size(a), axis=1)
    g = diagonal(opposite, 0, 1, 2) if is_hermitian else sums_extremes.sum(a.conj() * opposite, axis=1)
    g, second = where(own < other, g, pick(g, 1, other).conj()), pick(first, 1, other)
    is_due, gap = _is_large(g, first, second, 0.5, is_hermitian) & (own != other), (second - first) / 2
    adjacent = abs(gap) + hypot(gap, abs(g))
    hypotenuse = where(where(gap == 0, own < other, gap > 0), 1, -1).astype(gap.dtype) * hypot(adjacent, abs(g))
    sine = where(is_due, divided(g, hypotenuse), 0)[:, None, :]
    compute(sine)
    versine = squared_size(sine) / (1 + sqrt(1 - squared_size(sine)))
    a, *turned = (x - (versine * x + sine.conj() * pick(x, 2, other)) for x in (a, *vectors))
    if is_hermitian:
        a = where((rows == other) & (sine != 0), 0, a - (versine.mT * a + sine.mT * pick(a, 1, other)))
    return a, *turned


def rotated(a: Array, is_hermitian: bool, has_vectors: bool) -> tuple[Array, Array, Array]:
    """Also return whether each matrix has yet to converge. It cannot wait to see, so it sweeps more than most need."""
    batch, n, work = a.shape[:-2], a.shape[-1], flattened(from_lower(a) if is_hermitian else a).copy()
    rounds = [*range(n - 1 + n % 2)] * (n > 1) * min(3 * n, most_jacobi_sweeps(n))
    work, *vectors = _sweep(partial(_rotate, is_hermitian), rounds, work, *[identities(work).copy()] * has_vectors)
    (rows, columns), square = numbering(work), work if is_hermitian else multiplied(adjoint(work), work)
    values = diagonal(square, 0, 1, 2).real
    is_left = _is_large(square, values[..., None], values[:, None], 4 * n**0.5, is_hermitian) & (rows < columns)
    is_moving = reshaped(sums_extremes.any(is_left, axis=(1, 2)), (*batch, 1))
    return reshaped(work, a.shape), reshaped(vectors[0] if vectors else work, a.shape), is_moving
