"""Times a call that is given as text, such as `xp.sort(v)`, and samples its results. For survey.py and functions.py."""

import re
from importlib.util import find_spec

import numpy as np
import runners

SAMPLED = 5000  # elements of each result
TOLERANCE = 2e-3  # of the norm; float16 needs it


def peer_runner():
    return runners.CuPy() if find_spec("cupy") else runners.NumPy()


def parts_of(result):
    return [part for each in result for part in parts_of(each)] if isinstance(result, tuple | list) else [result]


class Library:
    """The names that calls may use: `xp`, `generator`, any `others`, and the `inputs`, which go to the device.

    An input is an array, or a function that makes one. A call that returns None must write to `out`.
    """

    def __init__(self, runner, inputs, **others):
        self.runner, self.inputs = runner, inputs
        self.names = {"xp": runner.xp, "generator": runner.xp.random.default_rng(0), **others}

    def call_of(self, text):
        """Return a function that evaluates `text`, and starts to store each array of the result contiguously."""
        xp, names, code = self.runner.xp, self.names, compile(text, "<call>", "eval")
        names.pop("out", None)  # the last call has changed it
        for name in self.inputs.keys() & re.findall(r"\w+", text) - names.keys():
            data = self.inputs[name]
            names[name] = self.runner.upload(data() if callable(data) else data)
        array, store, compute = xp.ndarray, xp.ascontiguousarray, getattr(xp, "compute", lambda *arrays: None)

        def call():
            result = eval(code, names)
            parts = [names["out"]] if result is None else parts_of(result)
            arrays = [store(part) for part in parts if isinstance(part, array)]
            compute(*arrays)
            return arrays or parts

        return call

    def samples(self, results):
        """Return the shape and some elements of each of a call's results."""
        found = []
        for result in results:
            on_device = isinstance(result, self.runner.xp.ndarray)
            result = result if on_device else np.atleast_1d(result)
            flat = result.ravel()
            if flat.size > SAMPLED:
                places = np.random.default_rng(1).integers(0, flat.size, SAMPLED)
                flat = flat[self.runner.upload(places) if on_device else places]
            found.append((result.shape, (self.runner.download(flat) if on_device else flat).astype(complex)))
        return found

    def milliseconds(self, call, batch_seconds):
        """Return the best of three batches, or the time of one call if that is as long as five batches."""
        times = [self.runner.batch(call, 1)]
        if times[0] < 5 * batch_seconds:
            for _ in range(3):
                times.append(self.runner.batch(call, int(batch_seconds / min(times)) + 1))
        return 1e3 * min(times)


def agree(found, expected):
    """Tell whether two lists of samples have the same shapes, the same NaNs and infinities, and a small difference."""
    if [shape for shape, _ in found] != [shape for shape, _ in expected]:
        return False
    for (_, values), (_, wanted) in zip(found, expected):
        finite = np.isfinite(wanted)
        is_close = np.linalg.norm(values[finite] - wanted[finite]) <= TOLERANCE * np.linalg.norm(wanted[finite])
        if not (is_close and np.array_equal(values[~finite], wanted[~finite], equal_nan=True)):
            return False
    return True
