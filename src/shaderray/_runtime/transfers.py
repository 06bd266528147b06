"""Moves data to and from the host. A read is also when the checks that a value rests on are looked at."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._compiler.limits import require_fit
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Check, Node, in_use
from shaderray._graph.primitives import COPY, EMPTY, SCALAR, STORED
from shaderray._graph.tracing import HiddenValueError, Purpose, elsewhere, hiding, running, stack
from shaderray._graph.view import View, contiguous, host_view, inverse_permutation
from shaderray._graph.wording import calling_operation
from shaderray._runtime.backend import Bytes, Device
from shaderray._runtime.evaluation import compute
from shaderray._runtime.known_values import become_scalar, computed_on_host, is_exact, known_element
from shaderray._runtime.pool import Gone

_REMEMBERED_BYTES = 1 << 16  # a buffer up to this size is downloaded whole, and once
_PAGE_BYTES = 1 << 12  # of a larger one, around an element that is read
_SCALAR_DEPTH = 4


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


def read_number(cell: Cell, view: View, operation: str, purpose: Purpose) -> Any:
    """As `download`, for one element, as a Python number."""
    node = cell.node
    is_here = node.op == SCALAR and not running and not node.checks and node.dtype is view[0]
    return (node.attr if is_here else download(cell, view, operation, purpose)).item()


def require_passed(checks: Sequence[Check]) -> None:
    for check in failed(checks):
        check.passed = check.raises_once
        raise check.error(_value(check))


def failed(checks: Sequence[Check]) -> Iterator[Check]:
    """Yield the checks that do not hold. Where the device can, all their values come in one download."""
    unknown = [*{check.node: None for check in checks if not check.passed and check.node.host is None}]
    if len(unknown) > 1 and not running and len({node.device for node in unknown}) == 1:
        backend = unknown[0].device._backend
        with backend.lock:
            compute(unknown[0].device, unknown)
            if backend.interpreter and (board := backend.interpreter.side_by_side(unknown)):
                for node, data in zip(unknown, _look_at(board, 0, board.nbytes).reshape(-1, 8)):
                    node.host = 0, data[: node.nbytes]
    return (check for check in checks if not settle(check))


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
    if node.pending and not node.shape and not running and _rests_on_elements(node):
        _compute_on_host(node)
    if node.op == SCALAR:
        return np.full(view.shape, node.attr) if view.shape else node.attr.copy()
    if _is_better_copied(node, view):
        order = view.memory_order()
        ordered = view.transpose(order)
        node = Node(COPY, view.dtype, ordered.shape, node.device, ((node, ordered),))
        view = contiguous(view.dtype, ordered.shape).transpose(inverse_permutation(order))
    if node.nbytes <= _REMEMBERED_BYTES:
        return host_view(_look_at(node, 0, node.nbytes), view).copy(order="K")
    compute(node.device, [node])
    low, high = view.byte_extent()
    data = host_view(node.device._backend.download(node, low, high), view, -low)
    is_dense = data.nbytes == high - low and min(view.strides, default=1) > 0
    return data if is_dense else data.copy(order="K")


def _look_at(node: Node, start: int, stop: int) -> Bytes:
    """Return some bytes of `node`, which it remembers."""
    if node.host is None or type(node.buffer) is Gone or (node.host[0], node.host[1].nbytes) != (start, stop - start):
        compute(node.device, [node])
        node.host = start, node.device._backend.download(node, start, stop)
    data: Bytes = node.host[1]
    return data


def _rests_on_elements(node: Node, depth: int = _SCALAR_DEPTH) -> bool:
    """Tell whether a pending scalar is an element of a stored array, or a little exact arithmetic on such."""
    if node.shape or node.checks or not node.inputs or not depth:
        return False
    source, view = node.inputs[-1]
    if node.op == COPY:
        return source.op in STORED or known_element(source, view) is not None
    return is_exact(node.op, node.dtype, view.dtype) and all(
        known_element(source, view) is not None
        or (source.pending and view.dtype == source.dtype and _rests_on_elements(source, depth - 1))
        for source, view in node.inputs
    )


def _compute_on_host(node: Node) -> None:
    """Download the elements. An array's second comes with its neighbours, which a loop is likely to ask for next."""
    if node.op != COPY:
        for source, _ in node.inputs:
            if source.pending and not source.shape:
                _compute_on_host(source)
        if scalar := computed_on_host(node.op, node.dtype, node.inputs):
            become_scalar(node, scalar.attr)
        return
    source, view = node.inputs[0]
    if known_element(source, view) is None:
        start, stop = view.byte_extent()
        if source.host is not None and source.nbytes <= _REMEMBERED_BYTES:
            start, stop = 0, source.nbytes
        elif source.host is not None:
            start = start & -_PAGE_BYTES
            stop = min(start + _PAGE_BYTES, source.nbytes)
        _look_at(source, start, stop)
    if node.pending and (value := known_element(source, view)) is not None:
        become_scalar(node, value)


def _is_better_copied(node: Node, view: View) -> bool:
    """Tell whether to compact the view on the device, rather than compute or download all that it spans."""
    low, high = view.extent()
    if node.op in STORED:
        return node.nbytes > _REMEMBERED_BYTES and high - low > 2 * view.size
    # A node that is read a second time gets stored by the copy's own plan, where that is worth it.
    return 2 * view.size <= node.size and node.nbytes > _REMEMBERED_BYTES
