"""The primitives. Any other `Node.op` is elementwise, and is named after NumPy's ufunc where there is one.

A node's memory holds its `shape` in C order. The comments give each primitive's inputs and `attr`.
"""

from typing import NamedTuple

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

# Elementwise operations that are no ufunc.
COPY = "copy"
CAST = "cast"
WHERE = "where"

# These have kernels of their own, so their results are always in memory.
STORED = frozenset({DATA, EMPTY, UPDATE, REDUCE})


class Reduction(NamedTuple):
    op: str  # an associative elementwise operation
    axes: int
    is_check: bool = False  # it guards other work, and is left out of the count of launches
