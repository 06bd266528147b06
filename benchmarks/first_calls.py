"""Times the first call of each family of functions on Mesa's software drivers, with nothing cached.

Each call runs in a new process. Its time is the lesser of the clock's and the processor's, so that other work on the
machine does not count.
"""

import argparse
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import numpy as np

import shaderray as sr

SLOW = 2  # seconds; the summary counts the calls that take longer
SIDE = 32  # so that a matrix has 1,024 elements

# `x` is a square matrix that is symmetric and positive definite, `v` is a vector, and `i` holds indices of their rows.
CALLS = {
    "arithmetic": lambda x, v, i: (x + v) / x,
    "floor_divide": lambda x, v, i: x // v,
    "exp": lambda x, v, i: sr.exp(x),
    "power": lambda x, v, i: x**v,
    "tan": lambda x, v, i: sr.tan(x),
    "arctan2": lambda x, v, i: sr.arctan2(x, v),
    "arcsinh": lambda x, v, i: sr.arcsinh(x),
    "logaddexp": lambda x, v, i: sr.logaddexp(x, v),
    "complex-divide": lambda x, v, i: x / (v + 1j),
    "complex-power": lambda x, v, i: (x + 1j) ** (v + 1j),
    "complex-arccos": lambda x, v, i: sr.arccos(x + 1j),
    "erf": lambda x, v, i: sr.special.erf(x),
    "gammaln": lambda x, v, i: sr.special.gammaln(x),
    "softmax": lambda x, v, i: sr.special.softmax(x, axis=1),
    "round": lambda x, v, i: sr.round(x, 2),
    "isclose": lambda x, v, i: sr.isclose(x, v),
    "geomspace": lambda x, v, i: sr.geomspace(1, 9, SIDE, dtype=x.dtype),
    "transpose": lambda x, v, i: x.T.copy(),
    "concatenate": lambda x, v, i: sr.concatenate([x, x[1:], v[None]]),
    "pad": lambda x, v, i: sr.pad(x, 3, "reflect"),
    "gather": lambda x, v, i: x[i],
    "mask": lambda x, v, i: x[x > v],
    "scatter": lambda x, v, i: sr.put(x, i, v) or x,
    "add.at": lambda x, v, i: sr.add.at(v, i, x[0]) or v,
    "sum": lambda x, v, i: x.sum(),
    "std": lambda x, v, i: x.std(axis=0),
    "argmax": lambda x, v, i: x.argmax(axis=1),
    "nanvar": lambda x, v, i: sr.nanvar(x, axis=1),
    "cumsum": lambda x, v, i: x.cumsum(),
    "sort": lambda x, v, i: sr.sort(x, axis=None),
    "argsort": lambda x, v, i: sr.argsort(x),
    "unique": lambda x, v, i: sr.unique(x),
    "isin": lambda x, v, i: sr.isin(x, v),
    "quantile": lambda x, v, i: sr.quantile(x, 0.3, axis=1),
    "histogram": lambda x, v, i: sr.histogram(x, 20)[0],
    "corrcoef": lambda x, v, i: sr.corrcoef(x),
    "interp": lambda x, v, i: sr.interp(x, v, v),
    "gradient": lambda x, v, i: sr.gradient(x, axis=0),
    "convolve": lambda x, v, i: sr.convolve(x.ravel(), v),
    "polyfit": lambda x, v, i: sr.polyfit(v, x[0], 3),
    "matmul": lambda x, v, i: x @ x,
    "einsum": lambda x, v, i: sr.einsum("ij,j,ik->k", x, v, x),
    "norm": lambda x, v, i: sr.linalg.norm(x),
    "solve": lambda x, v, i: sr.linalg.solve(x, v),
    "cholesky": lambda x, v, i: sr.linalg.cholesky(x),
    "qr": lambda x, v, i: sr.linalg.qr(x)[0],
    "fft": lambda x, v, i: sr.fft.fft(x.ravel()),
    "fft-prime": lambda x, v, i: sr.fft.fft(x.ravel()[:1021]),
    "rfft2": lambda x, v, i: sr.fft.rfft2(x),
    "random": lambda x, v, i: sr.random.default_rng(0).random(x.shape, x.dtype),
    "normal": lambda x, v, i: sr.random.default_rng(0).standard_normal(x.shape, x.dtype),
    "integers": lambda x, v, i: sr.random.default_rng(0).integers(0, 99, x.shape),
    "permutation": lambda x, v, i: sr.random.default_rng(0).permutation(x),
    "conv": lambda x, v, i: sr.nn.conv(x.reshape(1, 16, 16, 4), x[:9].reshape(3, 3, 4, 8), padding="same"),
    "max_pool": lambda x, v, i: sr.nn.max_pool(x.reshape(1, 16, 16, 4), 2),
    "resize": lambda x, v, i: sr.image.resize(x.reshape(1, 16, 16, 4), (60, 70)),
}


def first_call(name, kind, dtype):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    noise = rng.random((SIDE, SIDE)) / SIDE
    data = (noise + noise.T + 2 * np.eye(SIDE)).astype(dtype), np.linspace(1, 2, SIDE, dtype=dtype)
    with sr.default_device(software_device(kind)):
        arrays = [sr.asarray(values) for values in (*data, rng.integers(0, SIDE, SIDE))]
        start = time.perf_counter(), time.process_time()
        np.asarray(CALLS[name](*arrays))
        return min(time.perf_counter() - start[0], time.process_time() - start[1])


def software_device(kind):
    with suppress(sr.DeviceError):
        for index in range(16):
            device = sr.empty(0, device=f"{kind}:{index}").device
            if "llvmpipe" in device.name:
                return device
    raise sr.DeviceError(f"Mesa's software driver for {kind} is not installed")


def main():
    kinds, dtypes = ("webgpu", "webgpu-baseline", "webgl"), ("float32", "float64")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=CALLS, default=CALLS, metavar="NAME")
    parser.add_argument("--devices", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--dtypes", nargs="+", choices=dtypes, default=dtypes[:1])
    options = parser.parse_args()
    os.environ.update(MESA_SHADER_CACHE_DISABLE="true", SHADERRAY_CACHE="off")
    columns, times = [(kind, dtype) for dtype in options.dtypes for kind in options.devices], {}
    print(f"First calls, in seconds\n\n| | {' | '.join(map(' '.join, columns))} |\n|---|{'--:|' * len(columns)}")
    for name in options.rows:
        for column in columns:
            # This process opens no device, so it may fork, and that spares each call the imports.
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                times[name, *column] = pool.submit(first_call, name, *column).result()
        print(f"| {name} | {' | '.join(f'{times[name, *column]:.2f}' for column in columns)} |", flush=True)
    worst, over = max(times, key=times.get), sum(seconds > SLOW for seconds in times.values())
    print(f"\nThe longest is {times[worst]:.2f} s ({', '.join(worst)}); {over} of {len(times)} take over {SLOW} s.")


if __name__ == "__main__":
    main()
