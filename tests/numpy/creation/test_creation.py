import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_same, counting, each_dtype, moderate, random_bits


@pytest.mark.sampled
@each_dtype()
def test_round_trip(device, dtype):
    for shape in [(), (0, 3), (1,), (7,), (3, 5), (70_001,)]:
        data = random_bits(shape, dtype)
        assert_same(sr.asarray(data), data)
    assert_same(sr.asarray(data)[3:69_000:1], data[3:69_000])
    assert_same(sr.asarray(data)[::-7], data[::-7])


def test_host_data_in_any_layout(device):
    data = moderate((3, 4, 5), "f4")
    for variant in (data.T, data[::-1, :, ::2], data.astype(">f4"), np.broadcast_to(data[0], (2, 4, 5))):
        assert_same(sr.asarray(variant), variant.astype("f4"))
    assert sr.asarray(data.T).strides == np.asarray(sr.asarray(data.T)).strides == data.T.strides


def test_asarray_takes_a_snapshot(device):
    data, number = np.arange(4), np.array(1)
    ours = sr.asarray(data) + number
    data[:], number[...] = 0, 0
    np.asarray(ours)[:] = 0
    assert ours.tolist() == [1, 2, 3, 4]


@pytest.mark.sampled
@each_dtype()
def test_filled_arrays(device, dtype):
    def program(xp, x):
        made = xp.zeros((2, 3), dtype), xp.ones(5, dtype), xp.full((2, 3), x[0]), xp.eye(3, 4, -1, dtype)
        return *made, xp.zeros_like(x), xp.ones_like(x, shape=4), xp.full_like(x.T, 2.5), xp.identity(2, dtype)

    agree(program, moderate((2, 3), dtype))
    assert sr.empty((2, 0), dtype).dtype == sr.empty_like(sr.ones(2, dtype)).dtype == dtype


def test_creation_uploads_nothing(device):
    with counting() as work:
        sr.compute(sr.zeros(999, "f4"), sr.arange(999), sr.linspace(0, 1, 999, dtype="f4"), sr.eye(99, dtype="f4"))
    assert work.bytes_uploaded == 0


@pytest.mark.sampled
@pytest.mark.parametrize(
    "args", [(5,), (0,), (2, 9, 3), (9, 2), (9, -2, -2), (0.1, 5, 0.3), (2**40, 2**40 + 5), (1.0,)]
)
def test_arange(device, args):
    agree(lambda xp: xp.arange(*args))


@pytest.mark.sampled
@each_dtype("iufc")
def test_arange_in_a_dtype(device, dtype):
    agree(lambda xp: xp.arange(0.7, 40, 1.3, dtype=dtype))


@pytest.mark.sampled
def test_linspace_and_meshgrid(device):
    def program(xp, ends):
        return (
            xp.linspace(0.1, 7, 23),
            xp.linspace(-3, 9, 5, endpoint=False, dtype=int),
            xp.linspace(np.float32(1), 2, 7),
            xp.linspace(ends, 5, 4, axis=1),
            *xp.linspace(1, 2, 3, retstep=True),
            xp.linspace(1, 2, 1),
            xp.linspace(1, 2, 0),
            *xp.meshgrid(ends, xp.arange(3), [7]),
            *xp.meshgrid(ends, ends, indexing="ij", sparse=True),
        )

    agree(program, np.array([1.0, 5.0]))


@pytest.mark.sampled
@pytest.mark.parametrize("shape", [(), (0, 2), (3,), (2, 3), (2000,), (40, 3, 50)])
@pytest.mark.parametrize("dtype", ["?", "i8", "f4", "c16"])
def test_text_is_numpys(device, shape, dtype):
    data = moderate(shape, dtype)
    assert str(sr.asarray(data)) == str(data)
    assert repr(sr.asarray(data)).split() == repr(data).replace("array", "Array").split()


def test_conversion_to_python(device):
    x = sr.asarray([[1.5, 2], [3, 4]], dtype="f4")
    assert (float(x[0, 0]), int(x[0, 0]), complex(x[1, 1]), bool(x[0, 1]), x.item(2)) == (1.5, 1, 4, True, 3)
    assert [row.tolist() for row in x] == x.tolist() == [[1.5, 2], [3, 4]]
    assert (len(x), x.size, x.nbytes, f"{x[0, 0]:.2f}", "abc"[sr.asarray(1)]) == (2, 4, 16, "1.50", "b")


def test_the_other_byte_order_is_read_rightly_and_never_dropped_in_silence(device):
    data = np.array([1, 258], ">i4")
    for found in (sr.ndarray(2, ">i4", data.tobytes()), sr.frombuffer(data.tobytes(), ">i4"), sr.asarray(data)):
        assert found.tolist() == [1, 258]
    assert found.byteswap().tobytes() == data.tobytes()
    for make in (found.astype, lambda dtype: sr.array([1, 258], dtype), lambda dtype: sr.arange(1, 259, 257, dtype)):
        with pytest.warns(UserWarning, match="the machine's byte order"):
            assert make(">i4").tolist() == [1, 258]
    for view in (found.view, found.getfield, lambda dtype: sr.ndarray(2, dtype, found)):
        with pytest.raises(TypeError, match="the machine's byte order"):
            view(">i4")
