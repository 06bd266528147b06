"""Bounds the pending graph, in nodes and in the bytes that it alone keeps alive.

`bound` does that as each node is made. A trace suspends it, and `catch_up` then cuts the same way after the fact: by
then the trace has let go of its values, so each is freed as soon as its last reader has run.
"""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from weakref import ref

from shaderray._compiler.reuse import forget_reuse, is_reused
from shaderray._compiler.snapshot import pending_nodes
from shaderray._errors import GoneError
from shaderray._graph.node import Cell, Input, Node, computed_node
from shaderray._graph.primitives import DATA, GATHER, MACROS, STORED, WRITES
from shaderray._graph.recipe import Recipe
from shaderray._graph.tracing import running, stack
from shaderray._graph.view import View
from shaderray._runtime.backend import Backend, Device
from shaderray._runtime.evaluation import compute, compute_early, compute_in_pieces, may_store_unasked
from shaderray._runtime.pool import GONE
from shaderray._runtime.profiling import open_profiles
from shaderray._runtime.transfers import failed

# A graph is best cut at a node that has to be stored in any case, so that limit comes first.
_NODES_AT_A_STORE, _NODES = 128, 192
_LONGEST_PIECE = 320  # nodes of a graph that grew under a trace
_KEPT_BYTES = 2.0**28
_EXCERPT_BYTES = _KEPT_BYTES / 4  # allocated between two looks at the excerpts
_CHECKS = 32
_INDEXING, _MOST_SINCE_COUNT = frozenset({GATHER, *WRITES}), 64
_STREAK = 96  # after so many small operations with no wait, each is queued as it is called
_LARGE, _EXCERPTS = 1024, 512  # elements of an array whose excerpts are watched; how many of those at a time


def queued_at_once(recipe: Recipe, device: Device, inputs: tuple[Input, ...]) -> Node | None:
    """In a streak, queue an operation and return its node, unless the interpreter declines it."""
    interpreter = device._backend.interpreter
    if running or open_profiles or not interpreter or not (node := interpreter.result(recipe, inputs, device)):
        return None
    for source, _ in inputs:
        if source.checks:
            node.inherit_checks(source)
            if len(node.checks) > _CHECKS:
                _settle_checks(node)
    return node


def overwritten_at_once(cell: Cell, region: View, recipe: Recipe, inputs: tuple[Input, ...]) -> bool:
    """In a streak, queue a map into `region`, if no check and no other reader is in the way. Tell whether it was."""
    old = cell.node
    if running or open_profiles or old.checks or inputs[-1][0].checks:
        return False
    if len(old.readers) > 1 and any(reader is not cell for reader in old.live_readers()):
        return False
    interpreter, old.host = old.device._backend.interpreter, None  # first, in case of a Ctrl-C
    if not interpreter.overwrite(old, region, recipe, inputs):
        return False
    new = computed_node(old.dtype, old.shape, old.size, old.device, None)
    interpreter.hand_over(old, new)
    cell.point_at(new)
    old.buffer = GONE
    return True


def _settle_checks(node: Node) -> None:
    backend = node.device._backend
    streak = backend.streak, backend.is_eager
    compute(node.device, [check.node for check in node.checks])
    node.checks = tuple(failed(node.checks))[:1]
    backend.streak, backend.is_eager = streak  # the program has not asked for this wait


def bound(node: Node) -> None:
    """Start work if a new `node` makes too much pending. Hold the lock; a result must be in its cell by now."""
    if running and stack():
        return
    if node.checks and len(node.checks) > _CHECKS:
        _settle_checks(node)
    if not node.pending:  # a result that was assigned whole
        return
    backend = node.device._backend
    if backend.since_count is not None and node.op in _INDEXING:
        backend.since_count.append(ref(node))
        if len(backend.since_count) > _MOST_SINCE_COUNT:
            backend.since_count = None
    size = node.size
    if size > backend.largest_small and node.op not in WRITES:
        backend.streak, backend.is_eager = 0, False
    elif interpreter := backend.interpreter:
        backend.streak = backend.streak + 1 if interpreter.is_small(node) else 0
        backend.is_eager = backend.streak >= _STREAK
        if backend.is_eager and not open_profiles:
            with suppress(GoneError):  # its reader will hear
                compute_in_pieces(backend, [node])
                # Only what was not queued at once has added to the streak, and checks may be what hinders it.
                if node.checks and backend.streak > _STREAK and not backend.streak % _STREAK:
                    _settle_checks(node)
            return
    # The graph cannot have come to keep more than was allocated since it began.
    now = backend.pool.taken_bytes
    if node.born > now:
        node.born = now
    if now - backend.excerpts_since > _EXCERPT_BYTES:
        _release_sources(backend)
    twice = 2 * size
    for source, _ in node.inputs:
        if source.size > twice and source.size >= _LARGE:
            if len(backend.excerpts) > _EXCERPTS:
                _release_sources(backend)
            backend.excerpts.append(ref(node))
            break
    if now - node.born > _KEPT_BYTES or (
        node.pending > _NODES_AT_A_STORE and (node.pending > _NODES or node.op in STORED)
    ):
        _cut(node)


