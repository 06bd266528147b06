"""The probe: one short kernel, which meets each known fault of drivers in the way that our other kernels do.

Item `k` reads two operands from quad `k` of the input, and writes quad `k` of the output: two words for the result of
its trial, and two that its workgroup works out together.
"""

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from shaderray._graph.dtypes import UINT32, DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, from_words, scalar, to_words
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.team import MOST_LEVELS, Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, const, select, vector
from shaderray._shader.memory import Buffer, Shared, barrier, texel, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32

LONGEST_LOOP = 60_000  # turns; item 0 takes them, and has no other trial


class Trial(NamedTuple):
    name: str
    dtype: str
    program: Callable[[Any, Any, Any], Any]  # takes NumPy or its stand-in, and two operands
    operands: list[tuple[float, float]]
    is_exact: bool = True


def _cancel(xp: Any, a: Any, b: Any) -> Any:
    return xp.subtract(xp.add(a, b), b)


def _times_zero(xp: Any, a: Any, b: Any) -> Any:
    return xp.multiply(a, xp.subtract(b, b))


def _square_less(xp: Any, a: Any, b: Any) -> Any:
    return xp.subtract(xp.multiply(a, a), b)


def _largest_negation(xp: Any, a: Any, b: Any) -> Any:
    return xp.maximum(xp.bitwise_xor(a, b), xp.maximum(xp.negative(a), xp.negative(b)))


def _signs(xp: Any, a: Any, b: Any) -> Any:
    return xp.add(xp.maximum(a, b), xp.right_shift(xp.multiply(a, b), xp.absolute(b)))


_ON_EVERY_TARGET = [
    Trial("a + b - b", "f4", _cancel, [(1, 1e8), (6, 1e8)]),
    Trial("a * (b - b)", "f4", _times_zero, [(inf, 1), (1, inf), (-1, 1)]),
    Trial("a * a - b", "f4", _square_less, [(1 + 2**-12, 1 + 2**-11)]),
    Trial("a != a", "f4", lambda xp, a, b: xp.where(xp.not_equal(a, a), b, a), [(nan, 1), (1e-39, 1)]),
    Trial("maximum", "f4", lambda xp, a, b: xp.maximum(a, b), [(nan, 1), (1, nan), (-2, -1)]),
    Trial("divide", "f4", lambda xp, a, b: xp.divide(a, b), [(3e38, 3e38), (1, 3), (-1, 0)], False),
    Trial("sin", "f4", lambda xp, a, _: xp.sin(a), [(1e-5, 0), (1e7, 0)], False),
    Trial("log", "f4", lambda xp, a, _: xp.log(a), [(1.000001, 0)], False),
    Trial("tanh", "f4", lambda xp, a, _: xp.tanh(a), [(1e-5, 0), (-2, 0)], False),
    Trial("power", "f4", lambda xp, a, b: xp.power(a, b), [(-2, 3)], False),
    Trial("remainder", "i4", lambda xp, a, b: xp.remainder(a, b), [(-7, 3), (7, -3)]),
    Trial("maximum of negations", "i4", _largest_negation, [(-5, 3), (5, -3)]),
    Trial("signs", "i8", _signs, [(-(2**40) - 1, 3), (2**40 + 1, -35), (-9, -2)]),
    Trial("floor", "f8", lambda xp, a, _: xp.floor(a), [(-1.5, 0), (1.5, 0)]),
    Trial("maximum", "f8", lambda xp, a, b: xp.maximum(a, b), [(-2, -1), (-1, 1), (nan, 1)]),
]
# In software these are integer arithmetic, which the trials above cover, and slow to compile.
_WITH_FLOAT64 = [
    Trial("a + b - b", "f8", _cancel, [(1, 1e17), (0.1, 1)]),
    Trial("a * (b - b)", "f8", _times_zero, [(inf, 1), (1, inf)]),
    Trial("a * a - b", "f8", _square_less, [(1 + 2**-27, 1 + 2**-26)]),
    Trial("sqrt(a) / b", "f8", lambda xp, a, b: xp.divide(xp.sqrt(a), b), [(2, 3)], False),
    Trial("exp", "f8", lambda xp, a, _: xp.exp(a), [(1, 0)], False),
]


def trials(target: Target) -> list[tuple[Trial, range]]:
    """Return each trial with its items."""
    found, start = [], 1
    for trial in _ON_EVERY_TARGET + _WITH_FLOAT64 * target.float64:
        found.append((trial, range(start, start := start + len(trial.operands))))
    return found


class _Functions:
    """Stands in for NumPy, on elements of one dtype in a shader."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype

    def __getattr__(self, name: str) -> Callable[..., Element]:
        return lambda *args: apply(name, args, self._dtype, self._dtype)


def _long_loop(item: Value) -> Value:
    total = Variable(const(U32, 0))
    with loop(select(item.eq(0), LONGEST_LOOP, 0), most=LONGEST_LOOP) as turn:
        total.set(total.get() ^ turn * turn)
    return total.get()


def _together(word: Value, target: Target) -> list[Value]:
    """Return the sum of the earlier threads' words, by a team, and the sum of all, by atomics."""
    before, _ = Team(MOST_LEVELS, target).scan(word, UINT32, lambda a, b: scalar(a) + scalar(b))
    total, first = Shared("total", U32, 1, is_atomic=True), const(U32, 0)
    with when(thread().eq(0)):
        total[first] = first
    barrier()
    total.atomic("Add", first, word)
    barrier()
    return [scalar(before), total[first]]


@kept
def probe_kernel(target: Target) -> Kernel:
    """It has bounds checks: where subgroups are not as reported, the threads' numbers run past the workgroup."""
    out, given = Buffer("result", "write"), Buffer("operands")

    def build() -> None:
        item = texel() if target.draws else thread()
        quad = given.load(item, 4)
        result = [_long_loop(item), const(U32, 0)]
        for trial, items in trials(target):
            dtype = np.dtype(trial.dtype)
            a, b = (from_words([quad[k], quad[k + 1]], dtype) for k in (0, 2))
            for k, word in enumerate(to_words(trial.program(_Functions(dtype), a, b), dtype)):
                result[k] = select(item - items.start < len(items), word, result[k])
        out.store(item, vector(result + ([quad[0]] * 2 if target.draws else _together(quad[0], target))))

    return make_kernel("probe", [out, given], target, build)
