"""Runs under Pyodide, and compares a device with the NumPy there. Each function returns its faults, or raises.

A `share` of (k, n) takes every nth case, from the kth.
"""

import io
import math
import pickle
import traceback
import warnings
from contextlib import redirect_stdout
from unittest import mock

import numpy as np

import shaderray as sr
import shaderray.accel.numpy as accelerated
from shaderray._cli import cases, main

import absent
from generator.guards import Undefined

_is_imported = False


def _refuse(reason):
    if _is_imported:
        raise Undefined(reason)  # for which the generator draws another line


absent.stand_in(["scipy", "hypothesis"], _refuse)
from generator import programs, references  # noqa: E402
from support import agree, assert_close, moderate, random_bits  # noqa: E402

_is_imported = True
warnings.simplefilter("ignore", sr.PerformanceWarning)


def check(device, share=(0, 1)):
    chosen = cases.cases()[share[0] :: share[1]]
    with mock.patch("shaderray._cli.check.cases", return_value=chosen), redirect_stdout(io.StringIO()) as report:
        status = main.main(["check", device])
    has_passed = status == 0 and f"{len(chosen)} of {len(chosen)} checks passed" in report.getvalue()
    return [] if has_passed else [report.getvalue()]


def random_programs(device, seeds):
    return [report for seed in seeds for report in programs.check(seed, [device], is_brief=True).values()]


def _saved_and_pickled(xp, x):
    xp.save(file := io.BytesIO(), x)
    file.seek(0)
    return pickle.loads(pickle.dumps(xp.load(file)))


def _drawn(xp, x):
    """The stream is our own, so the reference is the cpu device's."""
    with sr.default_device("cpu" if xp is np else x.device):
        return xp.asarray(sr.random.default_rng(1).integers(0, 9, 50))


def _convolved(xp, x):
    images, taps = x.reshape(1, 6, 4, 2), x.reshape(2, 2, 2, 6)
    return references.conv(images, taps, 1, [(0, 0)] * 2, 1) if xp is np else sr.nn.conv(images, taps, padding="valid")


def _resized(xp, x):
    library = references.LIBRARIES["image"] if xp is np else sr.image
    return library.resize(x[None, ..., None], (9, 5), method="bilinear")


def _jitted(xp, x):
    step = (sr.jit if xp is sr else lambda function: function)(lambda x, rate: x + rate * x[::-1])
    return step(step(x, 0.5), 0.25)


FAMILIES = {
    "creation": lambda xp, x: (xp.arange(7), xp.asarray([1, 2]), xp.eye(3, dtype="f4")),
    "manipulation": lambda xp, x: xp.pad(xp.concatenate([x, x[::-1]]).T, 2, "reflect"),
    "indexing": lambda xp, x: (x[[4, 0, 4]], x[x > 0]),
    "math": lambda xp, x: xp.tanh(x) + xp.sqrt(abs(x)),
    "reductions": lambda xp, x: ((x > 0).sum(axis=1), x.argmax(axis=0)),
    "statistics": lambda xp, x: x.var(axis=1),
    "sorting": lambda xp, x: xp.argsort(x, stable=True),
    "linalg": lambda xp, x: xp.linalg.solve(x[:3, :3] @ x[:3, :3].T + 30 * xp.eye(3, dtype="f4"), x[:3]),
    "polynomial": lambda xp, x: xp.polyval(x[0, :3], x),
    "fft": lambda xp, x: xp.fft.rfft(x),
    "random": _drawn,
    "io": _saved_and_pickled,
    "special": lambda xp, x: np.vectorize(math.erf, "f")(x) if xp is np else sr.special.erf(x),
    "nn": _convolved,
    "image": _resized,
    "jit": _jitted,
    "vmap": lambda xp, x: (x * x).sum(axis=1) if xp is np else sr.vmap(lambda row: row @ row)(x),
    "dispatch": lambda xp, x: np.where(x > 0, np.square(x), x),
}


def families(device, share=(0, 1)):
    faults = []
    for name in list(FAMILIES)[share[0] :: share[1]]:
        try:
            with sr.default_device(device):
                agree(FAMILIES[name], moderate((6, 8), "f4"), check=assert_close)
        except Exception:
            faults.append(f"{name}: {traceback.format_exc()}")
    return faults


def casts(device):
    """Chromium's software driver rounds these twice, if it is left to."""
    for dtype in ("u4", "i8"):
        with sr.default_device(device):
            agree(lambda xp, x: x.astype("f4"), random_bits(20_000, dtype))


def accelerator(device):
    """It keeps its device, so one interpreter can try only one."""

    def program(xp):
        x = xp.tanh(xp.linspace(-3, 3, 4_000_000, dtype="f4"))
        return [(x > 0.5).sum(), x[::500_000]]

    before = sr.stats(device).launches
    with mock.patch.dict("os.environ", SHADERRAY_DEVICE=device):
        for found, expected in zip(program(accelerated), program(np)):
            np.testing.assert_allclose(found, expected, rtol=1e-5, strict=True)
    assert sr.stats(device).launches > before


def gradient(device):
    x, weights = moderate((5, 4), "f4") / 4, moderate(4, "f4", 1) / 4
    with sr.default_device(device):
        found = sr.jit(sr.grad(lambda w, x: sr.tanh(x @ w).sum()))(sr.asarray(weights), sr.asarray(x))
    expected = (1 - np.tanh(x @ weights) ** 2) @ x
    return [] if np.allclose(found, expected, rtol=0, atol=1e-5) else [f"{found}, not {expected}"]
