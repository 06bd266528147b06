"""Fragments that lie outside a launch still run, and must not run for ever."""

import numpy as np

import shaderray as sr
from shaderray._runtime.cache import Cache
from shaderray._shader.glsl import GlslPrinter

from support import agree, moderate


def test_a_fragment_outside_the_launch_repeats_its_last_texel(monkeypatch):
    backend, printed = sr.empty(0, device="webgl").device._backend, GlslPrinter.source
    monkeypatch.setenv("SHADERRAY_CACHE", "off")  # no other process may get the altered shader
    monkeypatch.setattr(GlslPrinter, "source", lambda printer: printed(printer).replace(" discard;", " ;"))
    for name in ("_programs", "_plans"):
        monkeypatch.setattr(backend, name, Cache(8))
    data = moderate(300, "c16")  # a texel each: one row of the texture, and part of another
    x = -sr.conj(-sr.conj(-sr.asarray(data, device="webgl")))  # a shader that no other test has
    sr.compute(x)
    with backend.lock:
        drawn = backend.download(x._cell.node, 0, 512 * 16).view("c16")
    np.testing.assert_array_equal(drawn, -data[np.arange(512).clip(max=299)])


def test_a_reduction_down_columns_of_whole_texels(device):
    agree(lambda xp, z: z.min(axis=0), moderate((100, 3), "c16"))
