"""Refusals of what is too large: for a device's buffers, or for the 32 bits in which shaders count."""

from shaderray._graph.dtypes import INT32, INT64, DType
from shaderray._shader.target import Target

SMALL = 1 << 14  # elements; less work than this is not worth compiling a long shader for
MOST_ELEMENTS = 1 << 31  # along an axis that is walked or indexed
MOST_POSITIONS = 1 << 32  # that a word can tell apart
MOST_STEPS = MOST_POSITIONS - (1 << 24)  # of a team's walk along an axis, whose last turn runs past the end

IN_CHUNKS = "work on slices, or on a Dask array with these arrays as its chunks"


class TooManyParts(MemoryError):
    """A launch needs more bindings than the device has."""


def require_fit(size: int, dtype: DType, target: Target, operation: str) -> None:
    if size * dtype.itemsize > target.max_bytes and size > MOST_POSITIONS:
        raise MemoryError(
            f"{operation}: {size:,} elements of {dtype} are past the limit of 2**32 in one stored array; {IN_CHUNKS}"
        )


def require_modest(size: int, dtype: DType, target: Target, operation: str) -> None:
    """For the kernels that reckon with words and entries of their own, and need some bits to spare."""
    if size * dtype.itemsize > target.max_bytes and (size > MOST_ELEMENTS or size * dtype.itemsize > MOST_POSITIONS):
        raise MemoryError(
            f"{operation}: {size:,} elements of {dtype} are past the limit of 2**31 elements or 4 GiB that its 32-bit "
            f"positions set; {IN_CHUNKS}"
        )


def require_one_binding(size: int, dtype: DType, target: Target, operation: str) -> None:
    if size * dtype.itemsize > target.max_bytes:
        raise MemoryError(
            f"{operation}: {size:,} elements of {dtype} take {size * dtype.itemsize:,} bytes, past the device's "
            f"binding limit of {target.max_bytes:,} bytes; use a smaller dtype, {IN_CHUNKS}"
        )


def require_countable(count: int, operation: str, limit: int = MOST_ELEMENTS) -> None:
    if count > limit:
        most = f"2**{limit.bit_length() - 1}" if limit.bit_count() == 1 else f"{limit:,}"
        raise MemoryError(
            f"{operation}: {count:,} elements in a row are past the limit of {most} that 32-bit positions set; keep "
            f"them on several axes, {IN_CHUNKS}"
        )


def index_dtype(size: int) -> DType:
    """Return the narrower dtype that holds every position on an axis, and its size too."""
    return INT32 if size < MOST_ELEMENTS else INT64


def sorts_values(dtype: DType, target: Target) -> bool:
    """Tell whether elements are sorted as they are, and not as entries, which are larger."""
    return dtype.itemsize >= 4 and not target.draws
