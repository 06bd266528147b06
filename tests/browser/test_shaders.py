"""Chromium's compilers are stricter than wgpu's and Mesa's. They must accept the shaders that our functions make."""

import doctest
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

import shaderray as sr
from shaderray._compiler.macros import through_macros
from shaderray._compiler.planner import make_plan
from shaderray._compiler.snapshot import as_graph
from shaderray._runtime.backend import Device
from shaderray._transforms.export.description import _packed
from shaderray._transforms.export.targets import TARGETS, BrowserBackend

from docstrings import examples
from support import DTYPES, moderate

RUNTIME = Path(sr.__file__).parent / "_transforms" / "export" / "web" / "runtime.js"

# These run the browser's own compiler, Tint or ANGLE's, and not the software driver behind it, which takes far longer.
_COMPILE = {
    "webgpu": """async (sources) => {
      const device = await (await navigator.gpu.requestAdapter()).requestDevice();
      device.pushErrorScope("validation");
      const found = await Promise.all(sources.map((code) => device.createShaderModule({ code }).getCompilationInfo()));
      device.destroy();
      return found.map(({ messages }) => messages.map((each) => `${each.lineNum}: ${each.message}`).join("\\n"));
    }""",
    "webgl": """(sources) => {
      const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
      return sources.map((source) => {
        const shader = gl.createShader(gl.FRAGMENT_SHADER);
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        return gl.getShaderParameter(shader, gl.COMPILE_STATUS) ? "" : gl.getShaderInfoLog(shader) || "refused";
      });
    }""",
}


def _factored(a):
    return () if a.dtype == "f2" else (sr.linalg.inv(a), sr.linalg.cholesky(a), *sr.linalg.svd(a), *sr.linalg.eigh(a))


# The sizes are those that choose among the forms of a family.
FAMILIES = [
    lambda x: (x.sum(), x.prod(axis=0), x.max(axis=1), x[:, :3].argmin(axis=1), x.var(axis=1), x.any(axis=0)),
    lambda x: (x.cumsum(), x.cumprod(axis=0), x[:, :3].cumsum(axis=1)),
    lambda x: (sr.sort(x, axis=None), sr.argsort(x), sr.sort(x[:, :5]), sr.searchsorted(x[0], x[1])),
    lambda x: (x @ x.T, x.T @ x, x @ x[0], x[0] @ x.T, x.reshape(-1, 4, 4) @ x[:4, :4]),
    lambda x: (sr.fft.fft(x), sr.fft.ifft(x[:, :256]), sr.fft.fft(x[:, :67])),
    lambda x: (sr.fft.irfft(sr.fft.rfft(x.real)), sr.fft.fft(x[:, :127]), sr.convolve(x.ravel(), x[0])),
    lambda x: (x[:8, :36] @ x.reshape(36, -1), (h := x.real.astype("f2")) @ h.T),
    lambda x: [part for n in (2, 6, 35) for part in _factored(sr.eye(n, dtype=x.dtype))],
    lambda x: (x.T.copy(), x[[3, 1], ::-1], sr.pad(x, 1), sr.concatenate([x, x], axis=1)),
    lambda x: (x.__setitem__((1, slice(None, None, 2)), 1), x.__setitem__([2, 2, 5], x[:3]), x)[2:],
    lambda x: (sr.add.at(x[0], (x.real > 0).astype(int), x), sr.add.at(x, [2, 2], x[:2]), x)[2:],
    lambda x: [x.astype(dtype) for dtype in DTYPES if dtype.kind == "c" or x.dtype.kind != "c"],
]


class Collector(BrowserBackend):
    """Computes with NumPy, and keeps the shaders that a browser would have got."""

    def __init__(self, target):
        super().__init__(target)
        self.sources = set()

    def known_plan(self, key):
        plan = through_macros(lambda flat: make_plan(as_graph(flat), self.target), key)
        self.sources.update(launch.kernel.source for launch in plan.launches)
        return super().known_plan(key)


def _run_examples(sample):
    for example in examples():
        if "kernel" not in example.name and any(sample([True, False], 1, example.name)):
            example.globs = {"sr": sr}
            doctest.DocTestRunner().run(example, out=lambda text: None)


def _run_ufuncs(sample):
    for function in dict.fromkeys(value for value in vars(sr).values() if isinstance(value, sr.ufunc)):
        dtypes = [
            dtype for dtype in DTYPES if any(loop[0] == dtype.char for loop in getattr(np, function.__name__).types)
        ]
        for dtype in sample(dtypes, 2, function.__name__):
            x = sr.asarray(moderate((3, 3), dtype))
            with suppress(TypeError):  # a few take an integer beside a float, or lack a loop that NumPy lists
                results = function(*[x] * function.nin)
                sr.compute(*(results if isinstance(results, tuple) else [results]))


def _run_families(sample):
    for number, family in enumerate(FAMILIES):
        for dtype in [np.dtype("f4"), *sample(DTYPES, 3, number)]:
            for result in family(sr.asarray(moderate((72, 600), dtype))):
                sr.compute(result)


def test_a_broad_sample_of_shaders_compiles(page, backend, full):
    collector = Collector(TARGETS[backend])

    def sample(choices, count, owner):
        """Each owner has a seed of its own, so that a new function adds to the sample and changes nothing in it."""
        return choices if full else random.Random(f"{backend} {owner}").sample(choices, min(count, len(choices)))

    with sr.default_device(Device(backend, 0, "collector", collector)), np.errstate(all="ignore"):
        for run in (_run_examples, _run_ufuncs, _run_families):
            run(sample)
    sources = sorted(collector.sources)
    assert len(sources) >= {"webgpu": 705, "webgl": 708}[backend]
    named = re.search(r"(?ms)^function named.*?^}", RUNTIME.read_text())[0]
    script = f"(packed) => ({_COMPILE[backend]})(packed.map({named}))"
    *complaints, of_nonsense = page.evaluate(script, [*map(_packed, sources), "nonsense"])
    refused = [f"{complaint}\n{source}" for source, complaint in zip(sources, complaints, strict=True) if complaint]
    assert of_nonsense
    assert not refused, f"{len(refused)} of {len(sources)} are refused; the shortest:\n{min(refused, key=len)}"
