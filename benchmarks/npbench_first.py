"""Times the first call of each of NPBench's programs under the accelerator, beside NumPy's. Needs `fork`.

The call is in a new process, has its inputs on the host, and ends with all results there. An earlier process has
warmed the caches on disk. Several programs run at a time, since NumPy takes minutes at preset L.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from npbench import answer
from npbench_programs import ACCELERATOR, AcceleratedTrial, Program
from report import figure_text
from worker import WorkerError


def in_child(function, *arguments):
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        child = multiprocessing.Process(target=answer, args=(theirs, function, *arguments))
        child.start()
    try:
        found, error = ours.recv()
    except EOFError:
        found, error = None, "its process was lost"
    child.join()
    if error:
        raise WorkerError(error)
    return found


def first_call(program, options, caches, is_checked):
    trial = AcceleratedTrial(program, ACCELERATOR, options)
    trial.start(caches)
    figures = trial.call("first")
    if is_checked or not figures["launches"]:
        trial.check()
    return figures


def both_calls(name, options):
    """A program that launches nothing has no caches to warm."""
    warnings.simplefilter("ignore")
    program = Program(options.checkout, name, options.preset)
    program.initialize()
    theirs = 1e3 * program.run_reference()
    with tempfile.TemporaryDirectory(prefix="npbench-", ignore_cleanup_errors=True) as caches:
        cold = in_child(first_call, program, options, caches, False)
        return theirs, in_child(first_call, program, options, caches, True) if cold["launches"] else cold


def ratio_of(options, name):
    try:
        theirs, ours = in_child(both_calls, name, options)
    except WorkerError as error:
        print(f"| {name} | {error} |", flush=True)
        return None
    figures = " | ".join(map(figure_text, (theirs, ours["ms"], theirs / ours["ms"])))
    print(f"| {name} | {figures} | {ours['launches']} |", flush=True)
    return theirs / ours["ms"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of spcl/npbench")
    parser.add_argument("--preset", default="L", choices=["S", "M", "L", "paper"], help="default: %(default)s")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the programs to run")
    parser.add_argument("--device", default="webgpu", help="default: %(default)s")
    parser.add_argument("--limit", type=float, default=200, help="seconds a call; default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1, help="programs at a time; one takes up to 30 GB at preset L")
    options = parser.parse_args()
    names = options.only or sorted(path.stem for path in options.checkout.glob("bench_info/*.json"))
    if not names:
        parser.error(f"{options.checkout} has no bench_info/*.json")
    multiprocessing.set_start_method("fork")
    print("| ms | NumPy | accelerator | times as fast | launches |\n|---|--:|--:|--:|--:|", flush=True)
    start = time.perf_counter()
    with ThreadPoolExecutor(options.jobs) as threads:
        ratios = list(threads.map(partial(ratio_of, options), names))
    if found := list(filter(None, ratios)):
        print(f"\n{geometric_mean(found):.2f} times as fast as NumPy, in the geometric mean of {len(found)}.")
    print(f"done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    sys.exit(None in ratios)


if __name__ == "__main__":
    main()
