"""Lets a kernel take over the reductions, the matrix product or the scan whose results it alone reads.

That fuses an epilogue into a product or a reduction, and makes one kernel of a softmax or a layer norm. Each
step is tried by fusing it: it is taken if every element is then computed once, by the threads that need it.
"""

from heapq import heapify, heappop, heappush
from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear
from shaderray._compiler.materialize import BUDGET, MOST_PARAMETERS, Storing, is_check
from shaderray._compiler.parameters import Expression, Parameters, TooManyParameters
from shaderray._compiler.sizing import most_held
from shaderray._graph.primitives import DATA, MATMUL, REDUCE, SCAN, STORED, WRITES
from shaderray._kernels.fold import TINY, tiny_levels
from shaderray._kernels.program import PRODUCT
from shaderray._shader.memory import WORKGROUP_SIZE

_CORES = (REDUCE, MATMUL, SCAN)
_MOST_FOLDS = 4


def absorb(storing: Storing) -> tuple[dict[int, int], list[int]]:
    """Store less. Return the core that shapes the kernel of each record that has one, and the order of all kernels."""
    graph = storing.graph
    if not any(record.op in _CORES for record in graph):
        return {}, sorted(storing.stored)
    # For each kernel that may grow: the records that were stored and are now part of it, and those that it loads.
    members = {p: {p} for p in storing.stored if not is_check(graph[p]) and graph[p].op not in STORED - set(_CORES)}
    loads: dict[int, set[int]] = {position: set() for position in storing.stored}
    for position, record in enumerate(graph):
        for kernel in storing.kernels[position]:
            loads[kernel].update(edge.source for edge in record.edges if edge.source in storing.stored)
    updates = [(p, record.edges[0].source) for p, record in enumerate(graph) if record.op in WRITES]

    for root in sorted(members):
        waiting = [-source for source in loads[root]] if graph[root].op not in (MATMUL, SCAN) else []
        heapify(waiting)
        while waiting:
            source = -heappop(waiting)
            if source not in members or not _is_private(storing, source, root):
                continue
            group = members[root] | members[source]
            blocks_update = any(source < update < root and old in loads[source] for update, old in updates)
            if blocks_update or not _fits(storing, root, group):
                continue
            members[root] = group
            del members[source]
            storing.merge(source, root)
            loads[root] |= loads[source]
            for further in loads[source]:
                heappush(waiting, -further)
    found = {root: [p for p in group if graph[p].op in _CORES] for root, group in members.items()}
    cores = {root: max(positions) for root, positions in found.items() if positions}
    # An epilogue may be written long after its core, as a training step's updates are. Waiting for its turn would
    # keep all that the core reads alive.
    turns: dict[int, int] = {}
    for position in sorted(storing.stored):
        turns[position] = max(
            [cores.get(position, position), *(turns.get(p, 0) for p in loads[position] if graph[p].op != DATA)]
        )
    return cores, sorted(turns, key=turns.__getitem__)


def _is_private(storing: Storing, position: int, kernel: int) -> bool:
    """Tell whether only `kernel` needs a record, and needs its elements rather than its memory."""
    for reader, number in storing.readers[position]:
        _, view, argument = storing.graph[reader].edges[number]
        if storing.kernels[reader] != {kernel} or argument is not None or view.dtype != storing.graph[position].dtype:
            return False
    return position not in storing.outlives


def _fits(storing: Storing, root: int, group: set[int]) -> bool:
    graph, target = storing.graph, storing.target
    cores = sorted(position for position in group if graph[position].op in _CORES)
    if not cores or len(cores) > _MOST_FOLDS:
        return False
    core, size = graph[cores[-1]], prod(graph[root].shape)
    if any(graph[position].op == SCAN for position in cores):
        return len(group) == 2 and storing.turns_scan(root)
    rows, along = prod(core.shape), core.edges[0].view.shape[len(core.shape) :] if core.op == REDUCE else ()
    is_held = len(cores) > 1 or size != rows
    if is_held:
        is_alike = all(
            graph[p].op == REDUCE
            and (prod(graph[p].shape), graph[p].edges[0].view.size) == (rows, rows * prod(along))
            and (graph[p].attr.op, graph[p].dtype.kind) != ("multiply", "c")
            for p in cores
        )
        if target.draws or not is_alike or size not in (rows, rows * prod(along)):
            return False

    fusion = Fusion(graph, lambda p: p if p in storing.stored and p not in group else None, core.shape, along)
    if core.op == MATMUL:
        fusion.given[cores[0]] = fusion.step(PRODUCT, core.dtype, ())
    results = [fusion.read_whole(root, 1 if size == rows else 2)]
    if is_held and not Expression(fusion, results).is_near_last_group():
        return False
    finishing = dict(fusion.computed)
    if core.op == MATMUL:  # to be weighed; and what the operands read must stay stored
        fusion.computed.clear()
        anywhere = fusion.coordinates[:1] or [Linear()]
        results += [fusion.read(edge, anywhere * len(edge.view.shape)) for edge in core.edges]
        if any(position in group for position, _, _ in fusion.computed):
            return False
    instances = [(position, index, guarded) for position, index, guarded in finishing if position in group]
    if len(instances) > len(group) or any(g or index != fusion.flat(0, 1) for p, index, g in instances if p in cores):
        return False

    expression, parameters = Expression(fusion, results), Parameters()
    try:
        expression.program(parameters)
    except TooManyParameters:
        return False
    cost = expression.cost(target)
    bindings = sum(storing.parts.get(position, 1) for position in parameters.inputs) + (root in storing.parts)
    return (
        all(spent <= allowed for spent, allowed in zip(cost, BUDGET))
        and bindings <= target.max_inputs
        and len(parameters.words) <= MOST_PARAMETERS
        and (not is_held or prod(along) <= _largest_team(rows, prod(along)) * most_held(cost))
    )


def _largest_team(rows: int, length: int) -> int:
    return 1 << tiny_levels(length) if rows * length <= TINY else WORKGROUP_SIZE
