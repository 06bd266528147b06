"""The workloads, each written once in NumPy's style for any library `xp`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    function: Callable
    inputs: tuple[str, ...]
    target: float | None = None  # our time, as a multiple of the fastest peer's
    tolerance: float = 0.0  # relative to the largest magnitude in the result


def make_inputs(scale):
    """Return a function from an input's name to its data. `scale` shrinks each side."""
    side, edge = int(8192 * scale), int(400 * scale ** (2 / 3)) // 4 * 4
    rng = np.random.default_rng(0)

    def real(*shape):
        return rng.random(shape, np.float32)

    makers = {
        "m": lambda: real(side, side),
        "m2": lambda: real(side, side),
        "m64": lambda: rng.random((side, side)),
        "cube": lambda: real(edge, edge, edge),
        "za": lambda: real(side // 2, 2 * side).view(np.complex64),
        "zb": lambda: real(2 * side).view(np.complex64),
        "rows": lambda: rng.integers(0, side, side, np.int32),
    }
    made = {}

    def get(name):
        if name not in made:
            made[name] = makers[name]()
        return made[name]

    return get


def chain(xp, m, m2):
    return xp.tanh(m * m2 + 0.5) * xp.exp(-m) + xp.sqrt(m2) * 2


def stencil(xp, m):
    return (m[1:-1, 1:-1] + m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:]) * 0.2


WORKLOADS = {
    "slice": Workload(lambda xp, cube: cube[1:-3, 2:-2, 3:-1], ("cube",), 1.2),
    "strided": Workload(lambda xp, m: m[::2, 1::3], ("m",), 1.5),
    "gather": Workload(lambda xp, m, rows: m[rows], ("m", "rows"), 1.2),
    "complex": Workload(lambda xp, za, zb: za * zb, ("za", "zb"), 1.2, 1e-6),
    "pad": Workload(lambda xp, cube: xp.pad(cube, (0, 12)), ("cube",), 1.2),
    "chain": Workload(chain, ("m", "m2"), 1.5, 1e-6),
    "stencil": Workload(stencil, ("m",), 1.3, 1e-6),
    "stencil64": Workload(stencil, ("m64",), None, 1e-14),
}
