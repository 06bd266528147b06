"""Bounds laziness after the fact, for a graph that grew under a trace.

By then the trace has let go of its values, so each is freed as soon as its last reader has run.
"""

from collections import deque
from collections.abc import Iterable
from operator import attrgetter
from weakref import ref

from shaderray._compiler.snapshot import pending_nodes
from shaderray._graph.node import Node
from shaderray._graph.primitives import STORED, WRITES
from shaderray._runtime.evaluation import compute

_SHORTEST, _LONGEST = 128, 320  # nodes in a piece


def catch_up(roots: Iterable[Node]) -> None:
    """Queue the work for `roots` in pieces, oldest first, and leave the last piece pending."""
    # A plan may compute some nodes early, in passing. Kept alive, those could later read memory that was overwritten.
    waiting = deque(map(ref, sorted(pending_nodes([root for root in roots if root.pending]), key=attrgetter("serial"))))
    while len(waiting) > _LONGEST:
        piece = _next_piece(waiting)
        fresh = [ref(node) for node in _pending(piece) if not node.recomputed]
        _compute(_ends(_pending(piece)))
        _forget_recomputing(_pending(fresh))


def _pending(entries: Iterable[ref[Node]]) -> list[Node]:
    return [node for entry in entries if (node := entry()) is not None and node.pending]


def _next_piece(waiting: deque[ref[Node]]) -> list[ref[Node]]:
    """Cutting after a node that is stored anyway, and not before a write, keeps fusion and updates in place."""
    piece = [waiting.popleft() for _ in range(_SHORTEST)]
    while len(piece) < _LONGEST:
        last, following = (getattr(entry(), "op", None) for entry in (piece[-1], waiting[0]))
        if last in STORED and following not in WRITES:
            break
        piece.append(waiting.popleft())
    return piece


def _ends(piece: list[Node]) -> list[Node]:
    read = {source for node in piece for source, _ in node.inputs}
    return [node for node in piece if node not in read and node.nbytes <= node.device._backend.target.max_bytes]


def _compute(nodes: list[Node]) -> None:
    for device in {node.device for node in nodes}:
        compute(device, [node for node in nodes if node.device is device])


def _forget_recomputing(fused: list[Node]) -> None:
    """Let a later piece fuse these nodes again, as one plan would, rather than store them all at once."""
    for node in fused:
        node.recomputed = False