def before_counting(device: Device) -> None:
    """Start the indexing that is left from the last count of a mask, each statement by itself. Hold the lock.

    Its sizes came from the data. Left to pile up, it would make long graphs that never come out the same.
    """
    entries, device._backend.since_count = device._backend.since_count, []
    for entry in entries or ():
        if (node := entry()) is not None and node.pending and _has_cell(node):
            compute_early(device, [node])


def _cut(node: Node) -> None:
    """Compute a node whose estimates have passed a limit, if the exact counts have too."""
    if not node.pending:  # it was among the excerpts
        return
    limit = _NODES_AT_A_STORE if node.op in STORED else _NODES
    if node.op in WRITES and (node.pending > limit or _is_overgrown(node, limit)):
        # The caller still holds the value being written, which may read the old array and so forbid working in
        # place. Cutting just before this update avoids that copy, and never costs a launch.
        compute(node.device, [node.inputs[0][0]], is_cut=True)
    if _is_overgrown(node, limit) and may_store_unasked(node):
        compute(node.device, [node], is_cut=True)


def _release_sources(backend: Backend) -> None:
    """Compute the small pending values that alone keep larger arrays alive, as a history of losses does."""
    entries, backend.excerpts = backend.excerpts, []
    backend.excerpts_since = backend.pool.taken_bytes
    for entry in entries:
        node = entry()
        if node is None or not node.pending:
            continue
        leaves = _kept_leaves(pending_nodes([node]))
        if sum(leaf.nbytes for leaf in leaves if not _awaits_write(leaf)) > 2 * node.nbytes:
            compute_early(node.device, [node])
        else:
            backend.excerpts.append(entry)
    del backend.excerpts[: -_EXCERPTS // 2]


def _is_overgrown(node: Node, limit: int) -> bool:
    """Replace the node's estimates by exact counts, and judge by those, so that a loop is always cut alike."""
    pending = pending_nodes([node])
    node.pending = sum([member.attr[0].nodes if member.op in MACROS else 1 for member in pending])
    if node.pending > limit:
        return True
    now = node.device._backend.pool.taken_bytes
    kept_bytes = now - node.born
    if kept_bytes > _KEPT_BYTES:
        kept_bytes = sum(leaf.nbytes for leaf in _kept_leaves(pending))
    oldest, born = node.serial - node.pending + 1, now - kept_bytes
    for member in pending:  # any of them may pass its estimates on
        member.oldest, member.born = oldest, born
    return bool(kept_bytes > max(_KEPT_BYTES, 2 * node.nbytes))


def _kept_leaves(pending: set[Node]) -> list[Node]:
    """Return the computed nodes that `pending` reads, and that no array holds."""
    leaves = {source for member in pending for source, _ in member.inputs if source.op == DATA}
    return [leaf for leaf in leaves if not _has_cell(leaf)]


def _awaits_write(node: Node) -> bool:
    """Tell whether an array will take over the memory of `node`, through pending writes."""
    while not _has_cell(node):
        writes = [r for r in node.live_readers() if type(r) is Node and r.op in WRITES and r.inputs[0][0] is node]
        if not writes:
            return False
        node = writes[-1]
    return True


def _has_cell(node: Node) -> bool:
    return any(isinstance(cell := entry(), Cell) and cell.node is node for entry in node.readers)


def catch_up(roots: Iterable[Node]) -> None:
    """Queue the work for `roots` in pieces, oldest first, and leave the last piece pending."""
    # A plan may compute some nodes early, in passing. Kept alive, those could later read memory that was overwritten.
    waiting = deque(map(ref, sorted(pending_nodes([root for root in roots if root.pending]), key=attrgetter("serial"))))
    while len(waiting) > _LONGEST_PIECE:
        piece = _next_piece(waiting)
        fresh = [ref(node) for node in _pending(piece) if not is_reused(node)]
        _compute(_ends(_pending(piece)))
        for node in _pending(fresh):  # a later piece may fuse it again, as one plan would
            forget_reuse(node)


def _pending(entries: Iterable[ref[Node]]) -> list[Node]:
    return [node for entry in entries if (node := entry()) is not None and node.pending]


def _next_piece(waiting: deque[ref[Node]]) -> list[ref[Node]]:
    """Cutting after a node that is stored anyway, and not before a write, keeps fusion and updates in place."""
    piece = [waiting.popleft() for _ in range(_NODES_AT_A_STORE)]
    while len(piece) < _LONGEST_PIECE:
        last, following = (getattr(entry(), "op", None) for entry in (piece[-1], waiting[0]))
        if last in STORED and following not in WRITES:
            break
        piece.append(waiting.popleft())
    return piece


def _ends(piece: list[Node]) -> list[Node]:
    read = {source for node in piece for source, _ in node.inputs}
    return [node for node in piece if node not in read and may_store_unasked(node)]


def _compute(nodes: list[Node]) -> None:
    for device in {node.device for node in nodes}:
        compute(device, [node for node in nodes if node.device is device])
