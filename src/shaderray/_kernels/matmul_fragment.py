"""The matrix product for fragment shaders. A fragment makes the four neighbouring columns of its texel.

As a reduction each product costs two fetches and the divisions that find them. Here sixteen share five fetches.
"""

from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import float_format, register_type, scalar, to_words
from shaderray._kernels.fold import BLOCK
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.matmul import Matmul
from shaderray._kernels.program import PRODUCT, Program, evaluate, unravel
from shaderray._shader.control import Variable, loop
from shaderray._shader.ir import Value, const, fma, minimum, parameter, vector
from shaderray._shader.memory import Buffer, texel
from shaderray._shader.target import Target

LANES = 4
MOST_BLOCKS = 256


@kept
def drawn_matmul_kernel(spec: Matmul, target: Target) -> Kernel:
    """Elements have 4 bytes. `LANES` divides the columns, and the spec's `depth` the inner axis, which is one chunk."""
    dtype, (a, b), epilogue, run, depth = spec[:5]
    _, rows, columns, inner, _ = (parameter(*param) for param in spec[5:10])
    buffers = [Buffer("result", "write"), *input_buffers(epilogue.inputs)]
    is_float = dtype.kind == "f"
    number = float_format(dtype).float if is_float else register_type(dtype)

    def coordinates(program: Program, *places: Value) -> list[Value]:
        return [x for place, sizes in zip(places, program.sizes) for x in unravel(place, sizes)]

    def element(side: int, batch: Value, outer: Value, across: int, start: Value, along: int) -> Value:
        program, is_inner_near, length, *_ = (a, b)[side]
        far, near, step = (outer + across, start, along) if is_inner_near else (start + along, outer, across)
        at = coordinates(program, batch, far, near + step // length * length)
        return scalar(evaluate(program, buffers, at, step % length, length)[0]).bitcast(number)

    def build() -> None:
        line, column = texel() * LANES // columns, texel() * LANES % columns
        batch, row, turns = line // rows, line % rows, inner // depth
        totals = [Variable(const(number, 0)) for _ in range(LANES)]
        with loop((turns + BLOCK - 1) // BLOCK, most=MOST_BLOCKS) as block:
            sums = [Variable(const(number, 0)) for _ in range(LANES)]
            with loop(minimum(turns - block * BLOCK, BLOCK), most=BLOCK) as turn:
                start = (block * BLOCK + turn) * depth
                for lane, variable in enumerate(sums):
                    total = variable.get()
                    for along in range(depth):
                        x, y = element(0, batch, row, 0, start, along), element(1, batch, column, lane, start, along)
                        total = fma(x, y, total) if is_float else x * y + total
                    variable.set(total)
            for whole, part in zip(totals, sums):
                whole.set(whole.get() + part.get())
        words = []
        for lane, whole in enumerate(totals):
            given = dict.fromkeys(epilogue.find(PRODUCT), whole.get().bitcast(register_type(dtype)))
            at = coordinates(epilogue, batch, row, column + lane // run * run)
            words += to_words(evaluate(epilogue, buffers, at, lane % run, run, given=given)[0], epilogue.dtype)
        buffers[0].store(texel(), vector(words))

    name = f"matmul {dtype}, 1x{LANES}: {a.program.describe()} by {b.program.describe()}, then {epilogue.describe()}"
    return make_kernel(name, buffers, target, build)
