"""What Dask asks of a chunk: a size, and frames to send."""

import pickle
from typing import Any

from shaderray._array import checks
from shaderray._array.ndarray import Array
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.execution import compute
from shaderray._numpy.io import pickling
from shaderray._runtime.evaluation import may_store_unasked


def settled_size(x: Array) -> int:
    """Compute `x`, and return its bytes.

    A worker asks this as each task ends. A chunk that stayed pending would keep alive the inputs that Dask then
    counts as freed, and leave its work to whichever thread reads it.
    """
    node = x._cell.node
    if x.size and may_store_unasked(node):
        compute(x)
    return min(x.nbytes, node.nbytes)  # a broadcast stores fewer


def serialize(x: Array, context: Any = None) -> tuple[dict[str, Any], list[memoryview]]:
    """Return what a pickle holds, with the elements as a frame of their own. Only a transfer has a `context`."""
    try:
        before, data, after = pickling.arguments(x)
    except Exception as error:
        if context is None:  # it is being spilled, and Dask will keep it in memory instead
            raise
        # A task waits for ever for a chunk that cannot be sent. So the error travels, and comes when that is read.
        return {"failure": pickle.dumps((x.shape, x.dtype, x.device, type(error), error.args))}, []
    return {"before": before, "after": after}, [data.data]


def deserialize(header: dict[str, Any], frames: list[memoryview]) -> Any:
    if "failure" not in header:
        return pickling._restore(*header["before"], *frames, *header["after"])
    shape, dtype, device, kind, args = pickle.loads(header["failure"])
    zero = checks.largest(zeros(1, "uint32", device=device))
    return checks.checked(zeros(shape, dtype, device=device), zero, 0, lambda _: kind(*args))
