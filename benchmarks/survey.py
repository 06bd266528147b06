"""Times everyday calls beside CuPy, or beside NumPy where that is missing, and prints a Markdown table.

Both run in this process, in turn. A time is the best of three batches of about 40 ms, or one call if that takes over
0.2 s, after a first call. Results are stored contiguously, and 5,000 of their elements are compared.
"""

import argparse
import sys
import warnings
from itertools import count
from statistics import geometric_mean

import numpy as np
import runners
from expressions import Library, agree, peer_runner
from report import figure_text

CALLS = {
    "matmul_f32": "m @ m",
    "matmul_f64": "m64 @ m64",
    "matmul_f16": "h @ h",
    "matmul_c64": "z @ z",
    "matmul_i32": "mi @ mi",
    "gram": "tall.T @ tall",
    "batched_matmul": "stack @ stack",
    "tiny_matmuls": "many @ many",
    "einsum": "xp.einsum('bij,bkj->bik', stack, stack)",
    "dot": "v @ v",
    "solve": "xp.linalg.solve(well, m[0])",
    "inv": "xp.linalg.inv(well)",
    "cholesky": "xp.linalg.cholesky(spd)",
    "slogdet": "xp.linalg.slogdet(well)[1]",
    "qr": "abs(xp.linalg.qr(m)[1])",
    "qr_tall": "abs(xp.linalg.qr(tall)[1])",
    "lstsq": "xp.linalg.lstsq(tall[:, 1:], tall[:, 0], rcond=None)[0]",
    "eigh": "xp.linalg.eigh(spd)[0]",
    "svd": "xp.linalg.svd(m[:1500, :1500])[1]",
    "tiny_inverses": "xp.linalg.inv(many)",
    "tiny_eigh": "xp.linalg.eigh(many @ many.transpose(0, 2, 1))[0]",
    "cov": "xp.cov(tall.T)",
    "fft2": "xp.fft.fft2(z)",
    "rfft2": "xp.fft.rfft2(m)",
    "fft3": "xp.fft.fftn(cube)",
    "fft_long": "xp.fft.rfft(v)",
    "fft2_f64": "xp.fft.fft2(m64)",
    "convolve": "xp.convolve(v, taps, 'same')",
    "unique": "xp.unique(i)",
    "bincount": "xp.bincount(i)",
    "bincount_few": "xp.bincount(few)",
    "bincount_weights": "xp.bincount(i, v)",
    "histogram": "xp.histogram(v, 256, (0, 1))[0]",
    "histogram2d": "xp.histogram2d(v, v[::-1], 128, ((0, 1), (0, 1)))[0]",
    "add_at": "added(xp, i, v)",
    "scatter": "scattered(xp, p, v)",
    "gather": "v[p]",
    "mask": "v[v > 0.5]",
    "nonzero": "xp.nonzero(m > 0)[1]",
    "searchsorted": "xp.searchsorted(edges, v)",
    "interp": "xp.interp(v, edges, edges * edges)",
    "isin": "xp.isin(i, i[:1000])",
    "median": "xp.median(v)",
    "percentile_rows": "xp.percentile(rows, 90, axis=1)",
    "top_ten": "xp.sort(xp.argpartition(rows, -10, axis=1)[:, -10:], axis=1)",
    "argsort": "v[xp.argsort(v)]",
    "sort_f64": "xp.sort(d)",
    "sort_i64": "xp.sort(i)",
    "sort_columns": "xp.sort(m, axis=0)",
    "sum_f64": "d.sum()",
    "std": "v.std()",
    "nanmean": "xp.nanmean(m, axis=0)",
    "cumsum_f64": "xp.cumsum(d)",
    "argmin_columns": "m.argmin(0)",
    "sin_f32": "xp.sin(v * 50)",
    "sin_f64": "xp.sin(d * 50)",
    "exp_f64": "xp.exp(d)",
    "log_f64": "xp.log(d)",
    "pow_f32": "v ** 1.7",
    "pow_f64": "d ** 1.7",
    "divide_f64": "1 / d",
    "sqrt_f64": "xp.sqrt(d)",
    "arctan2": "xp.arctan2(v, v[::-1])",
    "complex_exp": "xp.exp(z)",
    "int_mod": "p % 1000",
    "grey": "(rgb @ w).astype(xp.uint8)",
    "flip_channels": "rgb[..., ::-1]",
    "channels_first": "rgb.transpose(2, 0, 1)",
    "roll": "xp.roll(m, (1, 1), (0, 1))",
    "distances": "xp.sqrt(((points[:, None] - points) ** 2).sum(-1))",
    "gradient": "xp.gradient(cube)[1]",
    "repeat": "xp.repeat(v[:1000000], few[:1000000])",
    "stack_rows": "xp.stack([m[j] for j in range(len(m) // 3)])",
    "normal": "generator.standard_normal(len(v), dtype=xp.float32)",
    "permutation": "xp.random.permutation(len(v))",
    "read_scalar": "float(m[next(turns) % len(m), 5] + 1)",  # the host would remember an element that it has read
}
DRAWN = "normal", "permutation"  # each library has streams of its own
BATCH_SECONDS = 0.04


