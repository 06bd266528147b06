"""The lower envelope of a distance transform: for each place on a line, the site that is nearest, given its height.

The nearest site never moves back as the place moves on. So a launch settles every `stride`-th place, and the next one
searches, for the places in between, only between the sites of their settled neighbours.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import INT32, UINT32, DType
from shaderray._graph.primitives import MOST_SITES
from shaderray._kernels import elements
from shaderray._kernels.casts import cast
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param
from shaderray._shader.control import Variable, loop
from shaderray._shader.ir import Value, const, maximum, minimum, parameter, select
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target
from shaderray._shader.types import U32

REFINEMENT = 8  # from one stride to the next
_BLOCK = 8  # sites in a turn of the loop, whose loads are in flight together


class Envelope(NamedTuple):
    """The heights are [line][site][column], and the result is [line][place // stride][column]."""

    metric: str
    dtype: DType
    is_first: bool
    spacing: tuple[Param, ...]  # its words
    size: Param
    length: Param
    columns: Param
    stride: Param
    places: Param


@kept
def envelope_kernel(spec: Envelope, target: Target) -> Kernel:
    metric, dtype, is_first = spec[:3]
    size, length, columns, stride, places = (parameter(*param) for param in spec[4:])
    out, heights, settled = Buffer("sites", "write"), Buffer("heights"), Buffer("settled")
    block = _BLOCK if dtype == UINT32 or target.float64 else _BLOCK // 2

    def cost(height: Element, steps: Value) -> Value:
        """No cost is negative, so its bits sort as it does."""
        gap = cast(steps, UINT32, dtype)
        if dtype != UINT32:
            spacing = elements.from_words([parameter(*word) for word in spec.spacing], dtype)
            gap = apply("multiply", [gap, spacing], dtype, dtype)
        if metric == "euclidean":
            gap = apply("multiply", [gap, gap], dtype, dtype)
        return scalar(apply("maximum" if metric == "chessboard" else "add", [height, gap], dtype, dtype))

    def bounds(line: Value, place: Value, column: Value) -> tuple[Value, Value]:
        if is_first:
            return const(U32, 0), length - 1
        count = (places + (REFINEMENT - 1)) // REFINEMENT
        before, after = place // REFINEMENT, (place + (REFINEMENT - 1)) // REFINEMENT
        low, high = (settled.load((line * count + minimum(k, count - 1)) * columns + column) for k in (before, after))
        high = select(after < count, high, length - 1)
        return minimum(low, high), maximum(low, high)  # rounding may have swapped them

    def nearest(index: Value) -> Element:
        line, place, column = index // columns // places, index // columns % places, index % columns
        low, high = bounds(line, place, column)
        at, start = place * stride, line * length * columns + column
        least, best = Variable(~scalar(elements.zero(dtype))), Variable(low)
        # One place may search a whole line, but the ranges of a line only meet at their ends. So on average a place
        # takes no more than two stretches of the usual length, and that is what sets the time of a launch.
        turns, usual = (high - low) // block + 1, (length if is_first else stride * REFINEMENT) // block + 1
        with (
            loop((turns + usual - 1) // usual, most=2) as stretch,
            loop(minimum(turns - stretch * usual, usual), most=MOST_SITES // block + 1) as turn,
        ):
            lowest, found = least.get(), best.get()
            for k in range(block):
                site = minimum(low + (stretch * usual + turn) * block + k, high)
                own = cost(elements.load(heights, start + site * columns, dtype), maximum(site, at) - minimum(site, at))
                lowest, found = minimum(own, lowest), select(own < lowest, site, found)
            least.set(lowest)
            best.set(found)
        return best.get().signed

    def build() -> None:
        write_elements(out, INT32, size, target, nearest)

    return make_kernel(f"envelope {dtype}, {metric}", [out, heights, *[settled] * (not is_first)], target, build)
