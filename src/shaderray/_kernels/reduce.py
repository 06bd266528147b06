"""One pass of a reduction: each row of a fused program, folded into a few partial results.

The program's axes are in two groups: those that number the rows, and those along a row. What it does with its
fold is the epilogue. The output is [row][part] or, for rows that lie side by side in memory, [part][row]. The
order of the terms is fixed by the sizes and the layout, and so are the bits of the result.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Literal, NamedTuple, TypeAlias

from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, output_buffer, store_run
from shaderray._kernels.fold import BLOCK, Reducer
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import FOLD, Param, Program, evaluate, unravel
from shaderray._kernels.team import Team, row_and_part
from shaderray._shader.control import when
from shaderray._shader.ir import Value, const, minimum, parameter
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL, U32

MOST_BLOCKS = 256

Form: TypeAlias = Literal["looped", "held", "spread"]
# How a member folds its pieces: pairwise, also with compensation from turn to turn, or one after another.
Order: TypeAlias = Literal["pairs", "compensated", "serial"]


class Reduce(NamedTuple):
    """The plain form. Part p of a row folds its elements p, p + parts, p + 2 parts ..."""

    program: Program
    is_columns: bool
    is_compensated: bool
    is_blocked: bool  # a thread has more than one block to fold
    rows: Param
    length: Param
    parts: Param


class TeamReduce(NamedTuple):
    """A team folds each part, a `span` of runs long. A member reads `pieces` runs at a time.

    looped: in several turns
    held:   at once, so the row stays in registers, and one fold may feed another
    spread: likewise, and the program has a result for every element of the row
    """

    form: Form
    program: Program
    is_columns: bool
    order: Order
    run: int
    pieces: int
    inside: int  # how many of the pieces lie within the row for every member
    levels: Param | int
    rows: Param
    length: Param  # in runs
    parts: Param
    span: Param


def _finish(program: Program, buffers: Sequence[Buffer], kept: list[Value], totals: dict[int, Element]) -> Element:
    result: Element = evaluate(program, buffers, kept + [const(U32, 0)] * (len(program.sizes[1]) + 1), given=totals)[0]
    return result


@kept
def reduce_kernel(spec: Reduce, target: Target) -> Kernel:
    program, is_columns, is_compensated, is_blocked = spec[:4]
    rows, length, parts = (parameter(*param) for param in spec[4:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs)]
    (number,) = program.find(FOLD)
    step = program.steps[number]
    reducer = Reducer(step.attr, step.dtype)
    in_turn = reducer.fold.compensated if is_compensated else reducer.fold.in_turn

    def fold_part(index: Value) -> Element:
        row, first = row_and_part(index, rows, parts, is_columns)
        kept, count = unravel(row, program.sizes[0]), (length - 1 - first) // parts + 1

        def term(turn: Value) -> Element:
            at = kept + unravel(first + turn * parts, program.sizes[1])
            return reducer.enter(evaluate(program, buffers, at, wanted=step.args)[0])

        def block(number: Value) -> Element:
            start = number * BLOCK
            return in_turn(minimum(count - start, BLOCK), BLOCK, lambda k: term(start + k))

        if is_blocked:
            total = reducer.fold.compensated((count + BLOCK - 1) // BLOCK, MOST_BLOCKS, block)
        else:
            total = in_turn(count, BLOCK, term)
        return _finish(program, buffers, kept, {number: reducer.leave(total)})

    def build() -> None:
        write_elements(buffers[0], program.dtype, rows * parts, target, fold_part)

    return make_kernel(f"reduce {program.dtype}: {program.describe()}", buffers, target, build)


@kept
def team_reduce_kernel(spec: TeamReduce, target: Target) -> Kernel:
    form, program, is_columns, order, run, pieces, inside, levels = spec[:8]
    rows, length, parts, span = (parameter(*param) for param in spec[8:])
    buffers = [output_buffer(program.dtype, run if form == "spread" else 1), *input_buffers(program.inputs)]

    def fold_part(team: Team, item: Value, has_item: Value) -> None:
        row, part = row_and_part(item, rows, parts, is_columns) if form == "looped" else (item, const(U32, 0))
        kept, stride = unravel(row, program.sizes[0]), team.size * pieces
        totals: dict[int, Element] = {}

        def places(turn: Value) -> list[tuple[Value, Value]]:
            """Return where the member's runs lie, and whether each exists. If not, it repeats the row's last."""
            found = [part * span + turn * stride + team.member + piece * team.size for piece in range(pieces)]
            sure = [(place, const(BOOL, True)) for place in found[:inside]]
            return sure + [(minimum(place, length - 1), place < length) for place in found[inside:]]

        def lanes(place: Value, step: int) -> list[Element]:
            at = kept + unravel(place * run, program.sizes[1])
            return [evaluate(program, buffers, at, lane, run, [step], totals)[0] for lane in range(run)]

        def fold_row(reducer: Reducer, step: int) -> Element:
            fold = reducer.fold

            def share(turn: Value) -> Element:
                runs = [(fold.in_pairs([*map(reducer.enter, lanes(at, step))]), exists) for at, exists in places(turn)]
                terms = [fold.padded(*pair) for pair in runs]
                return reduce(fold.join, terms) if order == "serial" else fold.in_pairs(terms)

            in_turn = fold.compensated if order == "compensated" else fold.in_turn
            own = in_turn(span // stride, BLOCK, share) if form == "looped" else share(const(U32, 0))
            return reducer.leave(team.total(own, fold.dtype, fold.join))

        for number in program.find(FOLD):
            _, dtype, (source,), op = program.steps[number]
            totals[number] = fold_row(Reducer(op, dtype), source)
        if form != "spread":
            with when(has_item & team.member.eq(0)):
                store_run(buffers[0], item, [_finish(program, buffers, kept, totals)], program.dtype)
            return
        for place, exists in places(const(U32, 0)):
            results = lanes(place, program.results[0])
            with when(has_item & exists):
                store_run(buffers[0], (row * length + place) * run, results, program.dtype)

    def build() -> None:
        team = Team(levels, target, is_interleaved=is_columns)
        with team.item() as (item, has_item):
            fold_part(team, item, has_item)

    return make_kernel(f"reduce {program.dtype}, {form}: {program.describe()}", buffers, target, build, is_trusted=True)
