"""Sparse arrays from diagonals, and from Kronecker's products."""

import operator
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.conversion import as_arrays, cast, common_device, from_host
from shaderray._array.ndarray import Array, DTypeLike
from shaderray._devices.registry import resolve, using
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.creation.arrays import ones
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import minimum
from shaderray._runtime.backend import Device
from shaderray._scipy.sparse import arguments, entries, patterns
from shaderray._scipy.sparse.arrays import coo_array, csr_array, sparray
from shaderray._scipy.sparse.entries import Entries
from shaderray._scipy.sparse.patterns import Pattern, taken

_UNSET: Any = object()


def _length(shape: tuple[int, int], offset: int, operation: str) -> int:
    length = min(shape[0] + offset, shape[1] - offset, *shape)
    if length < 0:
        raise ValueError(f"{operation}: Offset {offset} is out of bounds for shape {shape}")
    return length


def _banded(shape: tuple[int, int], offsets: list[int], device: Device, name: str) -> tuple[Pattern, Array]:
    """Return the pattern of some diagonals, and the place of each entry among theirs when they lie end to end."""
    starts = np.cumsum([0, *(_length(shape, offset, name) for offset in offsets)])
    count, order = patterns.require_indexable(int(starts[-1]), name), np.argsort(offsets)
    with patterns.apart_from_traces():
        ascending, firsts = (from_host(np.array(x, np.int32)[order], device, name) for x in (offsets, starts[:-1]))
        rows = build.iota(shape[0], device)
        leftmost = patterns.places_in(ascending, -rows)
        pointers = patterns.pointers_of(patterns.places_in(ascending, shape[1] - rows) - leftmost)
        rows, numbers = patterns.spread(pointers, count)
        diagonals = taken(leftmost, rows) + numbers
        columns = rows + taken(ascending, diagonals)
        places = patterns.constant(taken(firsts, diagonals) + minimum(rows, columns))
        return patterns.compressed(shape, pointers, columns, is_canonical=True), places


def diags_array(
    diagonals: Any, /, *, offsets: Any = 0, shape: Any = None, format: str | None = None, dtype: DTypeLike = _UNSET
) -> sparray:
    """Return an array with these diagonals, each a vector or a number. By default it is a `csr_array`.

    >>> sr.scipy.sparse.diags_array([1.0, -2.0], offsets=[-1, 0], shape=(2, 2)).toarray().tolist()
    [[-2.0, 0.0], [1.0, -2.0]]
    """
    name, numbers = "diags_array", list(integers(offsets))
    is_single = not np.ndim(offsets)
    if is_single and len(diagonals) and np.ndim(diagonals[0]):
        raise ValueError(f"{name}: Different number of diagonals and offsets")
    vectors = [x[None] if not x.ndim else x for x in as_arrays(name, *([diagonals] if is_single else diagonals))]
    if len(vectors) != len(numbers) or not numbers:
        raise ValueError(f"{name}: Different number of diagonals and offsets, {len(vectors)} and {len(numbers)}")
    if len(set(numbers)) != len(numbers):
        raise ValueError(f"{name}: offset array contains duplicates")
    size = arguments.as_matrix_shape((len(vectors[0]) + abs(numbers[0]),) * 2 if shape is None else shape, name)
    common = np.result_type(*(x.dtype for x in vectors))
    if dtype is _UNSET:
        dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else FLOAT64 for x in vectors))
        if dtype != common:
            message = f"Input has data type {common}, but the output has been cast to {dtype}. Pass dtype, or None"
            warnings.warn(f"{message} to keep that of the input, as SciPy will", FutureWarning, stacklevel=2)
    wanted, pieces = arguments.as_dtype(common if dtype is None else dtype, name), []
    for x, offset in zip(vectors, numbers):
        length = _length(size, offset, name)
        if x.ndim > 1 or 1 != len(x) < length:
            raise ValueError(f"{name}: Diagonal length {x.shape} at offset {offset} does not agree with shape {size}")
        pieces.append(build.stretch(cast(x[:length], wanted), (length,)))
    pattern, places = _banded(size, numbers, pieces[0].device, name)
    return csr_array._of(entries.pruned(Entries(pattern, taken(concatenate(pieces), places)))).asformat(format)


def eye_array(
    m: int, n: int | None = None, *, k: int = 0, dtype: DTypeLike = float, format: str | None = None
) -> sparray:
    """Return an array with ones on a diagonal. By default it is a `csr_array`.

    >>> sr.scipy.sparse.eye_array(2, k=1, dtype=int).toarray().tolist()
    [[0, 1], [0, 0]]
    """
    shape = arguments.as_matrix_shape((int(m), int(m if n is None else n)), "eye_array")
    pattern, _ = _banded(shape, [operator.index(k)], resolve(None), "eye_array")
    data = ones(pattern.entries, arguments.as_dtype(dtype, "eye_array"))
    return csr_array._of(Entries(pattern, data)).asformat(format)


def device_of(operands: Sequence[Any], operation: str) -> Device:
    """Return the device of some arrays, which may be sparse or dense, ours or SciPy's."""
    return common_device([x.data if isinstance(x, sparray) else x for x in operands], operation)


def kron(A: Any, B: Any, format: str | None = None) -> sparray:
    """Return Kronecker's product of two sparse or dense arrays. By default it is a `coo_array`.

    >>> sr.scipy.sparse.kron(sr.scipy.sparse.eye_array(2), [[1, 2]]).toarray().tolist()
    [[1.0, 2.0, 0.0, 0.0], [0.0, 0.0, 1.0, 2.0]]
    """
    with using(device_of((A, B), "kron")):
        found = entries.kronecker(coo_array(A)._entries, coo_array(B)._entries)
    return coo_array._of(found).asformat(format)


def kronsum(A: Any, B: Any, format: str | None = None) -> sparray:
    """Return `kron(I, A) + kron(B, I)`, for square arrays. By default it is a `csr_array`.

    >>> sr.scipy.sparse.kronsum([[1, 2], [0, 3]], [[10]]).toarray().tolist()
    [[11, 2], [0, 13]]
    """
    with using(device_of((A, B), "kronsum")):
        a, b = coo_array(A), coo_array(B)
        for name, x in (("A", a), ("B", b)):
            if x.shape[0] != x.shape[1]:
                raise ValueError(f"kronsum: {name} is not square, but of shape {x.shape}")
        like_a, like_b = (eye_array(x.shape[0], dtype=x.dtype) for x in (a, b))
        total: sparray = kron(like_b, a, "csr") + kron(b, like_a, "csr")
    return total.asformat(format)
