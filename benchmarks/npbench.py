"""Times the programs of NPBench (github.com/spcl/npbench) with only `import numpy as np` changed. Needs `fork`.

Inputs are on the device beforehand, fresh for each call. A call ends when its result and every array argument are
computed, and the first and the last call are compared with NumPy by NPBench's rule. Each program has a new process for
each library, with empty caches on disk, which is timed while all the others are idle: processes that share a GPU
slow each other down.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

import report
from npbench_programs import ACCELERATOR, COUNTERS, MODULES, AcceleratedTrial, Program, Timeout, Trial, time_limit
from tables import OURS
from worker import PATIENCE, WorkerError

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
REFERENCE = "reference"

_our_ends = []  # of pipes; a child closes its copies, so that every process sees the end of its partner


def answer(pipe, call, *arguments):
    try:
        reply = call(*arguments), None
    except Timeout as error:
        reply = None, str(error)
    except Exception as error:
        reply = None, f"{type(error).__name__}: {error}"[:400]
    pipe.send(reply)
    return reply[1] is None


def requests(pipe):
    try:
        while True:
            yield pipe.recv()
    except (EOFError, ConnectionError):
        return


def serve_trial(trial, pipes):
    pipe = pipes.pop(trial.library)
    for other in pipes.values():
        other.close()
    for method, *arguments in requests(pipe):
        answer(pipe, getattr(trial, method), *arguments)


def serve_program(program, options, pipes):
    """Make the inputs and NumPy's results, and then fork a process for each library, which shares that memory."""

    def prepare():
        with time_limit(PATIENCE):
            program.initialize()
            program.run_reference()

    warnings.simplefilter("ignore")
    for end in _our_ends:
        end.close()
    with pipes.pop(REFERENCE) as pipe:
        if not next(requests(pipe), None) or not answer(pipe, prepare):
            return
    for library in list(pipes):
        trial = (AcceleratedTrial if library == ACCELERATOR else Trial)(program, library, options)
        multiprocessing.Process(target=serve_trial, args=(trial, pipes)).start()
        pipes.pop(library).close()


class Run:
    def __init__(self, names, options, results):
        self.options, self.results, self.pipes, self.printing = options, results, {}, threading.Lock()
        self.names, self.prepared = names, set()
        for name in names:
            results["programs"].setdefault(name, {}).update({library: {} for library in options.libraries})
            theirs = {}
            for library in (REFERENCE, *options.libraries):
                self.pipes[name, library], theirs[library] = multiprocessing.Pipe()
                _our_ends.append(self.pipes[name, library])
            program = Program(options.checkout, name, options.preset)
            multiprocessing.Process(target=serve_program, args=(program, options, theirs)).start()
            for end in theirs.values():
                end.close()

    def ask(self, place, *request):
        try:
            self.pipes[place].send(request)
            if not self.pipes[place].poll(PATIENCE + 3 * self.options.limit):
                raise TimeoutError("no answer")
            found, error = self.pipes[place].recv()
        except (EOFError, OSError) as error:
            raise WorkerError(f"its process was lost: {error!r}") from error
        if error:
            raise WorkerError(error)
        return found

    def step(self, place, *request):
        """Return the answer; or None, if this step or an earlier one failed."""
        cell = self.results["programs"][place[0]][place[1]]
        try:
            return None if "failure" in cell else self.ask(place, *request)
        except WorkerError as error:
            cell["failure"] = str(error)

    def prepare(self, name):
        try:
            self.ask((name, REFERENCE), "prepare")
            self.prepared.add(name)
        except WorkerError as error:
            for library in self.options.libraries:
                self.results["programs"][name][library]["failure"] = f"NumPy's results are missing: {error}"

    def start(self, place):
        if version := self.step(place, "start", os.path.join(self.folder, *place)):
            self.results["libraries"][place[1]] = version

    def time(self, place):
        self.results["programs"][place[0]][place[1]].update(self.step(place, "time") or {})

    def finish(self, place):
        self.step(place, "check")
        self.pipes[place].close()
        cell = self.results["programs"][place[0]][place[1]]
        with self.printing:
            print(*place, cell.get("failure") or f"{cell['best']['ms']:.2f} ms", file=sys.stderr, flush=True)

    def time_alone(self, places):
        """Processes start, and are checked, a wave at a time; nothing else runs while one is timed."""
        timed = []
        for first in range(0, len(places) + CORES, CORES):
            wave = places[first : first + CORES]
            with ThreadPoolExecutor(2 * CORES) as threads:
                list(threads.map(lambda work: work[0](work[1]), [(self.start, x) for x in wave] + timed))
            for place in wave:
                self.time(place)
            timed = [(self.finish, place) for place in wave]
            self.save()

    def save(self):
        self.options.output.write_text(json.dumps(self.results, indent=1) + "\n")

    def run(self):
        start = time.perf_counter()

        def done(what):
            print(f"{what} after {time.perf_counter() - start:.0f} s", file=sys.stderr)

        with tempfile.TemporaryDirectory(prefix="npbench-", ignore_cleanup_errors=True) as self.folder:
            with ThreadPoolExecutor(CORES) as threads:
                list(threads.map(self.prepare, self.names))
            done("made the inputs")
            self.time_alone([(x, y) for x in self.names if x in self.prepared for y in self.options.libraries])
            done("timed the programs")


