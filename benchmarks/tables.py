"""The tables: which library runs which workload in each cell, and what is worked out from the times."""

from collections.abc import Callable
from functools import cache
from math import prod
from statistics import geometric_mean
from typing import NamedTuple

import workloads
from data import Input
from workloads import Workload

PEERS = ("NumPy", "CuPy", "torch", "torch.compile", "jax.jit")
OURS = "shaderray"  # on the webgpu device
BASELINE_SCALE = 43 / 64  # the largest sizes, in round numbers, whose float32 arrays fit in 128 MiB


class Cell(NamedTuple):
    library: str
    workload: Workload
    method: str = "time"


class Table(NamedTuple):
    title: str
    rows: dict[str, dict[str, Cell]]
    # Each further column is a function of a row's cells and figures. It raises KeyError if one is missing.
    derived: dict[str, Callable]
    figure: Callable[[Cell, float], float] = lambda cell, seconds: 1e3 * seconds
    summary: Callable[[dict], str] = lambda rows: ""


def by_library(named, libraries):
    return {name: {library: Cell(library, workload) for library in libraries} for name, workload in named.items()}


def ratio(above, below):
    return lambda cells, row: row[above] / row[below]


def times_the_fastest(cells, row):
    return row[OURS] / min(row[peer] for peer in [peer for peer in PEERS if peer in row] or PEERS)


def steepest_cliff(cells, row):
    """Return the longest time for an element among the neighbours of the round size, as a multiple of its own."""
    each = {name: row[name] / prod(cell.workload.inputs[0].shape) for name, cell in cells.items() if "bits" not in name}
    return max(time for name, time in each.items() if name != "round") / each["round"]


def mean_speedup(rows):
    speedups = [row["CuPy"] / row[OURS] for row in rows.values() if {"CuPy", OURS} <= row.keys()]
    if not speedups:
        return ""
    return (
        f"Over {len(speedups)} of {len(rows)} rows, the geometric mean is {geometric_mean(speedups):.2f} times as fast."
    )


@cache
def make_tables(scale):
    headline = workloads.headline(scale)
    moves = {name: headline[name] for name in list(headline)[:7]}
    programs = {
        f"{name}-{dtype}": workload
        for dtype in ("float32", "float64")
        for name, workload in workloads.whole_programs(scale, dtype).items()
    }
    cliffs = {
        name: {variant: Cell(OURS, workload) for variant, workload in variants.items()}
        for name, variants in workloads.cliffs(scale).items()
    }
    moved = Workload(lambda xp, m: m, (Input((int(8192 * scale),) * 2),))
    transfers = {
        way: {library: Cell(library, moved, f"time_{way}") for library in ("CuPy", OURS)}
        for way in ("upload", "download")
    }
    return {
        "peers": Table(
            "Beside CUDA, in milliseconds",
            by_library(headline, (*PEERS, OURS)),
            {"times the fastest": times_the_fastest},
        ),
        "programs": Table(
            "Whole programs, in milliseconds",
            by_library(programs, ("CuPy", OURS)),
            {"times as fast": ratio("CuPy", OURS)},
            summary=mean_speedup,
        ),
        "small": Table(
            "Small arrays, in microseconds a call",
            by_library(workloads.small_arrays(), ("CuPy", OURS)),
            {"times CuPy": ratio(OURS, "CuPy")},
            figure=lambda cell, seconds: 1e6 * seconds / workloads.REPEATS,
        ),
        "transfers": Table(
            "Transfers, in GB/s",
            transfers,
            {},
            figure=lambda cell, seconds: 4 * prod(cell.workload.inputs[0].shape) / seconds / 1e9,
        ),
        "cliffs": Table(
            "Round sizes and their neighbours, in milliseconds",
            cliffs,
            {"steepest": steepest_cliff},
        ),
        "forms": Table(
            "Other tuned forms, in milliseconds",
            by_library(workloads.other_forms(scale), ("CuPy", OURS)),
            {"times CuPy": ratio(OURS, "CuPy")},
        ),
        "baseline": Table(
            "With no optional feature, at sizes that fit its limits, in milliseconds",
            by_library(workloads.headline(scale * BASELINE_SCALE), (OURS, "webgpu-baseline")),
            {"ratio": ratio("webgpu-baseline", OURS)},
        ),
        "float64": Table(
            "float64, native and emulated, in milliseconds",
            by_library({"stencil": workloads.stencil64(scale)}, ("NumPy", OURS, "webgpu-baseline", "webgl")),
            {f"NumPy / {device}": ratio("NumPy", device) for device in ("webgpu-baseline", "webgl")},
        ),
        "webgl": Table(
            "Fragment shaders, in milliseconds",
            by_library(moves, ("bare copy", "webgl")),
            {"ratio": ratio("webgl", "bare copy")},
        ),
    }
