"""One of NPBench's programs: its inputs, its calls on one library, and the comparison with NumPy's results."""

import json
import os
import runpy
import signal
import time
from contextlib import contextmanager, suppress
from importlib import import_module

import numpy as np
import runners
from tables import OURS

ACCELERATOR = "accelerator"
MODULES = {"NumPy": "numpy", "CuPy": "cupy", OURS: "shaderray", ACCELERATOR: "shaderray.accel.numpy"}
CACHES = "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "SHADERRAY_CACHE"
COUNTERS = "launches", "plans", "compiles"

LONG_SECONDS = 3.0  # a first call that takes longer is the only one
LATER_CALLS, LATER_SECONDS = 5, 1.0  # later calls end at either
LARGE_BYTES = 1 << 24


class Timeout(BaseException):
    """No Exception, so that no library mistakes it for an error of its own."""


@contextmanager
def time_limit(seconds):
    """Raise within the block, since killing a process in the middle of its work can upset a GPU's driver."""

    def expire(*_):
        raise Timeout(f"over {seconds:g} s")

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class Program:
    def __init__(self, checkout, name, preset):
        self.info = json.loads((checkout / "bench_info" / f"{name}.json").read_bytes())["benchmark"]
        self.stem = checkout / "npbench" / "benchmarks" / self.info["relative_path"] / self.info["module_name"]
        self.values = dict(self.info["parameters"][preset])

    def initialize(self):
        if init := self.info.get("init"):
            made = runpy.run_path(f"{self.stem}.py")[init["func_name"]](*map(self.values.get, init["input_args"]))
            self.values.update(zip(init["output_args"], made if len(init["output_args"]) > 1 else [made], strict=True))
        self.inputs = {name: self.values[name] for name in self.info["input_args"]}

    def function(self, module):
        path, namespace = f"{self.stem}_numpy.py", {}
        with open(path, encoding="utf-8") as file:
            source = file.read().replace("import numpy as np", f"import {module} as np")
        exec(compile(source, path, "exec"), namespace)
        return namespace[self.info["func_name"]]

    def results(self, function, arguments):
        """Call the function, and return what it returns and every array argument, by name."""
        returned = function(*arguments.values())
        returned = () if returned is None else returned if isinstance(returned, tuple | list) else (returned,)
        found = {f"result {number}": value for number, value in enumerate(returned)}
        return found | {name: value for name, value in arguments.items() if isinstance(self.inputs[name], np.ndarray)}

    def run_reference(self):
        """Keep NumPy's results, and return the seconds of its call."""
        arguments = {name: x.copy("K") if isinstance(x, np.ndarray) else x for name, x in self.inputs.items()}
        function, start = self.function("numpy"), time.perf_counter()
        self.expected = self.results(function, arguments)
        return time.perf_counter() - start

    def require_match(self, name, found):
        """Apply NPBench's rule: all elements are close, or the norm of the error is small."""
        expected = np.asarray(self.expected[name])
        if found.shape != expected.shape:
            raise AssertionError(f"{name} has shape {found.shape}, where NumPy has {expected.shape}")
        tolerances = self.info.get("rtol", 1e-5), self.info.get("atol", 1e-8)
        if np.array_equal(expected, found) or np.allclose(expected, found, *tolerances):
            return
        error = np.linalg.norm(np.subtract(expected, found, dtype=np.result_type(expected, found, float)))
        if not (relative := error / np.linalg.norm(expected)) < self.info.get("norm_error", 1e-5):
            raise AssertionError(f"{name} differs from NumPy's by {relative:.1e} of its norm")


