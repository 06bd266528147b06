"""Draws a file of results as an SVG chart: our speed beside CuPy's, and beside the fastest peer's."""

import argparse
import json
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from tables import OURS, PEERS

FASTER, SLOWER = "#2b7bba", "#d9730d"


def speedups(table, peers):
    """Return, for each row that has both, the time of the fastest of `peers` over ours."""
    return {
        name: min(times) / row[OURS]
        for name, row in table["rows"].items()
        if OURS in row and (times := [row[peer] for peer in peers if peer in row])
    }


def draw_panel(axes, title, ratios, limits):
    values = list(ratios.values())
    colours = [FASTER if value >= 1 else SLOWER for value in values]
    bars = axes.barh(list(ratios), [value - 1 for value in values], left=1, color=colours, height=0.7)
    axes.bar_label(bars, [f"{value:.2f}" if value < 10 else f"{value:.0f}" for value in values], padding=3)
    axes.set_xscale("log", base=2)
    axes.set(xlim=limits, ylim=(len(values) - 0.4, -0.6), xlabel="times as fast")
    axes.set_title(title, fontsize="medium")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def draw(results, path):
    wanted = {
        "Whole programs, against CuPy": ("programs", ["CuPy"]),
        "Operations, against CuPy": ("peers", ["CuPy"]),
        "Operations, against the fastest peer": ("peers", PEERS),
    }
    panels = {
        title: ratios
        for title, (name, peers) in wanted.items()
        if name in results["tables"] and (ratios := speedups(results["tables"][name], peers))
    }
    if not panels:
        raise ValueError("the results have no peer's times in the tables `peers` or `programs`")
    values = [1, *(value for ratios in panels.values() for value in ratios.values())]
    figure = Figure(figsize=(4.2 * len(panels), 4.6), layout="constrained")
    figure.suptitle(f"shaderray {results['libraries'][OURS]}", parse_math=False)
    for axes, (title, ratios) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items()):
        draw_panel(axes, title, ratios, (min(values) / 2.5, max(values) * 2.5))
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "shaderray"}):  # small, and the same for the same results
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what run.py saved")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    try:
        draw(json.loads(options.results.read_bytes()), options.chart)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
