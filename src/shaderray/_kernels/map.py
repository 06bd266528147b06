"""Maps: each output element is one evaluation of a fused program."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import write_elements, write_pieces
from shaderray._kernels.program import Param, Program, advance, evaluate, unravel
from shaderray._shader.ir import Value, parameter
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target


class Map(NamedTuple):
    """An item is a `run` of neighbouring elements, and a thread takes `pieces` items.

    rows:    no run crosses the end of a row, so its lanes share their coordinates and loads
    ragged:  each lane has coordinates of its own
    loop:    the lanes take turns, which keeps a long program's code single
    strided: the program's second result says where in the output each element goes
    """

    form: Literal["rows", "ragged", "loop", "strided"]
    program: Program
    dtype: DType
    size: Param
    run: int = 1
    pieces: int = 1


@lru_cache(maxsize=2048)
def map_kernel(spec: Map, target: Target) -> Kernel:
    form, program, dtype, _, run, pieces = spec
    out = Buffer("result", "atomic" if form == "strided" and dtype.itemsize < 4 else "write")
    buffers = [out, *input_buffers(program.inputs)]
    size, (sizes,) = parameter(*spec.size), program.sizes

    def results(index: Value) -> list[Any]:
        return evaluate(program, buffers, unravel(index, sizes))

    def compute_strided(item: Value) -> Callable[[], None]:
        element, place = results(item)
        return lambda: elements.store(out, place.value, element, dtype)

    def compute_run(item: Value) -> Callable[[], None]:
        start = item * run
        coordinates, lanes = unravel(start, sizes), []
        for lane in range(run):
            if form == "rows":
                lanes += evaluate(program, buffers, coordinates, lane, run)
                continue
            if lane:
                coordinates = advance(coordinates, sizes, start + lane < size)
            lanes += evaluate(program, buffers, coordinates)
        value = elements.packed(lanes, dtype)
        return lambda: out.store(item, value)

    def build() -> None:
        if form == "loop":
            write_elements(out, dtype, size, target, lambda index: results(index)[0])
        else:
            write_pieces(target, pieces, compute_strided if form == "strided" else compute_run)

    return make_kernel(f"map {dtype}: {program.describe()}", buffers, target, build)
