"""Bounds the pending graph, in nodes and in the bytes that it alone keeps alive."""

from shaderray._compiler.snapshot import pending_nodes
from shaderray._devices.evaluation import compute, settle
from shaderray._graph.node import Cell, Node
from shaderray._graph.primitives import DATA, STORED, WRITES

# A graph is best cut at a node that has to be stored in any case, so that limit comes first.
_NODES_AT_A_STORE, _NODES = 128, 320
_KEPT_BYTES = 1 << 28
_CHECKS = 32


def bound(node: Node) -> None:
    """Start work if the graph below `node`, which is new and already in its cell, has grown too far."""
    if len(node.checks) > _CHECKS:
        compute(node.device, [check.node for check in node.checks])
        node.checks = tuple(check for check in node.checks if not settle(check))[:1]
    # The graph cannot have come to keep more than was allocated since it began.
    now = node.device._backend.pool.taken_bytes
    if node.born > now:
        node.born = now
    limit = _NODES_AT_A_STORE if node.op in STORED else _NODES
    if (node.pending <= limit and now - node.born <= _KEPT_BYTES) or not _is_overgrown(node, limit):
        return
    if node.op in WRITES:
        # The caller still holds the value being written, which may read the old array and so forbid
        # working in place. Cutting just before this update avoids that copy.
        compute(node.device, [node.inputs[0][0]])
        if not _is_overgrown(node, limit):
            return
    if node.nbytes <= node.device._backend.target.max_bytes:
        compute(node.device, [node])


def _is_overgrown(node: Node, limit: int) -> bool:
    """Replace the node's estimates by exact counts, and judge by those, so that a loop is always cut alike."""
    with node.device._backend.lock:
        pending = pending_nodes([node])
        leaves = {source for member in pending for source, _ in member.inputs if source.op == DATA}
    node.pending, node.oldest = len(pending), node.serial - len(pending) + 1
    kept_bytes = sum(leaf.nbytes for leaf in leaves if not _has_cell(leaf))
    node.born = node.device._backend.pool.taken_bytes - kept_bytes
    return node.pending > limit or kept_bytes > max(_KEPT_BYTES, 2 * node.nbytes)


def _has_cell(node: Node) -> bool:
    return any(isinstance(cell := entry(), Cell) and cell.node is node for entry in node.readers)
