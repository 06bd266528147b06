"""How each library takes its inputs, runs a workload to a contiguous result, and waits."""

import time
from functools import partial
from statistics import median
from types import SimpleNamespace

import numpy as np

BATCH_SECONDS = 0.08  # shorter batches vary by tens of percent
BATCHES = 5


class Runner:
    """Runs on the host, with NumPy."""

    xp = np

    def upload(self, data):
        return data

    def download(self, result):
        return np.asarray(result)

    def prepare(self, function):
        return lambda *args: self.xp.ascontiguousarray(function(self.xp, *args))

    def wait(self, result):
        pass

    def batch(self, call, calls):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        self.wait(result)
        return (time.perf_counter() - start) / calls

    def time(self, call):
        """Return the seconds of one call: the median of several batches of many calls and one wait."""
        if self.batch(call, 2) > BATCH_SECONDS / 2:
            return median(self.batch(call, 1) for _ in range(3))
        calls = max(2, int(BATCH_SECONDS / self.batch(call, 16)))
        return median(self.batch(call, calls) for _ in range(BATCHES))

    def measure(self, workload, inputs, expected):
        call = partial(self.prepare(workload.function), *map(self.upload, inputs))
        result = self.download(call())
        if np.abs(result - expected).max() > workload.tolerance * np.abs(expected).max():
            raise AssertionError(f"{type(self).__name__} differs from NumPy")
        return self.time(call)


class Shaderray(Runner):
    def __init__(self, device):
        import shaderray

        self.xp, self.device = shaderray, device
        self.name = shaderray.zeros(0, device=device).device.name

    def upload(self, data):
        return self.xp.asarray(data, device=self.device)

    def prepare(self, function):
        def call(*args):
            result = self.xp.ascontiguousarray(function(self.xp, *args))
            self.xp.compute(result)
            return result

        return call

    def wait(self, result):
        self.xp.synchronize()

    def batch(self, call, calls):
        before = self.xp.stats(self.device).launches
        seconds = super().batch(call, calls)
        if self.xp.stats(self.device).launches - before < calls:
            raise AssertionError("a timed call launched nothing")
        return seconds


class CuPy(Runner):
    def __init__(self):
        import cupy

        self.xp, self.upload, self.download = cupy, cupy.asarray, cupy.asnumpy

    def wait(self, result):
        self.xp.cuda.Device().synchronize()


class Torch(Runner):
    def __init__(self, compiled):
        import torch

        if not torch.cuda.is_available():
            raise ImportError("torch has no CUDA device")
        self.torch, self.compiled = torch, compiled

    def upload(self, data):
        return self.torch.from_numpy(data).cuda()

    def download(self, result):
        return result.cpu().numpy()

    def prepare(self, function):
        torch = self.torch

        def pad(x, widths):
            return torch.nn.functional.pad(x, widths * x.ndim)

        xp = SimpleNamespace(tanh=torch.tanh, exp=torch.exp, sqrt=torch.sqrt, pad=pad)

        def call(*args):
            return function(xp, *args).contiguous()

        torch.compiler.reset()
        return torch.compile(call, dynamic=False) if self.compiled else call

    def wait(self, result):
        self.torch.cuda.synchronize()


class Jax(Runner):
    def __init__(self):
        import jax

        jax.config.update("jax_enable_x64", True)
        self.jax, self.xp, self.upload = jax, jax.numpy, jax.device_put

    def prepare(self, function):
        return self.jax.jit(partial(function, self.xp))

    def wait(self, result):
        result.block_until_ready()


PEERS = {
    "CuPy": CuPy,
    "torch": partial(Torch, compiled=False),
    "torch.compile": partial(Torch, compiled=True),
    "jax.jit": Jax,
}