class Trial:
    """A program on one library, in a process that has not yet loaded it. Ask for `start`, `time` and `check`."""

    def __init__(self, program, library, options):
        self.program, self.library, self.options = program, library, options
        self.runner, self.masters, self.kept = runners.NumPy(), {}, {}

    def start(self, cache_folder):
        """Load the library with its caches in a folder, upload the inputs, and return the library's version."""
        for variable in CACHES:
            os.environ[variable] = os.path.join(cache_folder, variable)
            os.makedirs(os.environ[variable], 0o700, exist_ok=True)
        note = ""
        if self.library == "CuPy":
            self.runner = runners.CuPy()
        elif self.library in (OURS, ACCELERATOR):
            with suppress(Exception):  # NVIDIA's driver lowers the clocks of a process that has no CUDA context
                self.clock_holder = runners.CuPy().xp.zeros(1)
                note = ", with a CuPy array to hold the clocks"
            self.runner = runners.Shaderray(self.options.device)
        self.function = self.program.function(MODULES[self.library])
        self.arguments = self._fresh_arguments()
        if self.library in ("CuPy", OURS):
            large = {name: x for name, x in self.program.inputs.items() if getattr(x, "nbytes", 0) > LARGE_BYTES}
            self.masters = {name: self.runner.upload(x) for name, x in large.items() if x.flags.c_contiguous}
            self._finish(self.masters)
        return self.runner.describe() + note

    def _fresh(self, name, data):
        if name in self.masters:  # a copy on the device is quicker, but our `copy` would put it off until a write
            return self.runner.xp.concatenate([self.masters[name][:1], self.masters[name][1:]])
        if not isinstance(data, np.ndarray):
            return data
        return data.copy("K") if self.library == "NumPy" else self.runner.upload(data)

    def _fresh_arguments(self):
        return self._finish({name: self._fresh(name, data) for name, data in self.program.inputs.items()})

    def _finish(self, values):
        if self.library == OURS:
            self.runner.xp.compute(*(x for x in values.values() if isinstance(x, self.runner.xp.ndarray)))
        self.runner.wait(None)
        return values

    def _end_call(self, results, which):
        return self._finish(results)

    def _counts(self):
        return {name: self.runner.xp.stats()[name] for name in COUNTERS} if self.library in (OURS, ACCELERATOR) else {}

    def call(self, which):
        self.kept.pop(which, None)
        arguments, self.arguments = self.arguments or self._fresh_arguments(), None
        before = self._counts()
        with time_limit(self.options.limit):
            start = time.perf_counter()
            self.kept[which] = self._end_call(self.program.results(self.function, arguments), which)
            seconds = time.perf_counter() - start
        return {"ms": 1e3 * seconds} | {name: count - before[name] for name, count in self._counts().items()}

    def time(self):
        """Return the figures of the first call, and of the best later one."""
        try:
            first, later = self.call("first"), []
            most = LATER_CALLS if first["ms"] < 1e3 * LONG_SECONDS else 0
            while len(later) < most and sum(call["ms"] for call in later) < 1e3 * LATER_SECONDS:
                later.append(self.call("last"))
        finally:
            self.runner.wait(None)
        return {"first": first, "best": min(later or [first], key=lambda call: call["ms"])}

    def check(self):
        for which, results in self.kept.items():
            if list(results) != list(self.program.expected):
                raise AssertionError(f"it gives {list(results)}, where NumPy gives {list(self.program.expected)}")
            for name, value in results.items():
                try:
                    self.program.require_match(name, np.asarray(self.runner.download(value)))
                except AssertionError as error:
                    raise AssertionError(f"in the {which} call, {error}") from None


class AcceleratedTrial(Trial):
    """The first call has its inputs on the host, and ends with all results there too.

    A later call has each input as the call before has left it, as in a program's loop: on that side, and with the gain
    that it has counted towards a move.
    """

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.moved, self.leans = set(), {}

    def _fresh(self, name, data):
        if not isinstance(data, np.ndarray):
            return data
        x = import_module(MODULES[ACCELERATOR]).array(data)
        if name in self.moved:
            x._memory.on_device(self.runner.device)
            x._memory.written_on_device()
        elif name in self.leans:
            x._memory.lean_by(self.leans[name])
        return x

    def _end_call(self, results, which):
        from shaderray._runtime.evaluation import compute

        cells = {name: x._memory.cell for name, x in results.items() if hasattr(x, "_memory") and x._memory.cell}
        self.moved = set(cells)
        self.leans = {name: x._memory.lean for name, x in results.items() if hasattr(x, "_memory")}
        compute(self.runner.device, [cell.node for cell in cells.values()])
        for name in cells if which == "first" else ():
            results[name]._memory._fetch()
        return self._finish(results)
