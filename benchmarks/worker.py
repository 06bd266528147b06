"""A library in a process of its own: so compiles overlap, and a crash or a hang costs one cell of a table."""

import multiprocessing
import warnings
from functools import partial

import runners
from fragment_copy import FragmentCopy
from tables import OURS, make_tables

PATIENCE = 100  # seconds

RUNNERS = {
    "reference": runners.Reference,
    "NumPy": runners.NumPy,
    "CuPy": runners.CuPy,
    "torch": partial(runners.Torch, compiled=False),
    "torch.compile": partial(runners.Torch, compiled=True),
    "jax.jit": runners.Jax,
    OURS: partial(runners.Shaderray, "webgpu"),
    "webgpu-baseline": partial(runners.Shaderray, "webgpu-baseline"),
    "webgl": partial(runners.Shaderray, "webgl"),
    "bare copy": FragmentCopy,
}


class WorkerError(Exception):
    pass


def serve(library, scale, pipe):
    warnings.simplefilter("ignore")
    runner = None
    for method, place in iter(pipe.recv, None):
        try:
            runner = runner or RUNNERS[library]()
            arguments = [make_tables(scale)[place[0]].rows[place[1]][place[2]].workload] if place else []
            pipe.send((getattr(runner, method)(*arguments), None))
        except Exception as error:
            pipe.send((None, f"{type(error).__name__}: {error}"[:400]))


class Worker:
    def __init__(self, library, scale):
        self.library, self.scale, self.process = library, scale, None

    def ask(self, method, place=None):
        """Return what a method of the runner gives for the workload at a place: a table, a row and a column."""
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(self.library, self.scale, theirs))
            self.process.start()
            theirs.close()
        try:
            self.pipe.send((method, place))
            if not self.pipe.poll(PATIENCE):
                raise TimeoutError(f"no answer in {PATIENCE} s")
            answer, error = self.pipe.recv()
        except (EOFError, OSError) as error:
            self.stop()
            raise WorkerError(f"its process was lost: {error!r}") from error
        if error:
            raise WorkerError(error)
        return answer

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process = None
