"""Prints the worst error of each math function and dtype as a Markdown table: python tools/accuracy.py webgpu webgl

The inputs and references are in sweeps.py and special_sweeps.py, in tests/helpers. The exit status is 1 if a limit
is exceeded.
"""

import argparse
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import shaderray as sr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
import special_sweeps
import sweeps

CASES = sweeps.CASES | special_sweeps.CASES

COLUMNS = ["float16", "float32", "float64", "complex64", "complex128"]


def worst_on_each(case, count, devices):
    measure = sweeps.measure if case in sweeps.CASES else special_sweeps.measure
    with warnings.catch_warnings(action="ignore", category=sr.PerformanceWarning):
        return list(measure(*case, count, devices))


def table(errors, columns):
    """`errors` holds the worst over the devices, by name and dtype."""
    rows = {}
    for (name, dtype), error in errors.items():
        rows.setdefault(name, {})[dtype.name] = f"{error:.2f}"
    lines = [["function", *columns], ["---", *["---:"] * len(columns)]]
    lines += [[f"`{name}`", *(cells.get(column, "") for column in columns)] for name, cells in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="the table gives the worst of these")
    parser.add_argument("--count", type=int, default=100_000, help="inputs of each kind (default: %(default)s)")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    names = list(dict.fromkeys(name for name, _ in CASES))
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help="just these rows")
    options = parser.parse_args()
    chosen = [case for case in CASES if case[0] in options.only]

    # The slowest go first. A forked child would hang on a device that its parent had opened.
    cases = sorted(chosen, key=lambda case: (not CASES[case].is_slow(case[1]), -case[1].itemsize))
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        work = partial(worst_on_each, count=options.count, devices=options.devices)
        results = dict(zip(cases, pool.map(work, cases)))

    for family, columns in ((sweeps, COLUMNS), (special_sweeps, COLUMNS[1:])):
        if errors := {case: max(error for error, _ in results[case]) for case in chosen if case in family.CASES}:
            print(table(errors, columns), end="\n\n")
    for device in options.devices:
        print(f"- `{device}`: {sr.empty(0, device=device).device.name}")
    failures = [
        f"{name}, {dtype}, on {device}: {error:.2f} at {inputs}"
        for (name, dtype), found in results.items()
        for device, (error, inputs) in zip(options.devices, found)
        if error > CASES[name, dtype].limit
    ]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
