"""Running totals, in parts: each part's total, then the scan of those, then each element within its part."""

from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from shaderray._kernels import elements
from shaderray._kernels.elements import Element, ElementVariable, SharedElements, select_element
from shaderray._kernels.folding import BLOCK, Fold
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._kernels.team import Team
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Value, minimum, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, barrier, thread
from shaderray._shader.target import Target


class Scan(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row. A part is a `span` long.

    In the plain form each output folds its part up to itself. Otherwise a team walks along each part, and a
    member scans `pieces` neighbours at a time: an odd number, which spreads the members over the memory banks.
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


@lru_cache(maxsize=1024)
def scan_kernel(spec: Scan, target: Target) -> Kernel:
    program, op, is_totals, has_carries, pieces, levels = spec[:6]
    rows, length, parts, span = (parameter(*param) for param in spec[6:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), *[Buffer("carries")] * has_carries]
    dtype = program.dtype
    fold = Fold(op, dtype)

    def element(row: Value, place: Value) -> Element:
        x: Element = evaluate(program, buffers, [*unravel(row, program.sizes[0]), minimum(place, length - 1)])[0]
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

    def in_team(team: Team, item: Value, has_item: Value) -> None:
        row, first, stride = item // parts, item % parts * span, team.size * pieces

        def places(turn: Value) -> list[Value]:
            return [first + turn * stride + team.member + piece * team.size for piece in range(pieces)]

        if is_totals:
            own = fold.in_turn(span // stride, BLOCK, lambda k: fold.in_pairs([element(row, at) for at in places(k)]))
            total = team.total(own, dtype, fold.join)
            with when(has_item & team.member.eq(0)):
                elements.store(buffers[0], item, total, dtype)
            return
        # Members take turns along memory, but scan neighbours, so the elements change hands on the way in and out.
        line = SharedElements("line", dtype, WORKGROUP_SIZE * pieces)
        dealt = [(thread() - team.member) * pieces + team.member + piece * team.size for piece in range(pieces)]
        owned = [thread() * pieces + piece for piece in range(pieces)]
        carry = ElementVariable(dtype, carry_into(item))
        with loop(span // stride, most=BLOCK) as turn:
            for slot, x in zip(dealt, [element(row, place) for place in places(turn)]):
                line[slot] = x
            barrier()
            running = list(accumulate([line[slot] for slot in owned], fold.join))
            before, total = team.scan(running[-1], dtype, fold.join)
            carried, has_carry, is_first = carry.get(), (first | turn).ne(0), team.member.eq(0)
            lead = select_element(is_first, carried, after(carried, has_carry, before))
            carry.set(after(carried, has_carry, total))
            for slot, x in zip(owned, running):
                line[slot] = after(lead, has_carry | ~is_first, x)
            barrier()
            for place, x in zip(places(turn), [line[slot] for slot in dealt]):
                with when(has_item & (place < length)):
                    elements.store(buffers[0], row * length + place, x, dtype)

    def build() -> None:
        if not pieces:
            write_elements(buffers[0], dtype, rows * (parts if is_totals else length), target, plain)
            return
        team = Team(levels, target)
        with team.item() as (item, has_item):
            in_team(team, item, has_item)

    name = f"scan {dtype} by {op}{', totals' * is_totals}: {program.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=pieces > 0)
