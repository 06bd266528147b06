"""Runs pending nodes on their device."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from shaderray._compiler.plan import Plan
from shaderray._compiler.reuse import mark_reused
from shaderray._compiler.snapshot import take_snapshot
from shaderray._errors import GoneError
from shaderray._graph.node import Node
from shaderray._graph.tracing import hiding, running
from shaderray._runtime.backend import Device
from shaderray._runtime.pool import Buffer, Gone

GONE = Gone()  # the buffer of a node that was overwritten, or that cannot be computed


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


def compute(device: Device, nodes: Iterable[Node]) -> None:
    backend = device._backend
    with backend.lock:
        roots = _roots(nodes)
        if running:
            roots = _with_values(roots)
        if not roots:
            return
        key, members, arguments = take_snapshot(roots)
        try:
            plan = backend.plan(key)
        except MemoryError:
            plan = None
        if plan is None:  # what is past a limit may be a reader that nobody has asked for
            key, members, arguments = take_snapshot(roots, with_readers=False)
            plan = backend.plan(key)
        inputs = [members[position].buffer for position in plan.inputs]
        try:
            backend.run(plan, inputs, arguments, partial(_commit, plan, members))
        except GoneError:
            _give_up(members)
            compute(device, roots)
            if any(root.buffer is GONE for root in roots):
                raise


def compute_early(device: Device, nodes: Iterable[Node]) -> None:
    """Compute what nobody has asked for. If its inputs are gone or it is too large, its own reader will hear."""
    with suppress(GoneError, MemoryError):
        compute(device, nodes)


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
