"""Running totals, in parts: each part's total, then the scan of those, then each element within its part."""

from itertools import accumulate
from typing import Any, NamedTuple

from shaderray._kernels import elements
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, ElementVariable, SharedElements, select_element
from shaderray._kernels.fold import BLOCK, Fold
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._kernels.team import Team, row_and_part
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Value, minimum, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, barrier, thread
from shaderray._shader.target import Target

MOST_TURNS = 2 * BLOCK  # of a team that takes a whole row


class Scan(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row. A part is a `span` long.

    In the plain form each output folds its part up to itself. Otherwise a team walks along each part, and a
    member scans `pieces` neighbours at a time: an odd number, which spreads the members over the memory banks.

    If the program has a second result, that says where each element goes, and the rows lie side by side in memory.
    """

    program: Program
    op: str
    is_totals: bool  # there is an output for each part, not for each element
    has_carries: bool  # the last buffer holds the scan of the parts' totals
    pieces: int  # 0 for the plain form
    levels: Param | int
    rows: Param
    length: Param
    parts: Param
    span: Param


@kept
def scan_kernel(spec: Scan, target: Target) -> Kernel:
    program, op, is_totals, has_carries, pieces, levels = spec[:6]
    rows, length, parts, span = (parameter(*param) for param in spec[6:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), *[Buffer("carries")] * has_carries]
    dtype, is_columns = program.dtype, len(program.results) == 2
    fold = Fold(op, dtype)

    def read(row: Value, place: Value) -> list[Any]:
        return evaluate(program, buffers, [*unravel(row, program.sizes[0]), minimum(place, length - 1)])

    def element(row: Value, place: Value) -> Element:
        x: Element = read(row, place)[0]
        return x

    def carry_into(item: Value) -> Element:
        return elements.load(buffers[-1], item - 1, dtype, guarded=True) if has_carries else elements.zero(dtype)

    def after(earlier: Element, exists: Value, x: Element) -> Element:
        return select_element(exists, fold.join(earlier, x), x)

    def plain(index: Value) -> Element:
        if is_totals:  # that of a row's last part is never used, so it may run past the end
            row, first, count = index // parts, index % parts * span, span
        else:
            row, first, count = index // length, index % length // span * span, index % length % span + 1
        within = fold.in_turn(count, BLOCK, lambda k: element(row, first + k))
        return after(carry_into(row * parts + first // span), first.ne(0), within) if has_carries else within

    def hand_over(xs: list[Element], leaving: list[Value], taking: list[Value]) -> list[Element]:
        """Along memory, members load in turn but scan neighbours, so elements change hands on the way in and out."""
        if is_columns:
            return xs
        line = SharedElements("line", dtype, WORKGROUP_SIZE * pieces)
        for slot, x in zip(leaving, xs):
            line[slot] = x
        barrier()
        return [line[slot] for slot in taking]

    def in_team(team: Team, item: Value, has_item: Value) -> None:
        row, part = row_and_part(item, rows, parts, is_columns)
        first, stride = part * span, team.size * pieces
        shares = [team.member * pieces + k if is_columns else team.member + k * team.size for k in range(pieces)]

        def terms(turn: Value) -> list[Element]:
            return [element(row, first + turn * stride + share) for share in shares]

        if is_totals:
            total = team.total(fold.in_turn(span // stride, BLOCK, lambda k: fold.in_pairs(terms(k))), dtype, fold.join)
            with when(has_item & team.member.eq(0)):
                elements.store(buffers[0], row * parts + part, total, dtype)
            return
        dealt = [(thread() - team.member) * pieces + share for share in shares]
        owned = [thread() * pieces + k for k in range(pieces)]
        carry = ElementVariable(dtype, carry_into(row * parts + part))
        with loop(span // stride, most=MOST_TURNS) as turn:
            running = list(accumulate(hand_over(terms(turn), dealt, owned), fold.join))
            before, total = team.scan(running[-1], dtype, fold.join)
            carried, has_carry, is_first = carry.get(), (first | turn).ne(0), team.member.eq(0)
            lead = select_element(is_first, carried, after(carried, has_carry, before))
            carry.set(after(carried, has_carry, total))
            results = hand_over([after(lead, has_carry | ~is_first, x) for x in running], owned, dealt)
            for share, x in zip(shares, results):
                place = first + turn * stride + share
                index = read(row, place)[1].value if is_columns else row * length + place
                with when(has_item & (place < length)):
                    elements.store(buffers[0], index, x, dtype)

    def build() -> None:
        if not pieces:
            write_elements(buffers[0], dtype, rows * (parts if is_totals else length), target, plain)
            return
        team = Team(levels, target, is_interleaved=is_columns)
        with team.item() as (item, has_item):
            in_team(team, item, has_item)

    name = f"scan {dtype} by {op}{', totals' * is_totals}: {program.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=pieces > 0)
