"""Times shaderray beside NumPy and whichever peers are installed, prints Markdown tables, and saves them as JSON.

First every library compiles its workloads and has its results compared with NumPy's, all at once, each in its own
processes. Then the workloads are timed one at a time, while all the other processes are idle.
"""

import argparse
import json
import os
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import report
from data import require_match
from tables import OURS, PEERS, make_tables
from worker import Worker, WorkerError

SHARE_OF_CORES = {"reference": 1 / 2, "torch.compile": 1 / 4, OURS: 1 / 5}  # the others have a process each
UNCHECKED = ("NumPy", "bare copy")  # the one is the reference, and the other checks itself


class Run:
    def __init__(self, tables, scale):
        self.tables, self.scale = tables, scale
        self.cells = {
            (name, row, column): cell
            for name, table in tables.items()
            for row, cells in table.rows.items()
            for column, cell in cells.items()
        }
        self.workers, self.libraries, self.absent, self.failures = {}, {}, {}, {}
        self.results = {"libraries": self.libraries, "scale": scale, "tables": {}}
        self._rows = list(dict.fromkeys(place[:2] for place in self.cells))

    def worker(self, library, place):
        """Return the process that serves a row. It is always the same, so what it has compiled stays warm."""
        count = max(1, int(os.cpu_count() * SHARE_OF_CORES.get(library, 0)))
        return self.workers.setdefault((library, self._rows.index(place[:2]) % count), Worker(library, self.scale))

    def check(self):
        references = {cell.workload: place for place, cell in self.cells.items() if cell.library not in UNCHECKED}
        queues, digests = defaultdict(list), {}
        for place in references.values():
            queues[self.worker("reference", place)].append(place)
        for place, cell in self.cells.items():
            queues[self.worker(cell.library, place)] += [place] * (cell.library not in UNCHECKED)

        def work(worker, places):
            try:
                self.libraries[worker.library] = worker.ask("describe")
            except WorkerError as error:
                self.absent[worker.library] = str(error)
                return
            for place in places:
                try:
                    digests[worker.library, place] = worker.ask("check", place)
                except WorkerError as error:
                    digests[worker.library, place] = error
            if worker.library == "reference":
                worker.stop()

        with ThreadPoolExecutor(len(queues)) as threads:
            list(threads.map(work, queues, queues.values()))
        for place, (library, workload, _) in self.cells.items():
            if (library, place) in digests:
                self._compare(place, digests[library, place], digests["reference", references[workload]])

    def _compare(self, place, found, expected):
        workload = self.cells[place].workload
        try:
            for outcome in (found, expected):
                if isinstance(outcome, WorkerError):
                    raise outcome
            require_match(found, expected, workload.tolerance, workload.outliers)
        except (WorkerError, AssertionError) as error:
            self.failures[place] = str(error)

    def time_row(self, name, row_name):
        table, row, failures = self.tables[name], {}, {}
        cells = table.rows[row_name]
        for column, cell in cells.items():
            place = name, row_name, column
            if place in self.failures:
                failures[column] = self.failures[place]
            elif cell.library in self.libraries:
                try:
                    row[column] = table.figure(cell, self.worker(cell.library, place).ask(cell.method, place))
                except WorkerError as error:
                    failures[column] = self.failures[place] = str(error)
        for column, derive in table.derived.items():
            with suppress(KeyError):
                row[column] = derive(cells, row)
        return row | {"failures": failures}

    def time_table(self, name, output):
        table = self.tables[name]
        columns = [
            place[2] for place, cell in self.cells.items() if place[0] == name and cell.library in self.libraries
        ]
        columns = sorted(set(columns), key=list(max(table.rows.values(), key=len)).index)
        saved = {"title": table.title, "columns": columns, "derived": list(table.derived), "rows": {}, "summary": ""}
        self.results["tables"][name] = saved
        print(report.heading(saved))
        for row in table.rows:
            saved["rows"][row] = self.time_row(name, row)
            saved["summary"] = table.summary(saved["rows"])
            print(report.line(saved, row), flush=True)
            output.write_text(json.dumps(self.results, indent=1) + "\n")
        print(report.ending(saved), end="")

    def print_profiles(self):
        for place, cell in self.cells.items():
            if cell.library == OURS and cell.method == "time" and place not in self.failures:
                print(f"\n{', '.join(place)}\n{self.worker(OURS, place).ask('profile', place)}", flush=True)


def selected(options):
    """Return the tables that were asked for, with only the rows and the libraries that were."""
    tables = {}
    for name in options.tables:
        table = make_tables(options.scale)[name]
        rows = {
            row: {column: cell for column, cell in cells.items() if not (options.no_peers and cell.library in PEERS)}
            for row, cells in table.rows.items()
            if not options.rows or any(f"{row}-".startswith(f"{wanted}-") for wanted in options.rows)
        }
        if rows:
            tables[name] = table._replace(rows=rows)
    return tables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=list(make_tables(1.0)), default=list(make_tables(1.0)))
    parser.add_argument("--rows", nargs="+", help="`sum` selects `sum-rows` too, and `heat` both its dtypes")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the side of each array")
    parser.add_argument("--no-peers", action="store_true", help="time only shaderray")
    parser.add_argument("--profile", action="store_true", help="then print the kernels of each of shaderray's cells")
    parser.add_argument("--output", type=Path, default=Path("results.json"), help="default: %(default)s")
    options = parser.parse_args()
    tables, start = selected(options), time.perf_counter()
    if not tables:
        parser.error(f"these tables have no row named {' or '.join(options.rows)}")
    run = Run(tables, options.scale)
    try:
        run.check()
        del run.libraries["reference"]
        print(report.versions(run.results))
        for library, reason in run.absent.items():
            print(f"{library} is left out: {reason}", file=sys.stderr)
        print(f"checked in {time.perf_counter() - start:.0f} s", file=sys.stderr)
        for name in tables:
            run.time_table(name, options.output)
        if options.profile:
            run.print_profiles()
    finally:
        for worker in run.workers.values():
            worker.stop()
    print(f"done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    sys.exit(bool(run.failures) or OURS in run.absent)


if __name__ == "__main__":
    main()
