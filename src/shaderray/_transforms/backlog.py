"""Bounds laziness after the fact, for a graph that grew under a trace.

By then the trace has let go of its values, so each is freed as soon as its last reader has run.
"""

from collections import deque
from collections.abc import Iterable
from operator import attrgetter

from shaderray._compiler.snapshot import pending_nodes
from shaderray._devices.evaluation import compute
from shaderray._devices.laziness import _NODES, _NODES_AT_A_STORE
from shaderray._graph.node import Node
from shaderray._graph.primitives import STORED, WRITES


def catch_up(roots: Iterable[Node]) -> None:
    """Queue the work for `roots` in pieces of the usual size, oldest first, and leave the last piece pending."""
    waiting = deque(sorted(pending_nodes([root for root in roots if root.pending]), key=attrgetter("serial")))
    while len(waiting) > _NODES:
        piece = [waiting.popleft()]
        # Cutting after a node that is stored anyway, and not before a write, keeps fusion and updates in place.
        while len(piece) < (_NODES_AT_A_STORE if piece[-1].op in STORED and waiting[0].op not in WRITES else _NODES):
            piece.append(waiting.popleft())
        read = {source for node in piece for source, _ in node.inputs}
        ends = [node for node in piece if node not in read and node.nbytes <= node.device._backend.target.max_bytes]
        del piece, read
        for device in {node.device for node in ends}:
            compute(device, [node for node in ends if node.device is device])