def added(xp, indices, values):
    out = xp.zeros(100_000, xp.float32)
    xp.add.at(out, indices, values)
    return out


def scattered(xp, indices, values):
    out = xp.empty_like(values)
    out[indices] = values
    return out


def make_inputs(shrink):
    rng, single = np.random.default_rng(0), np.float32
    length, side = 30_000_000 // shrink**2, 3000 // shrink
    square, identity = rng.standard_normal((side, side), single), np.eye(side, dtype=single)
    return {
        "v": rng.random(length, single),
        "d": rng.random(length),
        "i": rng.integers(0, 100_000 // shrink, length),
        "p": rng.permutation(length),
        "few": rng.integers(0, 10, length),
        "edges": np.sort(rng.random(10_000, single)),
        "m": square,
        "m64": square.astype(float),
        "h": square.astype(np.float16),
        "mi": (square * 9).astype(np.int32),
        "well": square + side**0.5 * 3 * identity,
        "spd": square @ square.T / side + identity,
        "z": (square + 1j * square.T).astype(np.complex64),
        "tall": rng.standard_normal((1_000_000 // shrink, 64), single),
        "many": (rng.standard_normal((200_000 // shrink, 4, 4)) + 6 * np.eye(4)).astype(single),
        "stack": rng.standard_normal((256 // shrink, 200, 200), single),
        "cube": rng.random((250 // shrink,) * 3, single),
        "rgb": rng.integers(0, 256, (4000 // shrink, 6000 // shrink, 3), np.uint8),
        "w": rng.random(3, single),
        "taps": rng.random(255, single),
        "points": rng.random((5000 // shrink, 3), single),
        "rows": rng.random((1000 // shrink, 32_000 // shrink), single),
    }


def measure(library, text):
    """Return the milliseconds of a call, and samples of its result."""
    call = library.call_of(text)
    samples = library.samples(call())
    return library.milliseconds(call, BATCH_SECONDS), samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CALLS, default=CALLS, metavar="NAME", help="the calls to time")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sides of the arrays")
    parser.add_argument("--device", default="webgpu", help="default: %(default)s")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    inputs, ratios, wrong = make_inputs(options.shrink), [], []
    both = peer_runner(), runners.Shaderray(options.device)
    peer, ours = (Library(runner, inputs, added=added, scattered=scattered, turns=count()) for runner in both)
    print(f"{ours.runner.describe()}\n\n| ms | {type(peer.runner).__name__} | shaderray | ratio |\n|---|--:|--:|--:|")
    for name in options.only:
        (theirs, expected), (own, found) = measure(peer, CALLS[name]), measure(ours, CALLS[name])
        if name not in DRAWN and not agree(found, expected):
            wrong.append(name)
        ratios.append(own / theirs)
        print(f"| {name} | {' | '.join(map(figure_text, (theirs, own, ratios[-1])))} |", flush=True)
    print(f"\nOur time over the peer's, in the geometric mean: {geometric_mean(ratios):.2f}.")
    sys.exit(f"These results differ: {', '.join(wrong)}" if wrong else 0)


if __name__ == "__main__":
    main()
