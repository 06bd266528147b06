"""What goes by way of the host: downloads, `vectorize`, the readers and the assertions."""

import math
import typing

import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_same, each, moderate


def test_cupys_downloads(device):
    host = moderate((2, 3), "f4")
    x, out = sr.asarray(host).T, np.empty((3, 2), "f4")
    assert x.get(out=out) is out
    for found in (out, x.get(), sr.asnumpy(x), sr.asnumpy(host.T)):
        assert (type(found), found.flags.c_contiguous, found.tolist()) == (np.ndarray, True, host.T.tolist())
    assert (sr.get_array_module(host, x), sr.get_array_module(host)) == (sr, np)
    with pytest.raises(ValueError, match="shape"):
        x.get(out=out.T)


def test_vectorize_stays_on_the_device_of_its_operands(device):
    x = sr.asarray([1.0, 4.0], device="cpu")
    assert sr.vectorize(math.sqrt)(x).device == x.device


@on_cpu
def test_vectorize(device):
    def results(xp, x):
        @xp.vectorize(otypes=["f4", int], excluded={"table"})
        def split(value, table):
            return (value if value > 0 else table.sum()), len(table)

        rows = xp.vectorize(lambda row: xp.sort(row)[:2], signature="(n)->(m)")
        return *split(x, table=x), rows(x), xp.vectorize(math.floor)(2.5), xp.vectorize(max)(x, 0.5)

    agree(results, moderate((2, 3), "f8"))


@on_cpu
def test_readers(device, tmp_path):
    def results(xp):
        xp.arange(6, dtype="i2").tofile(tmp_path / "raw")
        yield xp.fromfile(tmp_path / "raw", "i2", 3, offset=2)
        yield xp.fromstring("1; 2", int, sep=";")
        yield xp.genfromtxt(["a,b", "1,", "3,4"], delimiter=",", skip_header=1, filling_values=9)
        yield from xp.genfromtxt(["a b", "1 2.5", "3 4"], None, names=True, unpack=True)
        yield from xp.loadtxt(["1 2.5", "3 4"], "i4,f4", unpack=True)

    agree(lambda xp: list(results(xp)))
    with pytest.raises(TypeError, match=r"no records.*'a', 'b'"):
        sr.genfromtxt(["a b", "1 2"], names=True)
    with pytest.raises(NotImplementedError, match="usemask"):
        sr.genfromtxt(["1"], usemask=True)


@on_cpu
def test_a_check_for_finite_values_raises_at_the_call_or_under_jit_at_the_read(device):
    x = sr.asarray([1, np.inf])
    with pytest.raises(ValueError, match="infs or NaNs"):
        sr.asarray_chkfinite(x)
    with pytest.raises(ValueError, match="infs or NaNs"):
        sr.jit(sr.asarray_chkfinite)(x).tolist()
    assert_same(sr.asarray_chkfinite([1, 2], "f4"), np.array([1, 2], "f4"))


@on_cpu
@each(
    "name",
    *(
        name
        for name in sr.testing.__all__
        if name.startswith("assert") and hasattr(getattr(sr.testing, name), "__wrapped__")
    ),
)
def test_an_assertion_passes_and_fails(device, name):
    x = sr.asarray([1.0, 2.0]) if name != "assert_approx_equal" else sr.asarray([1.0]).sum()
    check, before = getattr(sr.testing, name), [np.equal] * (name == "assert_array_compare")
    check(*before, x, x + (name == "assert_array_less"))
    with pytest.raises(AssertionError):
        check(*before, x, x - 1)


@on_cpu
def test_assertions_look_within_containers(device):
    sr.testing.assert_equal({"a": [sr.arange(2), sr.arange(2).sum()]}, {"a": [[0, 1], 1]})
    sr.testing.print_assert_equal("scalars", sr.arange(3).sum(), 3)
    assert "array([0, 1])" in sr.testing.build_err_msg([sr.arange(2)], "")


def test_annotations_can_be_evaluated():
    assert (
        typing.get_origin(sr.typing.NDArray[sr.float32]) is typing.get_origin(sr.ndarray[tuple, sr.dtype]) is sr.Array
    )
