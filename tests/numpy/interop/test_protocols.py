"""The Array API's entry points, NumPy's dispatch, DLPack and pickles."""

import copy
import pickle

import numpy as np
import pytest

import shaderray as sr

from support import assert_close, assert_same, counting, each_dtype, moderate, random_bits


def test_the_namespace(device):
    x, info = sr.zeros(1), sr.__array_namespace_info__()
    assert x.__array_namespace__() is x.__array_namespace__(api_version=sr.__array_api_version__) is sr
    with pytest.raises(ValueError, match="2020"):
        x.__array_namespace__(api_version="2020.10")
    assert info.default_device() is device
    assert info.devices() == tuple(sr.devices())
    theirs = np.__array_namespace_info__()
    assert info.capabilities() == theirs.capabilities()
    assert info.default_dtypes(device=device) == theirs.default_dtypes()
    assert info.dtypes(kind=("bool", "real floating")) == theirs.dtypes(kind=("bool", "real floating"))
    with pytest.raises(sr.DeviceError):
        info.dtypes(device="abacus")


CALLS = [
    lambda x: np.concatenate([x, np.ones((1, 3), "f4")]),
    lambda x: np.sum(x, axis=0, keepdims=True),
    lambda x: np.where(x > 0, x, 0),
    lambda x: np.matmul(x, x),
    lambda x: np.zeros(2, "f4", like=x),
    lambda x: np.linalg.matrix_transpose(x),
    lambda x: np.fft.fftshift(x),
    lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 0),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: ".".join(call.__code__.co_names[1:]))
def test_numpys_functions_call_ours(call):
    host = moderate((3, 3), "f4")
    x = sr.asarray(host, device="cpu")
    with sr.default_device("cpu"), counting() as moved, sr.default_device("webgpu"):
        result = call(x)
    assert (result.device, moved.bytes_downloaded) == (x.device, 0)
    assert_close(result, call(host))


def test_a_function_that_we_lack_is_not_run_on_the_host():
    with pytest.raises(TypeError, match=r"shaderray lacks numpy\.busday_count"):
        np.busday_count(sr.zeros(1, device="cpu"), 1)
    with pytest.raises(TypeError, match="shaderray lacks the ufunc isnat"):
        np.isnat(sr.zeros(1, device="cpu"))


def test_numpys_where_chooses_among_strings(device):
    assert np.where(sr.asarray([True, False]), "yes", "no").tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    "form", [lambda x: x, lambda x: x[1::2, :-1], lambda x: x.T[::-1, 1:], lambda x: x.view("c8").imag, lambda x: x[:0]]
)
def test_numpys_as_strided_reads_by_our_strides(device, form):
    def pairs(x):
        return np.lib.stride_tricks.as_strided(x, (len(x), x.shape[1] - 1, 2), (*x.strides, x.strides[1]))

    host = moderate((5, 6), "f4")
    found = pairs(form(sr.asarray(host)))
    assert np.array_equal(found, pairs(form(host)))
    assert not (found.size and found.flags.writeable)


@pytest.mark.parametrize("part", [slice(2, 4), slice(2, 2)])
def test_numpys_as_strided_may_reach_past_a_view_into_its_base(device, part):
    host = moderate(16, "f4")
    assert np.array_equal(*(np.lib.stride_tricks.as_strided(x[part], (8,), (4,)) for x in (sr.asarray(host), host)))


def test_the_name_of_a_caller_changes_nothing(device):
    def as_strided(x):
        return np.asarray(x)

    big = sr.asarray(moderate(2**18, "f4"))
    with counting() as moved:
        assert as_strided(big[:4]).flags.writeable
    assert moved.bytes_downloaded == 16


def test_another_library_gets_its_turn():
    class Wrapper:
        def __array_function__(self, *args):
            return "wrapped"

        __array_ufunc__ = __rmatmul__ = __array_function__

    x = sr.zeros(1, device="cpu")
    assert np.concatenate([x, Wrapper()]) == np.matmul(x, Wrapper()) == x @ Wrapper() == "wrapped"


def test_dlpack(device):
    host = moderate((2, 3), "f4")
    x = sr.from_dlpack(host.T)
    assert_same(x, host.T)
    assert np.from_dlpack(x[::-1]).tolist() == host.T[::-1].tolist()
    assert sr.from_dlpack(x, copy=False) is x
    assert not sr.shares_memory(sr.from_dlpack(x, copy=True), x)
    assert sr.from_dlpack(host, device="cpu").device.kind == "cpu"
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(x, copy=False)
    with pytest.raises(BufferError, match="copy=False"):
        sr.from_dlpack(host, copy=False)


@pytest.mark.sampled
@each_dtype()
def test_a_pickle_keeps_the_bits_the_order_and_the_device(device, dtype):
    host = random_bits((3, 4), dtype)
    x = sr.asarray(host)
    for form in (lambda a: a, lambda a: a.T, lambda a: a[::-1, 1], lambda a: a[:0], lambda a: a[1, 1, ...]):
        data = pickle.dumps(form(x))
        with sr.default_device("cpu"):
            loaded = pickle.loads(data)
        assert_same(loaded, form(host))
        assert (loaded.device, loaded.flags.fnc, loaded.flags.writeable) == (device, form(host).flags.fnc, True)
    assert sr.isscalar(pickle.loads(pickle.dumps(x[0, 0])))


# Never change this: it stands for the pickles that users have kept.
FORMAT_1 = (
    b"\x80\x03cshaderray\n_restore\n(K\x01X\x05\x00\x00\x00cpu:0X\x03\x00\x00\x00<i2K\x02K\x02\x86X\x01\x00\x00\x00F"
    b"C\x08\x01\x00\x02\x00\x03\x00\x04\x00\x89tR."
)


def test_a_pickle_of_format_1_opens():
    x = pickle.loads(FORMAT_1)
    assert_same(x, np.array([[1, 3], [2, 4]], "i2"))
    assert x.device.kind == "cpu"


def test_a_pickle_from_a_missing_device_opens_on_the_default_one(device):
    with pytest.warns(UserWarning, match=f"made on cpu:7, which is missing here, so it opens on {device}"):
        x = pickle.loads(FORMAT_1.replace(b"cpu:0", b"cpu:7"))
    assert (x.device, x.tolist()) == (device, [[1, 3], [2, 4]])


def test_a_pickle_from_a_later_release_is_refused():
    with pytest.raises(ValueError, match="format 2"):
        pickle.loads(FORMAT_1.replace(b"(K\x01", b"(K\x02"))


def test_a_copy_of_a_device_is_the_device(device):
    assert copy.copy(device) is copy.deepcopy(device) is pickle.loads(pickle.dumps(device)) is device


def test_a_ufunc_is_pickled_by_its_name():
    functions = [f for module in (sr, sr.special) for f in vars(module).values() if isinstance(f, sr.ufunc)]
    assert {sr.sin, sr.less, sr.divmod, sr.matmul, sr.special.erf} < set(functions)
    assert pickle.loads(pickle.dumps(functions)) == functions
