"""The last step in sorting random keys, whose leading bits alone have put nearly all of them in order."""

from typing import NamedTuple

from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.program import Param, Program, evaluate
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import COUNT, FIRST, Value, const, minimum, parameter, select
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32

# Keys that share their leading bits lie within so many places: nearly always, and but for a chance below 2**-64.
_NEAR, _FAR = 2, 24


class Ties(NamedTuple):
    """The program yields the keys, along its last axis. The entries are sorted by their bits from `shift` up."""

    program: Program
    length: Param
    shift: Param


@kept
def ties_kernel(spec: Ties, target: Target) -> Kernel:
    length, shift = parameter(*spec.length), parameter(*spec.shift)
    buffers = [Buffer("order", "write"), *input_buffers(spec.program.inputs), Buffer("entries")]

    def entry(index: Value) -> Value:
        return buffers[-1].load(minimum(index, length - 1), 2)

    def lower_word(of: Value) -> Value:
        key: Value = evaluate(spec.program, buffers, [const(U32, 0), of[0]])[0]
        return key[0]

    def settle(index: Value) -> None:
        own = entry(index)

        def reach(side: int) -> Value:
            near, far = ((entry(index + side * step)[1] ^ own[1]) >> shift for step in (1, _NEAR + 1))
            return select(near.ne(0), 0, select(far.ne(0), _NEAR, _FAR))

        before, after = minimum(reach(-1), index), minimum(reach(1), length - 1 - index)
        rank = Variable(index - before)
        with loop(before + after, most=2 * _FAR) as turn:
            is_earlier = turn < before
            other = entry(index - before + turn + (~is_earlier).to(U32))
            precedes = Variable(other[1] < own[1])
            with when(other[1].eq(own[1])):
                theirs, mine = lower_word(other), lower_word(own)
                precedes.set(select(theirs.eq(mine), is_earlier, theirs < mine))
            rank.set(rank.get() + precedes.get().to(U32))
        buffers[0].store(rank.get(), own[0])

    def build() -> None:
        number = workgroup() * WORKGROUP_SIZE + thread()
        with when(number < COUNT):
            settle(FIRST + number)

    return make_kernel(f"sort: ties of {spec.program.describe()}", buffers, target, build)
