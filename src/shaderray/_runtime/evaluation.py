"""Runs pending nodes on their device: by one plan that fuses them, or in pieces, with the small ones interpreted."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any
from weakref import ref

from shaderray._compiler.limits import MOST_POSITIONS, TooManyParts
from shaderray._compiler.plan import Plan
from shaderray._compiler.reuse import mark_reused
from shaderray._compiler.snapshot import Key, pending_nodes, take_snapshot
from shaderray._errors import GoneError
from shaderray._graph.node import Node
from shaderray._graph.primitives import DATA, MACROS, SCALAR, STORED, WRITES
from shaderray._graph.tracing import hiding, running
from shaderray._runtime.backend import Backend, Device
from shaderray._runtime.churn import Grain
from shaderray._runtime.pool import GONE, Buffer, Gone
from shaderray._runtime.profiling import open_profiles

_LONG_CHAIN = 8  # records; shorter graphs are too few in kind to need a bound
_EXACT_IN_PIECES = frozenset({DATA, SCALAR, *WRITES})  # with elementwise operations

_by_age = attrgetter("serial")


def _roots(nodes: Iterable[Node]) -> list[Node]:
    """Return those of `nodes`, and of their checks, that there is work to do for."""
    found = []
    for node in nodes:
        if node.pending and node.size:
            found.append(node)
        if node.checks:
            found += [check.node for check in node.checks if check.node.pending]
    return found


def plan_for(device: Device, nodes: Iterable[Node]) -> Plan:
    with device._backend.lock:
        return device._backend.plan(take_snapshot(_roots(nodes))[0])


def compute(device: Device, nodes: Iterable[Node], is_cut: bool = False) -> None:
    """Queue the work for `nodes`. `is_cut` says that nobody has asked for them, but that too much is pending."""
    backend = device._backend
    with backend.lock:
        roots = _roots(nodes)
        if running:
            roots = _with_values(roots)
        if not roots:
            return
        if _is_everyday(backend, roots):
            compute_in_pieces(backend, roots)
        else:
            _run_fused(backend, roots, is_cut)


def compute_early(device: Device, nodes: Iterable[Node]) -> None:
    """Compute what nobody has asked for. If its inputs are gone or it is too large, its own reader will hear."""
    with suppress(GoneError, MemoryError):
        compute(device, nodes)


def _is_everyday(backend: Backend, roots: list[Node]) -> bool:
    is_large = roots[0].size > backend.largest_small and roots[0].op not in WRITES
    if is_large or (interpreter := backend.interpreter) is None or open_profiles:
        return False
    found, queue = set(roots), list(roots)
    for node in queue:
        if not interpreter.is_everyday(node):
            return False
        for source, _ in node.inputs:
            if source.pending and source not in found:
                found.add(source)
                queue.append(source)
    return True


def compute_in_pieces(backend: Backend, roots: list[Node], grain: Grain = Grain.STATEMENTS) -> None:
    """Run the nodes for `roots` in their order. Hold the lock."""
    interpreter = None if open_profiles else backend.interpreter
    if interpreter and len(roots) == 1 and interpreter.run(roots[0]):
        return
    # A node that was fused into its readers must be dropped, or it would seem to need memory that they overwrite.
    for entry in [*map(ref, sorted(pending_nodes(roots), key=_by_age))]:
        node = entry()
        if node is None or not node.pending or not node.size:
            continue
        is_small = interpreter is not None and interpreter.is_small(node)
        if interpreter and is_small and interpreter.run(node):
            continue
        if is_small or node.op in WRITES or node in roots or (grain is Grain.NODES and _is_worth_storing(node)):
            _run_fused(backend, [node], finest=grain)


def _is_worth_storing(node: Node) -> bool:
    """A broadcast that is far larger than what it reads stays fused."""
    is_modest = node.op in STORED or any(2 * source.size >= node.size for source, _ in node.inputs)
    return is_modest and may_store_unasked(node)


def may_store_unasked(node: Node) -> bool:
    """Past one binding, that takes a stored array as large beneath it. Else it may be a vast broadcast."""
    if node.nbytes <= node.device._backend.target.max_bytes:
        return True
    stored = (x for each in pending_nodes([node]) for x, _ in each.inputs if not x.pending or x.op in STORED)
    is_modest = node.op in STORED or any(source.nbytes >= node.nbytes for source in stored)
    return is_modest and node.size <= MOST_POSITIONS


def _may_be_split(key: Key, is_cut: bool) -> bool:
    """Where a fold is cut from its neighbours it may add in another order, so what a user asked for stays whole."""
    return len(key) > _LONG_CHAIN and (is_cut or all(_is_exact_in_pieces(record[0], record[4]) for record in key))


def _is_exact_in_pieces(op: str, attr: Any) -> bool:
    return not attr[0].has_kernel if op in MACROS else op in _EXACT_IN_PIECES or op not in STORED


def _run_fused(backend: Backend, roots: list[Node], is_cut: bool = False, finest: Grain = Grain.WHOLE) -> None:
    """`finest` is the grain at which the graph has been split already."""
    key, members, arguments = take_snapshot(roots)
    plan = backend.known_plan(key)
    if (
        plan is None
        and finest is not Grain.NODES
        and not running
        and _may_be_split(key, is_cut or finest is not Grain.WHOLE)
    ):
        choose = backend.churn.grain if finest is Grain.WHOLE else backend.churn.grain_of_statement
        grain = choose(key, backend.compiles)
        if grain not in (Grain.WHOLE, finest):
            del members
            compute_in_pieces(backend, roots, grain)
            return
    if plan is None:
        with suppress(MemoryError):
            plan = backend.new_plan(key)
    if plan is not None:
        try:
            _run_plan(backend, plan, roots, members, arguments)
            return
        except TooManyParts:  # a lack of room is final, since the backend has made its own second attempt
            pass  # the traceback holds the plan's buffers until this block ends
    # What is past a limit may be a reader that nobody has asked for.
    key, members, arguments = take_snapshot(roots, with_readers=False)
    _run_plan(backend, backend.plan(key), roots, members, arguments)


def _run_plan(backend: Backend, plan: Plan, roots: list[Node], members: list[Node], arguments: list[int]) -> None:
    try:
        backend.run(plan, map(members.__getitem__, plan.inputs), arguments, partial(_commit, plan, members))
    except GoneError:
        _give_up(members)
        compute(roots[0].device, roots)
        if any(root.buffer is GONE for root in roots):
            raise


def _commit(plan: Plan, members: list[Node], buffers: list[Buffer]) -> None:
    for position, buffer in plan.outputs:
        members[position].set_buffer(buffers[buffer])
    for position in plan.consumed:
        members[position].buffer, members[position].host = GONE, None
    for position in plan.reused:
        mark_reused(members[position])


def _give_up(members: list[Node]) -> None:
    """Mark the nodes that can never be computed, so that they no longer hold up the others.

    Their device was lost. Or else only a traceback keeps them alive, and what they read has been overwritten since.
    """
    for node in members:
        if any(isinstance(source.buffer, Gone) for source, _ in node.inputs):
            node.set_buffer(GONE)


def _with_values(roots: list[Node]) -> list[Node]:
    """Return the roots that no trace hides. The others are marked, so that their plan cuts the graph there too."""
    found = []
    for node in roots:
        if hiding(node) is None:
            found.append(node)
        else:
            mark_reused(node)
    return found
