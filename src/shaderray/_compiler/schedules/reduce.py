"""Schedules a reduction as passes, each of which shortens the rows until one element is left."""

from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.limits import MOST_POSITIONS, MOST_STEPS, require_countable
from shaderray._compiler.linear import combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.sizing import (
    LARGE,
    SMALL,
    THREADS,
    ceil_divide,
    copies,
    most_held,
    most_turns,
    power_above,
    power_below,
    team_levels,
)
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.primitives import REDUCE
from shaderray._graph.view import Shape
from shaderray._kernels.fold import BLOCK, TINY, tiny_levels
from shaderray._kernels.plain import smallest_run
from shaderray._kernels.program import FOLD
from shaderray._kernels.reduce import MOST_BLOCKS, Form, Order, Reduce, TeamReduce, reduce_kernel, team_reduce_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_USUAL_BLOCKS = 8  # for each thread, at most, unless the partial results would take too much memory
_PARTIAL_BYTES = 1 << 26
_LANES, _SMALL_LANES = 16, 4  # elements that a thread reads at a time
_PIECES = 8
_NEIGHBOURS = 8  # threads that should read side by side: with fewer, each load of a subgroup is many of the cache
_LEAST_TURNS = 8


def schedule_reduce(schedule: Schedule, position: int) -> int:
    record, root = schedule.graph[position], schedule.graph[schedule.position]
    fusion = schedule.fusion(record.shape, record.edges[0].view.shape[len(record.shape) :])
    is_spread = prod(root.shape) > prod(record.shape)
    result = fusion.read_whole(schedule.position, 2 if is_spread else 1)
    expression = Expression(fusion, [result])
    # Two equal reductions make one fold, but a later pass could stand in for only one of them.
    if is_spread or sum(schedule.graph[p].op == REDUCE for p, _, _ in fusion.computed) > 1:
        return _hold_rows(schedule, expression, is_spread)
    return fold_rows(schedule, fusion, result, not expression.is_near_last_group())


def _hold_rows(schedule: Schedule, expression: Expression, is_spread: bool) -> int:
    rows, length = map(prod, expression.shapes)
    require_countable(rows, "folding")
    most, is_small = most_held(expression.cost(schedule.target)), rows * length < SMALL
    is_tiny, share = rows * length <= TINY, minimum(most, _SMALL_LANES if is_small else _LANES)
    levels = tiny_levels(length) if is_tiny else team_levels(ceil_divide(length, share))
    lanes = ceil_divide(length, 1 << levels)
    widest = 16 // expression.dtype.itemsize if is_spread else _LANES
    run = 1 if is_small else expression.aligned_run(minimum(widest, power_below(lanes), _PIECES))
    pieces = power_above(lanes) if is_small and power_above(lanes) <= most else ceil_divide(lanes, run)
    form: Form = "spread" if is_spread else "held"
    return _launch_teams(schedule, expression, form, False, run, pieces, levels, 1, "serial" if is_tiny else "pairs")


