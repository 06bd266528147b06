"""Plans stay within the smallest limits that a device may have. Nothing is run, so the arrays can be large."""

import re

import numpy as np
import pytest

import shaderray as sr
from shaderray._compiler.planner import make_plan
from shaderray._compiler.snapshot import as_graph, take_snapshot
from shaderray._shader.target import Target

TARGET = Target("wgsl", max_bytes=1 << 27, max_inputs=7, int64=True, float64=True, shared_bytes=16384)


def ones(*shape, dtype="f4"):
    return sr.asarray(np.ones(shape, dtype), device="cpu")


def launches(x):
    return make_plan(as_graph(take_snapshot([x._cell.node])[0]), TARGET).launches


def tile_of(product):
    (launch,) = launches(product)
    return tuple(map(int, re.search(r"(\d+)x(\d+)", launch.kernel.name).groups()))


@pytest.mark.parametrize("function", [sr.sort, sr.add.accumulate])
def test_a_later_pass_finds_a_binding_for_what_an_earlier_one_wrote(function):
    too_large_to_store = sum(ones(2, 1, 16400) if k % 2 else ones(520, 1) for k in range(TARGET.max_inputs))
    assert max(len(launch.buffers) for launch in launches(function(too_large_to_store, axis=2))) <= 8


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("sizes", [(128, 8), (16, 512), (8, 2048), (2048, 16)], ids=str)
def test_the_slabs_of_a_product_fit_in_workgroup_memory(sizes, dtype):
    (launch,) = launches(ones(100, sizes[0], 4, dtype=dtype) @ ones(100, 4, sizes[1], dtype=dtype))
    bits, length = map(int, re.search(r"slabs: array<f(\d+), (\d+)>", launch.kernel.source).groups())
    assert bits // 8 * length <= TARGET.shared_bytes


def test_an_epilogue_with_a_long_loop_gets_fewer_cells():
    rows, columns = tile_of(sr.fmod(ones(2048, 16, dtype="f8") @ ones(16, 2048, dtype="f8"), 1e-300))
    threads, turns_of_fmod = 256, 2098
    assert rows * columns // threads * turns_of_fmod < 65535
