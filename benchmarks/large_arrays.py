"""Times the five core operations and `sum` on an array past one binding, for each byte, against a smaller array.

python benchmarks/large_arrays.py                # 12 GiB against 1 GiB; the GPU needs 26 GiB
python benchmarks/large_arrays.py --mib 32 384   # past the 128 MiB of a software driver

Each input is a formula of its positions. So NumPy can check each result at every seam and at its end.
"""

import argparse
from math import isqrt, prod
from time import perf_counter

import numpy as np

import shaderray as sr

MOST_RATIO = 1.3
AROUND = 64  # elements that are checked on each side of a seam
PADDING = 12


def noise(places):
    """Return a float32 below 256 for each uint32, which depends on all of its bits."""
    return (places * 2654435761 >> 24).astype("f4")


def stored(*shape):
    x = noise(sr.arange(prod(shape), dtype="u4")).reshape(shape)
    sr.compute(x)
    return x


def element(shape, *coordinates):
    return noise(np.ravel_multi_index(coordinates, shape, mode="clip").astype("u4"))


def cases(nbytes):
    """Yield the name of each operation, a function that runs it, and one from coordinates to what it should give."""
    side, edge = isqrt(nbytes // 4) // 16 * 16, round((nbytes / 4) ** (1 / 3)) // 4 * 4
    cube, box = stored(edge, edge, edge), (edge,) * 3
    yield "slice", cube, lambda: cube[1:-3, 2:-2, 3:-1].copy(), lambda i, j, k: element(box, i + 1, j + 2, k + 3)
    yield "pad", cube, lambda: sr.pad(cube, (0, PADDING)), lambda *at: element(box, *at) * (np.max(at, axis=0) < edge)
    cube = None

    m, square = stored(side, side), (side, side)
    order = np.random.default_rng(0).integers(0, side, side, dtype="i4")
    rows = sr.asarray(order)
    yield "strided", m, lambda: m[::2, 1::3].copy(), lambda i, j: element(square, 2 * i, 1 + 3 * j)
    yield "gather", m, lambda: m[rows], lambda i, j: element(square, order[i], j)
    yield "sum", m, m.sum, None
    m = None

    pairs, factors = (side // 2, side, 2), (np.arange(side) % 7 + 1j).astype("c8")
    za, zb = noise(sr.arange(side * side // 2, dtype="u4") * 2) + 1j, sr.asarray(factors)
    za = za.reshape(pairs[:2])
    sr.compute(za)
    yield "complex", za, lambda: za * zb, lambda i, j: (element(pairs, i, j, 0 * j) + 1j) * factors[j]


def check(name, x, result, expected):
    if expected is None:  # the formula takes each value from 0 to 255 about equally often
        np.testing.assert_allclose(float(result), 127.5 * x.size, rtol=1e-4, err_msg=name)
        return
    flat, part = result.reshape(-1), result.device._backend.target.part_bytes // result.itemsize
    # The seams of the result, its end, and places where it reads those of its input.
    seams = [*range(0, flat.size, part), *(k * flat.size // x.size for k in range(0, x.size, part)), flat.size]
    for seam in seams:
        start, stop = max(seam - AROUND, 0), min(seam + AROUND, flat.size)
        wanted = expected(*np.unravel_index(np.arange(start, stop), result.shape))
        np.testing.assert_array_equal(np.asarray(flat[start:stop]), wanted, name)


def seconds_of(function, least):
    """Return the best mean of three batches, each of at least `least` seconds."""

    def batch(calls):
        start = perf_counter()
        for _ in range(calls):
            sr.compute(function())
        sr.synchronize()
        return (perf_counter() - start) / calls

    calls = 1 + int(least / batch(1))
    return min(batch(calls) for _ in range(3))


def measure(nbytes, least):
    """Return the seconds of each operation, and the bytes of its input."""
    found = {}
    for name, x, function, expected in cases(nbytes):
        result = function()
        sr.compute(result)
        check(name, x, result, expected)
        del result
        found[name] = seconds_of(function, least), x.nbytes
        del x, function
        sr.free_memory()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="webgpu")
    parser.add_argument("--mib", nargs=2, type=float, default=(1024, 12288), help="the two sizes")
    parser.add_argument("--seconds", type=float, default=0.07, help="of each timed batch")
    options = parser.parse_args()
    with sr.default_device(options.device) as device:
        small, large = (measure(int(mib * 2**20), options.seconds) for mib in options.mib)
    print(
        f"{device!r}: right at the seams and the ends\n{'':8} {'small, ms':>10} {'large, ms':>10} {'for each byte':>14}"
    )
    ratios = {name: large[name][0] / large[name][1] / (small[name][0] / small[name][1]) for name in small}
    for name, ratio in ratios.items():
        verdict = f"  over {MOST_RATIO}" * (ratio > MOST_RATIO)
        print(f"{name:8} {1e3 * small[name][0]:10.3f} {1e3 * large[name][0]:10.3f} {ratio:14.2f}{verdict}")


if __name__ == "__main__":
    main()