def _launch_teams(
    schedule: Schedule,
    expression: Expression,
    form: Form,
    is_columns: bool,
    run: int,
    pieces: int,
    levels: int,
    parts: int,
    order: Order,
) -> int:
    (rows, length), parameters = map(prod, expression.shapes), Parameters(MOST_POSITIONS)
    program, stride = expression.program(parameters, run), pieces << levels
    span = ceil_divide(length // run, parts * stride) * stride
    team = parameters.team(levels, rows * length)
    sizes = parameters.sizes(rows=rows, length=length // run, parts=parts, span=span)
    inside = 0 if rows * length < LARGE or form == "looped" else length // run >> levels
    kernel = schedule.kernel(
        team_reduce_kernel, TeamReduce(form, program, is_columns, order, run, pieces, inside, team, *sizes)
    )
    size = rows * (length if form == "spread" else parts)
    return schedule.fill(kernel, size, program.dtype, parameters, rows * parts, WORKGROUP_SIZE >> levels)


def fold_rows(schedule: Schedule, fusion: Fusion, result: int, is_columns: bool, is_later: bool = False) -> int:
    """Return a buffer of step `result`, which rests on one fold over the fusion's second group of axes."""
    target, whole = schedule.target, Expression(fusion, [result])
    (fold,), (rows, length) = whole.find(FOLD), map(prod, fusion.groups)
    _, dtype, _, op = fusion.steps[fold]
    require_countable(length, f"folding by {op}", MOST_POSITIONS)
    require_countable(rows, f"folding by {op}")
    partial = Expression(fusion, [fold])
    affordable, room = most_turns(whole.cost(target)), minimum(_PARTIAL_BYTES, target.max_bytes)
    is_tiny = rows * length <= TINY and not is_later and not target.draws
    # Compensation takes four additions for one. Where they are emulated, only the later, short passes afford that.
    is_compensated = is_later or (not is_tiny and (target.float64 or real_dtype(dtype).itemsize < 8))

    # Complex numbers have no factor that leaves each of them as it is, which a team needs for its spare threads.
    in_teams = not target.draws and (op, dtype.kind) != ("multiply", "c")
    in_teams = in_teams and (tiny_levels(length) > 0 if is_tiny else length > BLOCK or rows * length >= SMALL)
    if in_teams:
        is_columns = is_columns and not is_tiny
        most = copies(partial.cost(target))
        run, pieces, levels, turns = (1, 1, tiny_levels(length), BLOCK) if is_tiny else _deal(partial, is_columns, most)
        parts = ceil_divide(length, maximum(2, minimum(turns, affordable)) * run * pieces << levels)
        in_teams = (rows * parts * dtype.itemsize <= room or parts == 1) and length <= MOST_STEPS * run
    if in_teams:
        form: Form = "held" if rows * length >= LARGE and length <= run * pieces << levels else "looped"
        order: Order = "compensated" if is_compensated else "pairs"
        expression = partial if parts > 1 else whole
        out = _launch_teams(schedule, expression, form, is_columns, run, pieces, levels, parts, order)
    else:
        turns = minimum(maximum(rows * length // THREADS, BLOCK), _USUAL_BLOCKS * BLOCK)
        if rows * ceil_divide(length, turns) * dtype.itemsize > room:
            turns = BLOCK * MOST_BLOCKS
        narrowest = min(dtype, whole.dtype, key=lambda found: found.itemsize)
        parts = ceil_divide(length, maximum(2, minimum(turns, affordable // smallest_run(narrowest, target))))
        parameters = Parameters(MOST_POSITIONS)
        program = (partial if parts > 1 else whole).program(parameters)
        sizes = parameters.sizes(rows=rows, length=length, parts=parts)
        spec = Reduce(program, is_columns, is_compensated, length > parts * BLOCK, *sizes)
        out = schedule.fill(schedule.kernel(reduce_kernel, spec), rows * parts, program.dtype, parameters)
    return out if parts == 1 else fold_partials(schedule, out, dtype, fusion.groups[0], parts, op, is_columns)


def _deal(expression: Expression, is_columns: bool, most: int) -> tuple[int, int, int, int]:
    """Return the elements in a run, the runs that a thread reads at a time, the levels of a team, and its turns."""
    rows, length = map(prod, expression.shapes)
    is_small = rows * length < SMALL
    lanes = minimum(most, _SMALL_LANES if is_small else _LANES)
    run = 1 if is_small or is_columns else expression.aligned_run(minimum(lanes, _PIECES))
    runs, pieces = length // run, minimum(lanes // run, _PIECES)
    if not is_columns:
        members = maximum(runs // (4 * pieces), minimum(_NEIGHBOURS, runs // (2 if run > 1 else 4)))
    elif rows >= THREADS and length <= BLOCK * pieces:
        members = 1
    else:
        members = minimum(runs // pieces, WORKGROUP_SIZE // minimum(power_above(rows), 4 * _NEIGHBOURS))
    levels = team_levels(power_below(members))
    if not is_small:
        needed = ceil_divide(runs, 1 << levels)
        pieces = minimum(pieces, needed if rows * length >= LARGE else power_above(needed))
    turns = minimum(maximum(rows * runs // (2 * THREADS * pieces), _LEAST_TURNS), BLOCK)
    return run, pieces, levels, BLOCK if is_small else turns


def fold_partials(
    schedule: Schedule, buffer: int, dtype: DType, shape: Shape, parts: int, op: str, is_columns: bool
) -> int:
    """Finish a reduction from the partial results of each row of `shape`."""
    fusion = schedule.fusion(shape, (parts,))
    at = combine(0, [(fusion.flat(0, 1), 1), (fusion.flat(1), prod(shape))]) if is_columns else fusion.flat(0)
    fold = fusion.step(FOLD, dtype, (fusion.load(buffer, dtype, at),), op)
    return fold_rows(schedule, fusion, schedule.finished(fusion, fold, 1), is_columns, is_later=True)
