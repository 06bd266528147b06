"""Times Pyodide in Chromium: from our import to a first result, and small operations beside native ones.

Host times are the processor's, for the thread that runs Python, so neither the GPU nor other work counts.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests" / "helpers"))
from chromium import BACKENDS, browser_on  # noqa: E402
from pyodide_sessions import Session, lay_out  # noqa: E402

_FIRST_RESULT = """
import numpy as np
start = time.perf_counter()
import shaderray as sr
x = np.arange(100_000, dtype="f4")
assert (np.asarray(sr.asarray(x, device={!r}) * 2 + 1) == x * 2 + 1).all()
time.perf_counter() - start
"""
_SETUP = """
import warnings
import numpy as np
import shaderray as sr
import workloads
from shaderray._runtime.interpreter import Interpreter
warnings.simplefilter("ignore", sr.PerformanceWarning)
Interpreter.serves_software = {is_interpreted}
workloads.REPEATS = {calls}
u, v = sr.asarray(np.random.default_rng(0).random((2, 1024), "f4"), device={device!r})
u, v = u.copy(), v.copy()
"""
_ROWS = {
    "one-operation": "workloads.single_operations(sr, u, v)",
    "loop": "workloads.loop(sr, u, v)",
    "loop-jit": "workloads.loop(sr, u, v, with_jit=True)",
}


def _clock_of(browser, page):
    inspector = browser.new_cdp_session(page)
    inspector.send("Performance.enable")
    return lambda: {x["name"]: x["value"] for x in inspector.send("Performance.getMetrics")["metrics"]}["ThreadTime"]


def _host_seconds(run, clock, row, runs):
    """The wait is left out, and so are two runs that compile."""
    times = []
    for _ in range(2 + runs):
        start = clock()
        run(f"results = {_ROWS[row]}; sr.compute(*results)")
        times.append(clock() - start)
        run("np.asarray(results[0]).size")
    return median(times[2:])


def _measure(browser, device, options):
    session = Session(browser, "/pyodide", "page")
    with session.page:
        clock = _clock_of(browser, session.page)
        numpy = session.run("import time; start = time.perf_counter(); import numpy; time.perf_counter() - start")
        start, seconds = clock(), session.run(_FIRST_RESULT.format(device))
        print(f"\n{device}: {seconds:.2f} s from import to a first result ({clock() - start:.2f} s of host time)")
        print(f"before that, NumPy's own import takes {numpy:.2f} s")
        print(f"{'microseconds':16}{'native':>9}{'Pyodide':>9}{'ratio':>7}")
        places = (partial(lambda names, code: exec(code, names), {}), time.thread_time), (session.run, clock)
        for run, _ in places:
            run(_SETUP.format(device=device, calls=options.calls, is_interpreted=options.interpreted))
        for row in _ROWS:
            native, ours = (1e6 * _host_seconds(*place, row, options.runs) / options.calls for place in places)
            print(f"{row:16}{native:9.1f}{ours:9.1f}{ours / native:7.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--calls", type=int, default=1000, help="in each run")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--interpreted", action="store_true", help="use the interpreter on a software driver too")
    options = parser.parse_args()
    if min(options.calls, options.runs) < 1:
        parser.error("--calls and --runs must be positive")
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder, "pyodide"), sources=[HERE])
        with browser_on(Path(folder)) as browser:
            for device in options.devices:
                _measure(browser, device, options)


if __name__ == "__main__":
    main()