def milliseconds(row, library, call):
    cell = row.get(library, {})
    return None if "failure" in cell else cell.get(call, {}).get("ms")


def ratios(programs, ours, peer, call):
    """Return our time over the peer's, for the programs that both get right in time."""
    times = {name: (milliseconds(row, ours, call), milliseconds(row, peer, call)) for name, row in programs.items()}
    return {name: ours / theirs for name, (ours, theirs) in times.items() if ours and theirs}


def print_results(results):
    programs, text = dict(sorted(results["programs"].items())), report.figure_text
    libraries = [library for library in MODULES if any(library in row for row in programs.values())]
    ours = ACCELERATOR if ACCELERATOR in libraries else OURS
    peers = [library for library in libraries if library != ours] if ours in libraries else []
    compiling = [library for library in libraries if library != "NumPy"]
    over = {peer: ratios(programs, ours, peer, "best") for peer in peers}
    columns = [*libraries, *(f"over {peer}" for peer in peers), *(f"first, {library}" for library in compiling)]
    columns += COUNTERS if ours in libraries else ()
    title = f"NPBench at preset {results['preset']}, in ms. Counts are of the first call, and of the best."
    print(report.versions(results), report.heading({"title": title, "columns": columns, "derived": []}), sep="\n")
    for name, row in programs.items():
        cells = ["failed" if "failure" in row.get(x, {}) else text(milliseconds(row, x, "best")) for x in libraries]
        cells += [text(over[peer].get(name)) for peer in peers]
        cells += [text(milliseconds(row, library, "first")) for library in compiling]
        if ours in libraries:
            calls = [row[ours][call] for call in ("first", "best") if call in row.get(ours, {})]
            cells += [" / ".join(str(call[counter]) for call in calls) for counter in COUNTERS]
        print(f"| {name} | {' | '.join(cells)} |")
    for peer in peers:
        if over[peer]:
            best, first = (geometric_mean(ratios(programs, ours, peer, call).values()) for call in ("best", "first"))
            print(
                f"\nOur time over {peer}'s, in the geometric mean of the {len(over[peer])} that both finish: ", end=""
            )
            print(f"{best:.2f}, and {first:.2f} for first calls.")
        if losses := sorted((item for item in over[peer].items() if item[1] > 1), key=lambda item: -item[1]):
            print(f"Slower on {len(losses)}: {', '.join(f'{name} {ratio:.2f}' for name, ratio in losses)}.")
    failures = [(name, *item) for name, row in programs.items() for item in row.items() if "failure" in item[1]]
    print("".join(f"\n{name}, {library}: {cell['failure']}" for name, library, cell in failures), flush=True)


def earlier_results(path, preset, names, libraries):
    """Return what a saved run has for these programs, from the libraries that are not to be run."""
    saved = json.loads(path.read_bytes())
    if saved["preset"] != preset:
        sys.exit(f"{path} is of preset {saved['preset']}, not {preset}")
    versions = {x: f"{version} (from {path.name})" for x, version in saved["libraries"].items() if x not in libraries}
    return {"libraries": versions, "programs": {name: row for name, row in saved["programs"].items() if name in names}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of spcl/npbench")
    parser.add_argument("--preset", default="M", choices=["S", "M", "L", "paper"], help="default: %(default)s")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the programs to run")
    parser.add_argument("--libraries", nargs="*", choices=list(MODULES), help="default: all but the accelerator")
    parser.add_argument("--device", default="webgpu", help="default: %(default)s")
    parser.add_argument("--limit", type=float, default=60, help="seconds a call; default: %(default)s")
    parser.add_argument("--peers-from", type=Path, metavar="FILE", help="saved results, for the libraries not run")
    parser.add_argument("--output", type=Path, default=Path("npbench.json"), help="default: %(default)s")
    options = parser.parse_args()
    known = sorted(path.stem for path in options.checkout.glob("bench_info/*.json"))
    if not known:
        parser.error(f"{options.checkout} has no bench_info/*.json")
    if unknown := set(options.only or ()) - set(known):
        parser.error(f"NPBench has no program named {' or '.join(sorted(unknown))}")
    if options.limit <= 0:
        parser.error("--limit must be positive")
    if options.libraries is None:
        installed = [x for x in MODULES if x != ACCELERATOR and find_spec(MODULES[x])]
        options.libraries = [OURS] if options.peers_from else installed
    names = [name for name in known if name in (options.only or known)]
    results = {"preset": options.preset, "libraries": {}, "programs": {}}
    if options.peers_from:
        results |= earlier_results(options.peers_from, options.preset, names, options.libraries)
    if options.libraries:
        multiprocessing.set_start_method("fork")
        try:
            Run(names, options, results).run()
        finally:
            for end in _our_ends:
                end.close()
    print_results(results)
    sys.exit(any("failure" in row.get(x, {}) for row in results["programs"].values() for x in (OURS, ACCELERATOR)))


if __name__ == "__main__":
    main()
