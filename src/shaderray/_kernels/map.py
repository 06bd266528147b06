"""Maps: each output element is one evaluation of a fused program."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import spaced, write_elements, write_pieces
from shaderray._kernels.program import Param, Program, advance, evaluate, unravel
from shaderray._shader.ir import Value, const, parameter
from shaderray._shader.target import Target
from shaderray._shader.types import U32

Form: TypeAlias = Literal["rows", "near", "ragged", "loop"]


class Map(NamedTuple):
    """A thread writes `pieces` runs, each of `run` neighbouring elements.

    rows:   its runs lie in one row, a `span` apart, so they share the other coordinates; lanes share loads
    near:   likewise, but a workgroup apart, so that a launch touches few parts of a large array
    ragged: runs may cross the end of a row, so each lane has coordinates of its own
    loop:   the lanes take turns, which keeps a long program's code single

    If the program has a second result, that says where in the output each element goes.
    """

    form: Form
    program: Program
    dtype: DType
    size: Param  # elements in all; for rows, runs in a row
    span: Param
    run: int
    pieces: int


@kept
def map_kernel(spec: Map, target: Target) -> Kernel:
    form, program, dtype, _, _, run, pieces = spec
    is_placed = len(program.results) == 2
    in_row = pieces if form == "rows" else 1
    out = elements.output_buffer(dtype, run)
    buffers = [out, *input_buffers(program.inputs)]
    size, span, (sizes,) = parameter(*spec.size), parameter(*spec.span), program.sizes

    def writer(lanes: list[list[Any]], item: Value) -> Callable[[], None]:
        if is_placed:
            return lambda: elements.store(out, lanes[0][1].value, lanes[0][0], dtype)
        value = elements.packed([results[0] for results in lanes], dtype)
        return lambda: out.store(item, value)

    def compute_in_row(item: Value) -> Callable[[], None]:
        row, first = (item // span, item % span) if sizes else (const(U32, 0), item)
        outer = unravel(row, sizes[:-1]) if sizes else []
        writes = []
        for column in spaced(first, in_row, span, size):
            lanes = [evaluate(program, buffers, [*outer, column * run], lane, run) for lane in range(run)]
            writes.append(writer(lanes, row * size + column if in_row > 1 else item))

        def write_all() -> None:
            for write in writes:
                write()

        return write_all

    def compute_ragged(item: Value) -> Callable[[], None]:
        coordinates = [unravel(item * run, sizes)]
        for lane in range(1, run):
            coordinates.append(advance(coordinates[-1], sizes, item * run + lane < size))
        return writer([evaluate(program, buffers, at) for at in coordinates], item)

    def build() -> None:
        if form in ("rows", "near"):
            write_pieces(target, pieces // in_row, compute_in_row)
        elif form == "ragged":
            write_pieces(target, pieces, compute_ragged)
        else:
            write_elements(out, dtype, size, target, lambda at: evaluate(program, buffers, unravel(at, sizes))[0])

    return make_kernel(f"map {dtype}: {program.describe()}", buffers, target, build)
