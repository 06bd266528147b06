"""Moves data to and from the host. A read is also when the checks that a value rests on are looked at."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._compiler.limits import require_fit
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Check, Node, in_use
from shaderray._graph.primitives import COPY, DATA, EMPTY, SCALAR, STORED
from shaderray._graph.tracing import HiddenValueError, Purpose, elsewhere, hiding, running, stack
from shaderray._graph.view import View, contiguous, host_view, inverse_permutation
from shaderray._graph.wording import calling_operation
from shaderray._runtime.backend import Backend, Device
from shaderray._runtime.evaluation import (
    compute,
)
from shaderray._runtime.pool import Gone

_REMEMBERED_BYTES = 1 << 16  # a buffer up to this size is downloaded whole, and once


def upload(device: Device, data: NDArray[Any], dtype: DType, operation: str) -> Node:
    """Return a node that holds a snapshot of `data`, as `dtype` in C order."""
    backend = device._backend
    require_fit(data.size, dtype, backend.target, operation)
    node = Node(EMPTY, dtype, data.shape, device)
    if data.size:
        with backend.lock:
            node.set_buffer(backend.upload(np.ascontiguousarray(data, dtype).reshape(-1).view(np.uint8)))
    return node


def download(cell: Cell, view: View, operation: str, purpose: Purpose) -> NDArray[Any]:
    """Return the elements of `view` as a new NumPy array, or raise for a check that has failed."""
    if running:
        cell = in_use(cell)
    with cell.node.device._backend.lock:
        node, checks = cell.node, cell.node.checks
        if running:
            _announce_read(node, view, operation, purpose)
        data = _download(node, view) if view.size else np.empty(view.shape, view.dtype)
        require_passed(checks)
    return data


def require_passed(checks: Iterable[Check]) -> None:
    for check in checks:
        if not settle(check):
            check.passed = check.raises_once
            raise check.error(_value(check))


def _announce_read(node: Node, view: View, operation: str, purpose: Purpose) -> None:
    if (trace := hiding(node)) is not None:
        message = (
            f"{trace.name}: {calling_operation()} needs the values of a traced array ({view.dtype}, shape "
            f"{view.shape}), which has none while the function is traced. {trace.way_out}"
        )
        raise trace.refused(HiddenValueError(message))
    for trace in stack():
        trace.see_read(node, operation, purpose)
    for trace in elsewhere():
        trace.see_read_elsewhere(node, operation, purpose)


def _value(check: Check) -> int:
    return int(_download(check.node, contiguous(check.node.dtype, ())))


def settle(check: Check) -> bool:
    """Tell whether a check holds. This waits for the device, unless the answer is known."""
    if not check.passed:
        with check.node.device._backend.lock:
            check.passed = _value(check) < check.limit
    return check.passed


def _download(node: Node, view: View) -> NDArray[Any]:
    backend: Backend = node.device._backend
    if node.op == COPY and node.size == 1 and view.dtype == node.dtype and node.inputs[0][0].op in (DATA, SCALAR):
        # An element that was indexed out of an array needs no kernel.
        node, element = node.inputs[0]
        view = View(view.dtype, view.shape, (0,) * len(view.shape), element.offset)
    if node.op == SCALAR:
        return np.full(view.shape, node.attr)
    if _is_better_copied(node, view):
        order = view.memory_order()
        ordered = view.transpose(order)
        node = Node(COPY, view.dtype, ordered.shape, node.device, ((node, ordered),))
        view = contiguous(view.dtype, ordered.shape).transpose(inverse_permutation(order))
    compute(node.device, [node])
    if node.nbytes <= _REMEMBERED_BYTES:
        if node.host is None or type(node.buffer) is Gone:
            node.host = backend.download(node.buffer, 0, node.nbytes)
        return host_view(node.host, view).copy(order="K")
    low, high = view.byte_extent()
    data = host_view(backend.download(node.buffer, low, high), view, -low)
    is_dense = data.nbytes == high - low and min(view.strides, default=1) > 0
    return data if is_dense else data.copy(order="K")


def _is_better_copied(node: Node, view: View) -> bool:
    """Tell whether to compact the view on the device, rather than compute or download all that it spans."""
    low, high = view.extent()
    if node.op in STORED:
        return node.nbytes > _REMEMBERED_BYTES and high - low > 2 * view.size
    # A node that is read a second time gets stored by the copy's own plan, where that is worth it.
    return 2 * view.size <= node.size and node.nbytes > _REMEMBERED_BYTES
