"""Tokens, sizes and frames, and that they are registered in any order of imports."""

import subprocess
import sys

import numpy as np
import pytest
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from distributed.protocol import deserialize, deserialize_bytes, serialize, serialize_bytes

import shaderray as sr

from support import assert_same, counting, each_dtype, moderate, random_bits


def test_a_token_needs_no_work_and_no_download(device):
    x = sr.asarray(moderate((4, 4), "f4"))
    pending = x + 1
    with counting() as moved:
        before = tokenize(x, pending, ensure_deterministic=True)
    assert (moved.launches, moved.bytes_downloaded) == (0, 0)
    sr.compute(pending)
    assert tokenize(x.copy(), pending[...]) == before


def test_other_values_have_other_tokens(device):
    x, z = sr.asarray(moderate((4, 4), "f4")), sr.asarray(1 + 2j)
    arrays = [x, x.T, x[:2], x[2:], x[::2], x[::-1], x.view("i4"), x.ravel(), x + 1, x + 2, x[:0], x[:, :0], x[0, 0]]
    arrays += [x[0, 1], sr.asarray(0.0), sr.asarray(-0.0), sr.asarray(0), z, z.real, z.imag]
    tokens = [tokenize(array) for array in arrays]
    tokens += [tokenize(sr.asarray([number])) for number in range(50)]  # each is made where the last one was freed
    assert len(set(tokens)) == len(tokens)


WRITES = [
    lambda x: x.__setitem__(1, 7),
    lambda x: x[1:].__iadd__(1),
    lambda x: x.__setitem__([0, 2], 7),
    lambda x: np.negative(x, out=x),
    lambda x: x.sort(),
    sr.jit(lambda x: x.__setitem__(1, x[0] + 1)),
]


@pytest.mark.parametrize("write", WRITES)
def test_a_write_changes_the_tokens_of_an_array_and_of_its_views(write):
    x = sr.asarray([3, 1, 2], device="cpu")
    view, tokens = x[1:], []
    for _ in range(3):
        tokens += [tokenize(x), tokenize(view)]
        write(x)
        sr.compute(x)
    assert len(set(tokens)) == 6


def test_a_token_keeps_nothing_alive(device):
    with counting() as moved:
        tokenize(sr.asarray(np.ones(1000)))
    assert moved.bytes_in_use == 0


def test_sizeof_computes_a_chunk_so_that_it_holds_no_more_than_is_said(device):
    with counting() as moved:
        chunk = sr.asarray(moderate((64, 64), "f4")).max(axis=0)
        assert sizeof(chunk) == 256
    assert (moved.bytes_in_use, moved.bytes_downloaded) == (256, 0)


def test_sizeof_stores_neither_a_broadcast_nor_what_no_buffer_holds(shader_device):
    with counting() as moved:
        assert sizeof(sr.broadcast_to(sr.asarray([1, 2], "i4"), (10**6, 2))) == 8
        assert sizeof(sr.ones((10**5, 10**5), "f4")[:10]) == 4 * 10**6
    assert moved.launches == 0


@pytest.mark.sampled
@each_dtype()
def test_serialisation_keeps_the_bits_the_order_and_the_device(device, dtype):
    data = random_bits((3, 4), dtype)
    x = sr.asarray(data)
    for form in (lambda x: x, lambda x: x.T, lambda x: x[::-1, 1:], lambda x: x[:0], lambda x: x[0, 0]):
        with sr.default_device("cpu"):
            loaded = deserialize_bytes(serialize_bytes(form(x), serializers=["dask"], on_error="raise"))
        assert_same(loaded, form(data))
        assert (loaded.device, loaded.flags.fnc) == (device, form(data).flags.fnc)
        assert loaded.flags.writeable == bool(loaded.ndim)


def test_the_elements_travel_as_one_frame(device):
    data = moderate((30, 40), "f4")
    header, frames = serialize(sr.asarray(data))
    assert (header["serializer"], [bytes(frame) for frame in frames]) == ("dask", [data.tobytes()])


def test_a_chunk_that_cannot_be_read_is_sent_as_its_error_but_never_spilled(shader_device):
    x = sr.ones((10**5, 10**5), "f4")
    with pytest.raises(TypeError, match="Could not serialize"):
        serialize(x, on_error="raise")
    received = deserialize(*serialize(x, context={}))
    assert (received.shape, received.dtype, received.device) == (x.shape, x.dtype, x.device)
    with pytest.raises(MemoryError, match="10,000,000,000 elements"):
        received[0, :2].tolist()


USE = """
import dask, dask.array as da, distributed.protocol as protocol, shaderray as sr
x = sr.asarray([1, 2, 3], device="cpu")
assert dask.sizeof.sizeof(x) == 24 and isinstance(da.ones(3) + x, da.Array)
with dask.config.set({"array.backend": "shaderray"}), sr.default_device("cpu"):
    assert type(da.ones(3).compute()) is sr.Array
assert type(da.__loader__) is type(da.__spec__.loader) is type(dask.__loader__)
print(dask.tokenize.tokenize(x), sr.stats("cpu").bytes_downloaded, protocol.serialize(x)[0]["serializer"])
"""
OURS_FIRST = """
import importlib.util, sys
finders = list(sys.meta_path)
import shaderray
assert sys.meta_path == finders and not {"dask", "distributed"} & set(sys.modules)
assert importlib.util.find_spec("dask.array").loader.is_package("dask.array")
"""
DASKS_FIRST = """
import sys, dask.array, distributed
assert "shaderray" not in sys.modules
with dask.config.set({"array.backend": "shaderray"}):
    assert dask.array.backends.array_creation_dispatch.RandomState.__module__.startswith("shaderray.")
"""


def test_either_library_may_be_imported_first_and_two_processes_share_no_token():
    runs = [
        subprocess.check_output([sys.executable, "-c", first + USE], text=True) for first in (OURS_FIRST, DASKS_FIRST)
    ]
    (token, *ours_first), (other, *dasks_first) = map(str.split, runs)
    assert ours_first == dasks_first == ["0", "dask"]
    assert token != other


@pytest.mark.parametrize(
    "order", ["shaderray, distributed", "dask, shaderray", "dask.array, shaderray", "distributed, shaderray.dask"]
)
def test_shaderray_may_be_imported_between_the_parts_of_dask(order):
    assert subprocess.check_output([sys.executable, "-c", f"import {order}" + USE], text=True).endswith(" 0 dask\n")


def test_dask_still_imports_with_its_experimental_query_planning(monkeypatch):
    monkeypatch.setenv("DASK_ARRAY__QUERY_PLANNING", "True")
    code = "import shaderray as sr, dask.array as da; x = da.from_array(sr.arange(4, device='cpu'), 2);"
    code += "print(repr(x.sum().compute()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Array(6)\n"
