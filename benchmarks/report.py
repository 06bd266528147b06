"""Prints a file of results as Markdown tables."""

import argparse
import json
from pathlib import Path


def figure_text(value):
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.3f}"


def versions(results):
    return "; ".join(f"{library} {version}" for library, version in sorted(results["libraries"].items()))


def heading(table):
    columns = [*table["columns"], *table["derived"]]
    return f"\n{table['title']}\n\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"


def line(table, name):
    row = table["rows"][name]
    cells = ["failed" if column in row["failures"] else figure_text(row.get(column)) for column in table["columns"]]
    cells += [f"{round(row[column], 2):g}" if column in row else "" for column in table["derived"]]
    return f"| {name} | {' | '.join(cells)} |"


def ending(table):
    notes = [
        f"{name}, {column}: {why}" for name, row in table["rows"].items() for column, why in row["failures"].items()
    ]
    return "".join(f"\n{note}\n" for note in [table["summary"], *notes] if note)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what run.py saved")
    results = json.loads(parser.parse_args().results.read_bytes())
    print(versions(results))
    for table in results["tables"].values():
        print(heading(table), *(line(table, name) for name in table["rows"]), ending(table), sep="\n", end="")


if __name__ == "__main__":
    main()
