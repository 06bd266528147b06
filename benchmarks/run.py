"""Times shaderray beside NumPy and whichever peers are installed, in one run, and prints Markdown tables."""

import argparse
import os
import sys

import numpy as np
from fragment_copy import FragmentCopy
from runners import PEERS, Runner, Shaderray
from workloads import WORKLOADS, make_inputs

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

BASELINE_SCALE = 43 / 64  # the largest sizes, in round numbers, whose float32 arrays fit in 128 MiB


def measure(runners, names, scale):
    """Return milliseconds by workload and then by runner."""
    data, times = make_inputs(scale), {}
    for name in names:
        workload = WORKLOADS[name]
        inputs = [data(key) for key in workload.inputs]
        expected = workload.function(np, *inputs)
        times[name] = {key: 1e3 * runner.measure(workload, inputs, expected) for key, runner in runners.items()}
        print(name, times[name], file=sys.stderr)
    return times


def print_table(title, times, ratios):
    """Print the times, and after them a column for each of `ratios`."""
    columns = [*next(iter(times.values())), *ratios]
    print(f"\n{title}\n\n| workload | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in times.items():
        cells = [f"{ms:.3f}" if ms < 10 else f"{ms:.0f}" for ms in row.values()]
        print(f"| {name} | {' | '.join(cells + [ratio(name, row) for ratio in ratios.values()])} |", flush=True)


def against_peers(names, scale, with_peers):
    peers = {}
    for name, make in PEERS.items() if with_peers else ():
        try:
            peers[name] = make()
        except ImportError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
    ours = Shaderray("webgpu")
    times = measure({"NumPy": Runner(), **peers, "shaderray": ours}, names, scale)
    ratios = {
        "times the fastest": lambda _, row: f"{row['shaderray'] / min(row[key] for key in ['NumPy', *peers]):.2f}",
        "target": lambda name, _: str(WORKLOADS[name].target or ""),
    }
    print_table(f"Milliseconds on {ours.name}", times, ratios)


def compare(title, runners, names, scale):
    """Print two runners' times, and the second over the first."""
    floor, ours = runners
    print_table(title, measure(runners, names, scale), {"ratio": lambda _, row: f"{row[ours] / row[floor]:.2f}"})


def emulated(scale):
    devices = {device: Shaderray(device) for device in ("webgpu", "webgpu-baseline", "webgl")}
    ratios = {
        f"NumPy / {device}": lambda _, row, device=device: f"{row['NumPy'] / row[device]:.0f}"
        for device in ("webgpu-baseline", "webgl")
    }
    print_table("float64, native and emulated", measure({"NumPy": Runner(), **devices}, ["stencil64"], scale), ratios)


def main():
    tables = ("peers", "webgl", "baseline", "float64")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the side of each array")
    parser.add_argument("--no-peers", action="store_true", help="time only NumPy and shaderray")
    options = parser.parse_args()
    names, scale = options.workloads or [name for name in WORKLOADS if WORKLOADS[name].target], options.scale
    if "peers" in options.tables:
        against_peers(names, scale, not options.no_peers)
    if "baseline" in options.tables:
        runners = {device: Shaderray(device) for device in ("webgpu", "webgpu-baseline")}
        compare("With no optional feature, at sizes that fit its limits", runners, names, scale * BASELINE_SCALE)
    if "float64" in options.tables:
        emulated(scale / 2)
    if "webgl" in options.tables:
        ours = Shaderray("webgl")
        compare(f"Fragment shaders on {ours.name}", {"bare copy": FragmentCopy(), "webgl": ours}, names, scale)


if __name__ == "__main__":
    main()
