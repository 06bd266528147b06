"""How each library takes its inputs, runs a workload to a stored result, and waits."""

import os
import time
from functools import cache, partial
from statistics import median
from types import SimpleNamespace

import numpy as np
from data import digest, widened

BATCH_SECONDS = 0.07  # shorter batches vary by tens of percent
BATCHES = 5


class Runner:
    """What the libraries have in common. `check`, `time`, `time_upload` and `time_download` are asked of it."""

    xp = np

    def describe(self):
        return self.xp.__version__

    def upload(self, data):
        return data

    def download(self, result):
        return np.asarray(result)

    def prepare(self, function, is_program):
        xp = self.xp
        return partial(function, xp) if is_program else lambda *args: xp.ascontiguousarray(function(xp, *args))

    def wait(self, result):
        pass

    def call_of(self, workload, function):
        inputs = [workload.view(self.upload(spec.make())) for spec in workload.inputs]
        return partial(_prepared(self, function, workload.is_program), *inputs)

    def check(self, workload):
        """Run the workload, which compiles it too, and return the digests of its results."""
        results = self.call_of(workload, workload.short or workload.function)()
        return [digest(self.download(result)) for result in (results if workload.is_program else [results])]

    def batch(self, call, calls):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        self.wait(result)
        return (time.perf_counter() - start) / calls

    def seconds_of(self, call, batch=None):
        """Return the seconds of one call: the median of several batches of many calls and one wait."""
        batch, calls = batch or self.batch, 1
        batch(call, 1)
        while (seconds := batch(call, calls)) * calls < BATCH_SECONDS / 8:
            calls *= 4
        return median(batch(call, max(1, round(BATCH_SECONDS / seconds))) for _ in range(BATCHES))

    def time(self, workload):
        return self.seconds_of(self.call_of(workload, workload.function))

    def time_upload(self, workload):
        data = workload.inputs[0].make()
        return self.seconds_of(lambda: self.wait(self.upload(data)))

    def time_download(self, workload):
        return self.seconds_of(partial(self.download, self.upload(workload.inputs[0].make())))


@cache
def _prepared(runner, function, is_program):
    return runner.prepare(function, is_program)


class NumPy(Runner):
    def seconds_of(self, call):
        """One long call is enough, since nothing is compiled and nothing is queued."""
        seconds = self.batch(call, 1)
        return seconds if seconds > BATCH_SECONDS / 4 else super().seconds_of(call)


class Reference(Runner):
    """Gives the results that all others are compared with."""

    def call_of(self, workload, function):
        inputs = [workload.view(spec.make()) for spec in workload.inputs]
        return partial(function, np, *(map(widened, inputs) if workload.tolerance and workload.is_widened else inputs))


class Shaderray(Runner):
    def __init__(self, device):
        import shaderray

        self.xp, self.device = shaderray, shaderray.zeros(0, device=device).device
        os.environ["SHADERRAY_DEVICE"] = device  # for the arrays that a program makes

    def describe(self):
        return f"{self.xp.__version__} on {self.device.name}"

    def upload(self, data):
        return self.xp.asarray(data, device=self.device)

    def prepare(self, function, is_program):
        stored, compute = super().prepare(function, is_program), self.xp.compute

        def call(*args):
            result = stored(*args)
            compute(*result) if is_program else compute(result)
            return result

        return call

    def wait(self, result):
        self.xp.synchronize()

    def time(self, workload):
        return self.seconds_of(self.call_of(workload, workload.function), self.launching_batch)

    def launching_batch(self, call, calls):
        before = self.xp.stats(self.device).launches
        seconds = self.batch(call, calls)
        if self.xp.stats(self.device).launches - before < calls:
            raise AssertionError("a timed call launched nothing")
        return seconds

    def profile(self, workload):
        call = self.call_of(workload, workload.function)
        self.batch(call, 2)
        with self.xp.profile() as found:
            call()
        return str(found)


class CuPy(Runner):
    def __init__(self):
        import cupy

        self.xp, self.upload, self.download = cupy, cupy.asarray, cupy.asnumpy
        self.wait(cupy.zeros(1))  # raises if there is no GPU

    def wait(self, result):
        self.xp.cuda.Device().synchronize()


class Torch(Runner):
    def __init__(self, compiled):
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or helper processes would outlive the compiles
        import torch

        if not torch.cuda.is_available():
            raise ImportError("torch has no CUDA device")
        torch.set_float32_matmul_precision("highest")
        if compiled:
            import torch._dynamo

            torch._dynamo.config.recompile_limit = 64  # past the limit it would silently run eagerly
        self.xp, self.compiled = torch, compiled

    def describe(self):
        return str(self.xp.__version__)

    def upload(self, data):
        return self.xp.from_numpy(data).cuda()

    def download(self, result):
        return result.cpu().numpy()

    def prepare(self, function, is_program):
        torch = self.xp
        xp = SimpleNamespace(
            tanh=torch.tanh,
            exp=torch.exp,
            sqrt=torch.sqrt,
            fft=torch.fft,
            pad=lambda x, widths: torch.nn.functional.pad(x, widths * x.ndim),
            max=lambda x, axis, keepdims: torch.amax(x, axis, keepdims),
            sum=lambda x, axis, keepdims: torch.sum(x, axis, keepdims),
            cumsum=lambda x: torch.cumsum(x.reshape(-1), 0),
            sort=lambda x: torch.sort(x)[0],
        )

        def call(*args):
            return function(xp, *args).contiguous()

        return torch.compile(call, dynamic=False) if self.compiled else call

    def wait(self, result):
        self.xp.cuda.synchronize()


class Jax(Runner):
    def __init__(self):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        if jax.default_backend() == "cpu":
            raise ImportError("jax has no GPU")
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.xp, self.upload = jax, jax.numpy, jax.device_put

    def describe(self):
        return self.jax.__version__

    def prepare(self, function, is_program):
        return self.jax.jit(partial(function, self.xp))

    def wait(self, result):
        result.block_until_ready()
