"""Times every public function that CuPy has too, at two sizes, beside CuPy, or beside NumPy where that is missing.

The calls are shared among several processes, which first compile them and compare their results, all at once. Then each
call is timed while the other processes are idle: the best of three batches of about 4 ms, or one call if that takes
over 20 ms. Results are stored contiguously. It prints the calls that take over three times the peer's time.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from importlib import import_module
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import runners
from expressions import Library, agree, peer_runner
from function_calls import CALLS, COMPARED, SIDES, inputs_of
from report import figure_text

BATCH_SECONDS = 0.004
LISTED = 3  # times the peer's time
DOUBTED = 6  # a stall of the machine can outlast three batches, so calls past this are timed again at the end
SPECIAL = {"numpy": "scipy.special", "cupy": "cupyx.scipy.special", "shaderray": "shaderray.special"}


@cache
def libraries(side, dtype, device):
    """Return the peer and shaderray, with inputs of this size."""
    warnings.simplefilter("ignore")
    inputs = inputs_of(side, dtype)
    names = {"side": side, "n": side * side, "host": inputs["v"]()}
    return [
        Library(runner, inputs, special=import_module(SPECIAL[runner.xp.__name__]), **names)
        for runner in (peer_runner(), runners.Shaderray(device))
    ]


def check(name, both):
    """Compile a call, and compare its results."""
    samples = []
    for library in both:
        samples.append(library.samples(library.call_of(COMPARED.get(name, CALLS[name]))()))
        library.runner.batch(library.call_of(CALLS[name]), 1)
    return {} if agree(*samples) else {"failure": "the results differ"}


def measure(name, both):
    """Return the milliseconds of both libraries, and what one call of ours does."""
    (peer, ours), text = both, CALLS[name]
    theirs = peer.milliseconds(peer.call_of(text), BATCH_SECONDS)
    own = ours.milliseconds(call := ours.call_of(text), BATCH_SECONDS)
    row = {"peer": theirs, "shaderray": own, "ratio": own / theirs}
    sr, backend = ours.runner.xp, ours.runner.device._backend
    if row["ratio"] > LISTED / 2:
        with sr.profile() as profile, mock.patch.object(backend, "download", wraps=backend.download) as download:
            call()
        kernels = [(kernel.name, kernel.launches, 1e3 * kernel.seconds) for kernel in profile.kernels]
        row |= {"launches": sum(kernel[1] for kernel in kernels), "waits": download.call_count, "kernels": kernels}
    return row


def attempt(step, name, *inputs):
    try:
        return step(name, libraries(*inputs))
    except Exception as error:
        return {"failure": f"{type(error).__name__}: {error}"[:300]}


class Process:
    """Keeps the shaders and the inputs of its share of the calls. A crash costs one call."""

    def __init__(self, options):
        self.options, self.pool = options, None

    def ask(self, step, name, size):
        options = self.options
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        side = max(SIDES[size] // options.shrink // 20, 1) * 20  # some calls split it evenly
        try:
            return self.pool.submit(attempt, step, name, side, options.dtype, options.device).result()
        except BrokenProcessPool:
            self.pool = None
            return {"failure": "its process was lost"}


def better(earlier, later):
    """Return the `later` figures, with the shorter time of each library."""
    if "ratio" not in earlier or "ratio" not in later:
        return later
    theirs, own = (min(earlier[library], later[library]) for library in ("peer", "shaderray"))
    return later | {"peer": theirs, "shaderray": own, "ratio": own / theirs}


def sweep(options, rows):
    """Fill in `rows`, which has a dictionary for each name and size."""
    start, waiting = time.perf_counter(), reversed(rows)  # the slowest come late in the list
    shares = {Process(options): [] for _ in range(options.jobs)}

    def check_some(process):
        for name in waiting:
            shares[process].append(name)
            for size, row in rows[name].items():
                row |= process.ask(check, name, size)

    with ThreadPoolExecutor(options.jobs) as threads:
        list(threads.map(check_some, shares))
    print(f"checked in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    for is_first, (process, names) in product((True, False), shares.items()):
        for name in names:
            for size, row in rows[name].items():
                if is_first or row.get("ratio", 0) > DOUBTED:
                    row |= better(row, process.ask(measure, name, size))
        if options.output:
            options.output.write_text(json.dumps(rows))
    print(f"done in {time.perf_counter() - start:.0f} s", file=sys.stderr)


def summary(rows, listed):
    """Yield lines of Markdown."""
    every = [(name, size, row) for name, sizes in rows.items() for size, row in sizes.items()]
    timed = sorted((each for each in every if "ratio" in each[2]), key=lambda each: -each[2]["ratio"])
    yield "| ms | size | peer | shaderray | ratio | in kernels | launches | waits |\n|---|---|--:|--:|--:|--:|--:|--:|"
    for name, size, row in timed:
        if row["ratio"] > listed:
            busy = sum(kernel[2] for kernel in row["kernels"]) if "kernels" in row else None
            figures = " | ".join(map(figure_text, (row["peer"], row["shaderray"], row["ratio"], busy)))
            yield f"| {name} | {size} | {figures} | {row.get('launches', '')} | {row.get('waits', '')} |"
    for size in SIDES:
        if ratios := [row["ratio"] for _, its_size, row in timed if its_size == size]:
            counts = ", ".join(f"{sum(ratio > bound for ratio in ratios)} over {bound}" for bound in (LISTED, 8))
            yield f"\n{size}: {geometric_mean(ratios):.2f} in the geometric mean of {len(ratios)} calls; {counts}."
    yield from (f"\n{name}, {size}: {row['failure']}" for name, size, row in every if "failure" in row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CALLS, metavar="NAME", help="time these calls, and print them all")
    parser.add_argument("--sizes", nargs="+", choices=SIDES, default=list(SIDES))
    parser.add_argument("--shrink", type=int, default=1, help="divides the sides of the arrays")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32", help="default: %(default)s")
    parser.add_argument("--device", default="webgpu", help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 16), help="each takes some GB of the device")
    parser.add_argument("--output", type=Path, help="a JSON file for all the figures, with those of each kernel")
    options = parser.parse_args()
    rows = {name: {size: {} for size in options.sizes} for name in options.only or CALLS}
    sweep(options, rows)
    print(*summary(rows, 0 if options.only else LISTED), sep="\n")
    sys.exit(any("failure" in row for sizes in rows.values() for row in sizes.values()))


if __name__ == "__main__":
    main()
