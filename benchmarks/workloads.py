"""The workloads, each written once in NumPy's style for any library `xp`. A `scale` shrinks the sides of arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import programs
from data import Input

REPEATS = 1000  # of a call on small arrays


@dataclass(frozen=True, eq=False)
class Workload:
    function: Callable
    inputs: tuple[Input, ...]
    tolerance: float = 0.0  # relative to the largest magnitude in the result
    outliers: float = 0.0  # the share of the result that may be further off
    # It returns a tuple of new arrays, in any memory order. Otherwise its one result is stored in C order.
    is_program: bool = False
    short: Callable | None = None  # what is compared with NumPy, if the function itself would take it too long
    is_widened: bool = True  # NumPy's result is computed in float64: its float32 cumsum stalls at 2**24
    view: Callable = lambda x: x  # taken of each input, before the timing


def chain(xp, m, m2):
    return xp.tanh(m * m2 + 0.5) * xp.exp(-m) + xp.sqrt(m2) * 2


def stencil(xp, m):
    return (m[1:-1, 1:-1] + m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:]) * 0.2


def softmax(xp, m):
    e = xp.exp(m - xp.max(m, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True)


def layer_norm(xp, m):
    centred = m - m.mean(axis=1, keepdims=True)
    return centred / xp.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5)


def centred(*shape, dtype="float32", seed=0):
    return Input(shape, dtype, -0.5, 0.5, seed)


def headline(scale):
    side, edge = int(8192 * scale), int(400 * scale ** (2 / 3)) // 4 * 4
    m, m2, cube = Input((side, side)), Input((side, side), seed=1), Input((edge,) * 3)
    half, rows = centred(side // 2, side // 2), Input((side,), "int32", high=side - 1)
    za, zb = Input((side // 2, side), "complex64", -0.5, 0.5), Input((side,), "complex64", seed=1)
    return {
        "slice": Workload(lambda xp, cube: cube[1:-3, 2:-2, 3:-1], (cube,)),
        "strided": Workload(lambda xp, m: m[::2, 1::3], (m,)),
        "gather": Workload(lambda xp, m, rows: m[rows], (m, rows)),
        "complex": Workload(lambda xp, za, zb: za * zb, (za, zb), 1e-6),
        "pad": Workload(lambda xp, cube: xp.pad(cube, (0, 12)), (cube,)),
        "chain": Workload(chain, (m, m2), 1e-6),
        "stencil": Workload(stencil, (m,), 1e-6),
        "transpose": Workload(lambda xp, m: m.T, (m,)),
        "sum": Workload(lambda xp, m: m.sum(), (m,), 1e-5),
        "softmax": Workload(softmax, (m,), 1e-5),
        "cumsum": Workload(lambda xp, m: xp.cumsum(m), (m,), 1e-4),
        "sort": Workload(lambda xp, half: xp.sort(half.reshape(-1)), (half,)),
        "fft": Workload(lambda xp, za: xp.fft.fft(za), (za,), 1e-5),
        "matmul": Workload(lambda xp, half: half @ half, (half,), 2e-5),
    }


def stencil64(scale):
    return Workload(stencil, (Input((int(4096 * scale),) * 2, "float64"),), 1e-14)


def other_forms(scale):
    """Return workloads for the tuned kernels that the headline leaves out."""
    side = int(8192 * scale)
    m, vector, many = centred(side, side), centred(side, seed=1), side * side // 256

    def product(left, right):
        return Workload(lambda xp, a, b: a @ b, (left, right), 1e-4)

    return {
        "variance": Workload(lambda xp, m: m.var(axis=1), (m,), 1e-5),
        "layer-norm": Workload(layer_norm, (m,), 1e-5),
        "argmax": Workload(lambda xp, m: m.argmax(axis=1), (m,)),
        "argsort": Workload(lambda xp, x: x[xp.argsort(x)], (centred(side * side // 4),)),
        "matrix-vector": product(m, vector),
        "vector-matrix": product(vector, m),
        "long-inner-axis": product(centred(64, many), centred(many, 64, seed=1)),
        "small-batched": product(centred(many // 4, 16, 16), centred(many // 4, 16, 16, seed=1)),
    }


def _variants(function, shape_at, tolerance, operands=1, dtypes=("float16", "float32", "float64")):
    """Return a workload at its round size, and at its neighbours. `shape_at(d)` is the shape `d` away from round."""
    narrow, usual, wide = dtypes

    def sized(d, dtype=usual, tolerance=tolerance):
        inputs = tuple(centred(*shape_at(d), dtype=dtype, seed=seed) for seed in range(operands))
        return Workload(function, inputs, tolerance)

    base, (rows, columns) = sized(0), shape_at(0)

    def viewed(shape, view):
        inputs = tuple(x._replace(shape=shape) for x in base.inputs)
        return replace(base, function=lambda *args: (function(*args),), inputs=inputs, is_program=True, view=view)

    variants = {
        "round": base,
        "one less": sized(-1),
        "one more": sized(1),
        "offset": viewed((rows * columns + 1,), lambda x: x[1:].reshape(rows, columns)),
        "transposed": viewed((columns, rows), lambda x: x.T),
        "64 bits": sized(0, wide, tolerance * 1e-7),
    }
    return variants | {"16 bits": sized(0, narrow, tolerance and 4e-3)} if narrow else variants


def cliffs(scale):
    n = int(4096 * scale)

    def tall(d):  # four squares, since the host could not keep up with one
        return 4 * n + d, n + d

    def square(d):
        return n + d, n + d

    transposes = _variants(lambda xp, x: xp.ascontiguousarray(x.T), tall, 0)
    del transposes["transposed"]  # nothing would be left to do
    return {
        "transpose": transposes,
        "sum": _variants(lambda xp, x: x.sum(), tall, 1e-4),
        "sum-rows": _variants(lambda xp, x: x.sum(axis=1), tall, 1e-5),
        "sum-short-rows": _variants(lambda xp, x: x.sum(axis=1), lambda d: (n * n // 4 + d, 16 + d), 1e-5),
        "sum-long-rows": _variants(lambda xp, x: x.sum(axis=1), lambda d: (4, n * n + d), 1e-4),
        "sum-columns": _variants(lambda xp, x: x.sum(axis=0), tall, 1e-5),
        "softmax": _variants(softmax, tall, 1e-5),
        "cumsum": _variants(lambda xp, x: xp.cumsum(x), tall, 1e-4),
        "cumsum-rows": _variants(lambda xp, x: xp.cumsum(x, axis=1), tall, 1e-5),
        "sort": _variants(lambda xp, x: xp.sort(x, axis=None), square, 0),
        "sort-rows": _variants(lambda xp, x: xp.sort(x, axis=1), square, 0),
        "matmul": _variants(lambda xp, a, b: a @ b, square, 2e-5, operands=2),
        "fft": _variants(
            lambda xp, z: xp.fft.fft(z), lambda d: (2 * n, n + d), 1e-5, dtypes=(None, "complex64", "complex128")
        ),
    }


def vibrate(u, v):
    """Eight elementwise operations and two slice assignments."""
    bend = u[2:] - 2 * u[1:-1] + u[:-2]
    v[1:-1] = 0.99 * v[1:-1] + 0.1 * bend
    u[1:-1] = u[1:-1] + 0.1 * v[1:-1]


@cache
def _jitted(xp):
    return xp.jit(vibrate) if xp.__name__ == "shaderray" else vibrate


def loop(xp, u, v, with_jit=False):
    u, v, body = u.copy(), v.copy(), _jitted(xp) if with_jit else vibrate
    for _ in range(REPEATS):
        body(u, v)
    return u, v


def single_operations(xp, u, v):
    compute = getattr(xp, "compute", id)  # the others have computed already
    for _ in range(REPEATS):
        compute(total := u + v)
    return (total,)


def small_arrays():
    inputs = Input((1024,)), Input((1024,), seed=1)
    small = partial(Workload, inputs=inputs, tolerance=1e-4, is_program=True, is_widened=False)
    return {
        "loop": small(loop),
        "loop-jit": small(partial(loop, with_jit=True)),
        "one-operation": small(single_operations),
    }


def whole_programs(scale, dtype):
    edge, side = max(int(256 * scale ** (2 / 3)), 4), int(2048 * scale)
    bodies, options, points = int(4096 * scale), int(4096 * scale) ** 2, max(int(512 * scale) ** 2, 64)
    tolerance = 1e-5 if dtype == "float32" else 1e-12

    def uniform(*shape, low=0, high=1, seed=0):
        return Input(shape, dtype, low, high, seed)

    def program(function, inputs, steps=None, compared=None, tolerance=tolerance, outliers=0.0):
        """NumPy runs the same arrays, but only for the `compared` steps."""
        whole, short = (partial(function, steps=count) if steps else function for count in (steps, compared))
        return Workload(whole, inputs, tolerance, outliers, is_program=True, short=short, is_widened=False)

    fields = uniform(side, side, low=-1), uniform(side, side, low=1, high=4, seed=1)
    stars = uniform(bodies, 3, low=-1), uniform(bodies, 3, low=-1, seed=1), uniform(bodies, high=0.01, seed=2)
    axes = Input((side,), dtype, -2, 1, is_ramp=True), Input((side,), dtype, -1.5, 1.5, is_ramp=True)
    ranges = [(5, 30), (1, 100), (0.25, 10)]
    market = tuple(uniform(options, low=low, high=high, seed=seed) for seed, (low, high) in enumerate(ranges))
    return {
        "heat": program(programs.heat, (uniform(edge, edge, edge),), 100, 10),
        "fdtd": program(programs.fdtd, fields, 200, 40),
        "n-body": program(programs.n_body, stars, 20, 2),
        # Orbits are chaotic, and one library fuses the multiply-add of a complex product where another does not.
        "mandelbrot": program(programs.mandelbrot, axes, 100, 50, tolerance=0.01, outliers=0.002),
        "black-scholes": program(programs.black_scholes, market),
        # A point that is as near to two centres as float32 can tell may go to either.
        "k-means": program(programs.k_means, (uniform(points, 16),), 20, 2, tolerance=100 * tolerance),
    }
