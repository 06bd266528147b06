"""The primitives. Any other `Node.op` is elementwise, and is named after NumPy's ufunc where there is one.

A node's memory holds its `shape` in C order. The comments give each primitive's inputs and `attr`.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import COMPLEX128, UINT64, DType
from shaderray._graph.view import Shape

DATA = "data"  # computed: its value is in `Node.buffer`
EMPTY = "empty"  # memory with no defined content
SCALAR = "scalar"  # attr: a 0-d NumPy array, which reaches kernels as a run-time parameter
IOTA = "iota"  # 0, 1, 2 ... in an integer dtype

# (source, *indices). With k indices, the source has k leading axes before the node's own shape:
# out[c] = source[indices[0][c], ..., indices[k - 1][c], c]. Negative indices count from the end.
GATHER = "gather"
# (background, piece); attr: the corner at which the piece lies on the background.
PAD = "pad"
# (old, value): all of the memory of `old`, with `value` in the place of its view.
UPDATE = "update"
# (x,); attr: a `Reduction`. The node's shape is that of x without its last `axes` axes.
REDUCE = "reduce"
# (old, value, *indices): as an update, at the places that a gather from `old` would read. Where indices repeat,
# the values must too. A fragment shader cannot run this.
SCATTER = "scatter"
# (values, initial, *indices): `initial`, with each value folded into the place that a gather from it would read. Along
# an axis of size 1 in `initial`, all go to one place. attr: one of `ATOMIC_FOLDS`. A fragment shader cannot run this.
SCATTER_REDUCE = "scatter_reduce"
SCAN = "scan"  # (x,); attr: an associative elementwise operation, to fold along the last axis
# (x,), not complex: the stable order along its last axis, which has at least two elements. attr: true if x is a vector
# of random uint64.
SORT = "sort"
SORTED = "sorted"  # (x,), likewise: its values in that order
SEARCH = "search"  # (sorted vector, values); attr: a `Bisection`
# (vector of bools,): its bits, in whole tiles, and then the count of each tile. Only a compute shader can run this.
MARKS = "marks"
PLACES = (
    "places"  # (such a node, the running sum of its counts), both whole: the places of the true elements. Likewise.
)
MATMUL = "matmul"  # (a, b), of int32, int64, float32, float64 or complex; attr: a `Product`
# (signal, taps), of those dtypes: along the last axis, the sum of signal[i - overhang + j] * taps[j] over the samples
# that exist. Only a target that `multiplies_in_tiles` can run this.
CORRELATE = "correlate"
# (z, roots of unity), then a chirp and its response if the length has no `radices`, and then weights if it is real.
FFT = "fft"  # attr: a `Fourier`
# The factorisations take stacks of matrices, of floats or complex numbers. A fragment shader cannot run them.
# (a,) or (a, b); attr: an `Elimination`. The node is flat. It holds all the solutions, in C order, and then a flag of
# `FLAG_BYTES`, which starts with a number that is not zero if any pivot is. With nothing to solve for, it has the
# shape of the diagonals, and holds pivots whose products are the determinants.
SOLVE = "solve"
# (a,): the node's matrices have a row for each column of LAPACK's packed LU, and then one of its pivots' numbers.
LU = "lu"
TRIANGULAR = "triangular"  # (a, b): the solutions with the upper triangle of a
CHOLESKY = "cholesky"  # (a,): the lower factor, from the lower triangle. A pivot below zero is left on the diagonal.
# (a,); attr: the shape of a matrix. The node's last axis holds LAPACK's packed QR, by columns, and then the taus.
HOUSEHOLDER = "householder"
ORTHOGONAL = "orthogonal"  # (such a node,), with its attr: the first columns of Q, as rows
# (a,), Hermitian and scaled to elements near 1; attr: whether vectors are wanted. The node's matrices have a row of
# ascending eigenvalues, and then a row for each vector.
HERMITIAN = "hermitian"
# (a,), square and scaled likewise, or (such a node,); attr: a `Jacobi`. The node's last axis holds the matrix, by
# columns, after some sweeps to make those orthogonal; the product of the rotations, if that is wanted; and two flags:
# whether the last sweep of the node before still had work to do, and whether its own did.
JACOBI = "jacobi"
# (a,), small and not wide; attr: a `Spectrum`. The node's last axis holds the values in NumPy's order; each matrix of
# vectors, reduced and in C order; and a flag that is not zero if the matrix is not finite, or did not converge.
SPECTRUM = "spectrum"
# (heights,), of uint32 or float64, none negative; attr: a `Distance`. For each place along an axis, as int32: the first
# place on its line whose height and distance together are least.
ENVELOPE = "envelope"
CUSTOM = "kernel"  # a user's own WGSL; attr: a `Custom`
# The steps of a function, which only the host sees as one node; attr: a `Body`, and its arguments.
MACRO = "macro"
STORED_MACRO = "stored_macro"  # its last step has a kernel of its own

# Elementwise operations that are no ufunc.
COPY = "copy"
CAST = "cast"
WHERE = "where"
COMPLEX = "complex"  # (real, imaginary)
FROM_BFLOAT16 = "from_bfloat16"  # (uint16,): the float32 whose upper half it is
LONG_MULTIPLY = "long_multiply"  # of floats that have a second exponent, each pair held as a complex number
TALLY = "tally"  # (mask, x): x + 1j where the mask is true, and else 0. So one sum gives both a total and a count.
TALLIED_MEAN = "tallied_mean"  # (such a sum,): its total over its count
# (place, x), of at most 32 bits: a uint64 whose lower word is the place. It is least for the first extreme, or NaN.
RANKED_PLACES = {"maximum": "place_of_maximum", "minimum": "place_of_minimum"}
ORDER_STATISTIC = "order_statistic"  # (int32 rank, *real numbers): the one of that rank among them, with NaN last
# For gradients, in which zero times anything is zero. Both take floats or complex numbers.
IF_USED = "if_used"  # (cotangent, term): the term, with 0 for NaN where the cotangent is zero
TIMES = "times"  # (a, b): the product, with 0 for NaN where either is zero

FACTORISATIONS = frozenset({SOLVE, LU, TRIANGULAR, CHOLESKY, HOUSEHOLDER, ORTHOGONAL, HERMITIAN, JACOBI, SPECTRUM})
# These have kernels of their own, so their results are always in memory.
STORED = frozenset({DATA, EMPTY, UPDATE, SCATTER, REDUCE, SCAN, SORT, SORTED, SEARCH, MATMUL, FFT, CUSTOM})
STORED |= {SCATTER_REDUCE, MARKS, PLACES, CORRELATE, ENVELOPE, STORED_MACRO, *FACTORISATIONS}
MACROS = frozenset({MACRO, STORED_MACRO})
WRITES = frozenset({UPDATE, SCATTER})  # these may take over the memory of their first input
# These load each element of their inputs several times, or many elements in one thread.
REREADING = frozenset({SCAN, SORTED, SEARCH, MATMUL, CORRELATE, FFT, MARKS})

# Each with the kinds of dtype that it takes.
ATOMIC_FOLDS = dict.fromkeys(("add", "maximum", "minimum"), "iuf") | dict.fromkeys(("fmax", "fmin"), "f")
ATOMIC_FOLDS |= dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), "biu")

SKIPPING_NAN = {"fmax": "maximum", "fmin": "minimum"}  # each with the fold that it is where there is no NaN

MARKED_TILE = 32 * 256  # elements: a word for each thread of a workgroup
LARGEST_RADIX = 61
MOST_TAPS = 1 << 15  # that one workgroup sums, within its limit of loop turns
MOST_SITES = 1 << 15  # on a line of an `ENVELOPE`, which one thread may walk within its limit of loop turns
MOST_REFLECTED_ROWS = 1 << 14  # one workgroup walks down a panel, within its limit of loop turns
MOST_SMALL_COLUMNS, MOST_SMALL_ELEMENTS = 32, 2048  # of a matrix for `SPECTRUM`, which has one workgroup at most
MOST_THREAD_COLUMNS = 4  # of a square matrix whose spectrum one thread finds
JACOBI_FLAGS = 2
FLAG_BYTES = 16  # the widest store
SOLVE_NOTES = 2  # columns of working memory beside a system, for its swaps and its pivots
# Between these magnitudes the terms of gammaln's reflection formula may cancel, so it has an operation of its own.
GAMMA_NEAREST, GAMMA_FARTHEST = 1, 128
MOST_BESSEL_STEPS = 3000  # of a recurrence over orders, within one element's limit of loop turns


class Reduction(NamedTuple):
    op: str  # an associative elementwise operation
    axes: int
    is_check: bool = False  # it guards other work, and is left out of the count of launches


class Bisection(NamedTuple):
    side: str  # "left" or "right"
    is_even: bool = False  # they are floats, likely in equal steps, so that a guess may spare the search


class Product(NamedTuple):
    """Numbers of axes. Those of a are (batch, rows, inner), and those of b are (batch, inner, columns)."""

    rows: int = 1
    inner: int = 1
    columns: int = 1

    def groups(self, a: Shape, b: Shape) -> tuple[Shape, Shape, Shape, Shape]:
        """Return the shapes of the batch, the rows, the inner axes and the columns."""
        batch = len(a) - self.rows - self.inner
        return a[:batch], a[batch : batch + self.rows], a[batch + self.rows :], b[batch + self.inner :]


class Fourier(NamedTuple):
    is_inverse: bool
    axis: int  # negative
    factor: float  # by which the result is scaled
    # The forward transform takes 2 n real numbers to their first n + 1 terms, and the inverse goes back, along the last
    # axis only. Both go through a complex transform of length n.
    is_real: bool = False


class Elimination(NamedTuple):
    inverts: bool  # the right side is the identity
    mends: bool  # a pivot of zero is taken to be the dtype's epsilon


class Jacobi(NamedTuple):
    size: int
    has_vectors: bool
    is_first: bool
    sweeps: int


class Spectrum(NamedTuple):
    is_hermitian: bool  # eigenvalues, from the lower triangle; otherwise singular values
    has_vectors: bool
    is_complete: bool = True  # the columns of `U` past the rank must be orthonormal too


class Distance(NamedTuple):
    metric: str  # "euclidean", which is squared, "taxicab" or "chessboard"
    axis: int  # negative
    spacing: float  # 1 for integers


class Custom(NamedTuple):
    name: str
    source: str
    grid: tuple[int, int, int] | None  # of workgroups; an elementwise kernel gets as many as its result needs
    words: tuple[int, ...]  # its parameters
    is_cleared: bool = False  # the first input is no argument, but what the result holds at the start


def radices(length: int) -> list[int] | None:
    """Return the factors of `length` for the passes of an FFT, or None if one would be too large."""
    found = []
    for radix in (4, *range(2, LARGEST_RADIX + 1)):
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found if length == 1 else None


def overhang(samples: int, taps: int, results: int) -> int:
    """Return how far the first window of a correlation starts before the signal, in any of NumPy's modes."""
    return (results + taps - samples) // 2


def accumulator_words(op: str, dtype: DType) -> int:
    """Return how many words each place of a `SCATTER_REDUCE` needs, in its largest buffer."""
    if op in ("maximum", "minimum", *SKIPPING_NAN):
        return 1
    return max(dtype.itemsize // 4, 1) + 2 * (dtype.kind == "f")


def entry_dtype(dtype: DType) -> DType:
    """Return a dtype of the size of a sort's entry. It only names the layout: a key beside a 32-bit place."""
    return COMPLEX128 if dtype.itemsize == 8 else UINT64
