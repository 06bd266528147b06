import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, assert_same, counting, despite_deprecation, each_dtype, moderate, random_bits


def whole(shape, seed=0, dtype=np.float32):
    """Return small whole numbers, whose sums of products are exact in any order."""
    real, imag = np.random.default_rng(seed).integers(1, 6, (2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


def exactly(ours, expected):
    assert_close(ours, expected, ulp=0)


@pytest.mark.sampled
@each_dtype()
def test_matmul_in_every_dtype(device, dtype):
    make = moderate if dtype.kind in "fc" else random_bits
    a, b = make((2, 19, 37), dtype), make((37, 21), dtype, 1)
    if dtype.kind == "b":
        a &= random_bits(a.shape, dtype, 2) & random_bits(a.shape, dtype, 3) & random_bits(a.shape, dtype, 4)
    agree(lambda xp, a, b: xp.matmul(a, b), a, b, check=assert_close, ulp=4)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "sizes", [(63, 64, 65), (64, 64, 64), (65, 130, 63), (130, 63, 130), (64, 65, 1), (1, 130, 65)]
)
def test_matmul_around_the_edges_of_tiles(device, sizes):
    m, k, n = sizes
    agree(lambda xp, a, b: a @ b, whole((m, k)), whole((k, n), 1))


@pytest.mark.sampled
@pytest.mark.parametrize(
    "product",
    [
        lambda xp, a, b: a.T @ b,
        lambda xp, a, b: a @ b.T,
        lambda xp, a, b: a[::-1, 1::2] @ b[1::2, ::-3],
        lambda xp, a, b: xp.broadcast_to(a[0], (3, 70, 65)) @ xp.broadcast_to(b[:, :1], (65, 66)),
        lambda xp, a, b: a.reshape(5, 1, 13, 65) @ b.reshape(13, 5, 65).swapaxes(1, 2),
        lambda xp, a, b: xp.maximum((a - 3) @ (b * 2) + b[0], 1),
    ],
)
def test_matmul_of_views_and_expressions(device, product):
    agree(product, whole((65, 65)), whole((65, 65), 1))


@pytest.mark.sampled
@pytest.mark.parametrize("shapes", [((10**6,), (10**6,)), ((3, 10**6), (10**6, 2))])
def test_matmul_with_an_inner_dimension_of_a_million(device, shapes):
    a, b = (whole(shape, seed) % 3 for seed, shape in enumerate(shapes))
    agree(lambda xp, a, b: a @ b, a, b)


@pytest.mark.sampled
def test_matmul_of_more_matrices_than_a_launch_has_workgroups(device):
    agree(lambda xp: xp.ones((65536, 1, 1), xp.float32) @ xp.ones((65536, 1, 1), xp.float32))
    agree(lambda xp, a, b: a @ b, whole((65537, 2, 2)), whole((65537, 2, 2), 1))


@pytest.mark.sampled
def test_matmul_accumulates_float16_in_float32(device):
    agree(lambda xp, a: a @ a.T, np.ones((2, 5000), np.float16))


def test_matmul_spreads_a_nan_no_further_than_numpy(device):
    a, b = whole((65, 67)), whole((67, 66), 1)
    a[3, 0], b[0, 5] = np.nan, np.inf
    agree(lambda xp, a, b: a @ b, a, b, any_nan=True)


def test_matmul_downloads_nothing(device):
    a = sr.asarray(whole((65, 65)))
    with counting() as moved:
        sr.compute(a @ a)
    assert moved.bytes_downloaded == 0


@on_cpu
def test_the_operators_take_host_arrays_and_work_in_place(device):
    a, b = whole((3, 3)), whole((3, 3), 1)
    assert_same(a @ sr.asarray(b), a @ b)
    assert_same(a.tolist() @ sr.asarray(b), a.tolist() @ b)
    assert_same(np.vecdot(sr.asarray(a), b, axis=0), np.vecdot(a, b, axis=0))
    x = sr.asarray(a)
    view = x[0]
    x @= b
    assert_same(view, (a @ b)[0])


CALLS = [
    *(("matmul", a, b, {}) for a, b in [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 4, 3), (3,)), ((2, 1, 4, 3), (5, 3, 2))]),
    *(("matmul", a, b, {}) for a, b in [((2, 0), (0, 3)), ((0,), (0,)), ((0, 3), (3, 2)), ((0, 2, 3), (1, 3, 2))]),
    ("matmul", (3, 2, 5), (4, 5, 3), {"axes": [(1, 0), (2, 0), (0, 2)]}),
    ("matmul", (2, 3), (3, 2), {"dtype": np.complex128, "order": "F"}),
    ("vecdot", (2, 1, 3), (4, 3), {}),
    ("vecdot", (3, 2), (3,), {"axis": 0}),
    ("vecdot", (3, 2), (3, 1), {"axis": 0, "keepdims": True}),
    ("vecdot", (3, 2), (2, 3), {"axes": [0, 1]}),
    ("vecdot", (2, 0), (0,), {"keepdims": True}),
    ("matvec", (2, 3), (4, 3), {}),
    ("vecmat", (4, 3), (3, 2), {}),
    ("vecmat", (3, 4), (3, 2), {"axes": [0, (0, 1), 0]}),
    *(("dot", a, b, {}) for a, b in [((), ()), ((), (2,)), ((3,), (3,)), ((2, 3), (3,)), ((5, 2, 3), (4, 3, 2))]),
    ("dot", (2, 0), (3, 0, 2), {}),
    *(("inner", a, b, {}) for a, b in [((2,), ()), ((3,), (3,)), ((5, 2, 3), (4, 3))]),
    *(("vdot", a, b, {}) for a, b in [((2, 3), (6,)), ((), ()), ((0,), (0,))]),
    *(("outer", a, b, {}) for a, b in [((2, 3), (4,)), ((), (0,))]),
    *(("kron", a, b, {}) for a, b in [((), ()), ((2,), (3, 2)), ((2, 3, 2), (2, 2)), ((0, 2), (3,))]),
    *(("tensordot", (2, 3, 3), (3, 3, 2), {"axes": axes}) for axes in (0, 1, 2, (0, -1), ([2, 0], [0, 2]), ([], []))),
    ("tensordot", (2, 3), (2, 3), {}),
    ("cross", (3,), (3,), {}),
    ("cross", (2, 1, 3), (4, 3), {}),
    ("cross", (3, 2), (2, 3), {"axisa": 0, "axisc": 0}),
    ("cross", (3, 2), (3, 2), {"axis": 0}),
]


@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("c8", "c16"), ("i1", "u1")], ids=str)
@pytest.mark.parametrize(("name", "left", "right", "options"), CALLS, ids=str)
@on_cpu
@despite_deprecation("numpy.dot received")
def test_shapes_and_keywords(device, name, left, right, options, dtypes):
    a, b = whole(left, 0, dtypes[0]), whole(right, 1, dtypes[1])
    expected = getattr(np, name)(a, b, **options)
    ours = getattr(sr, name)(sr.asarray(a), sr.asarray(b), **options)
    exactly(ours, expected)
    assert (ours._mode == "scalar") == np.isscalar(expected)


@pytest.mark.sampled
@pytest.mark.parametrize("name", "cross dot inner kron matvec outer tensordot vdot vecdot vecmat".split())
def test_each_product(device, name):
    dtype = np.complex64 if name in ("vdot", "vecmat") else np.float32
    agree(lambda xp, a, b: getattr(xp, name)(a, b), whole((3, 3), 0, dtype), whole((3, 3), 1, dtype), check=exactly)


@pytest.mark.parametrize("name", ["dot", "inner", "kron", "outer"])
@on_cpu
def test_a_python_number_keeps_its_width(device, name):
    agree(lambda xp, a: getattr(xp, name)(a, 2.0), whole((3,)))


@pytest.mark.parametrize(
    ("name", "shape"), [("matmul", (2, 2)), ("matmul", (3, 2, 2)), ("dot", (2, 2)), ("outer", (4, 4))]
)
@on_cpu
def test_out(device, name, shape):
    def call(xp, a, b):
        out = xp.zeros(shape, xp.float32)
        assert getattr(xp, name)(a, b, out) is out
        return out

    agree(call, whole((2, 2)), whole((2, 2), 1))


@on_cpu
def test_cross_pads_vectors_of_two_components_with_a_warning(device):
    with pytest.warns(DeprecationWarning, match="2 components"):
        assert sr.cross([1, 2], [3, 4]).tolist() == -2
    with pytest.warns(DeprecationWarning, match="2 components"):
        assert_same(sr.cross([1, 2], [3, 4, 5]), np.cross([1, 2, 0], [3, 4, 5]))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp, a: xp.matmul(a, a)),
        (ValueError, lambda xp, a: xp.matmul(a, 2)),
        (ValueError, lambda xp, a: xp.matmul(xp.ones((2, 1, 1)), xp.ones((3, 1, 1)))),
        (ValueError, lambda xp, a: xp.matmul(a[:1], a.T, out=xp.ones((2, 2)))),
        (TypeError, lambda xp, a: xp.matmul(a, a.T, out=xp.ones((2, 2), xp.int32))),
        (TypeError, lambda xp, a: xp.matmul(a, a.T, axis=0)),
        (TypeError, lambda xp, a: xp.matmul(a, a.T, where=True)),
        (ValueError, lambda xp, a: xp.matmul(a, a.T, axes=[(0, 1), (0, 1)])),
        (RuntimeError, lambda xp, a: xp.matmul.reduce(a)),
        (RuntimeError, lambda xp, a: xp.matmul.accumulate(a)),
        (TypeError, lambda xp, a: xp.matmul.outer(a, a)),
        (TypeError, lambda xp, a: xp.matmul.at(a, [0], a)),
        (ValueError, lambda xp, a: xp.vecdot(a, a[:, :1])),
        (np.exceptions.AxisError, lambda xp, a: xp.vecdot(a, a, axis=2)),
        (ValueError, lambda xp, a: xp.matvec(a[0], a[0])),
        (ValueError, lambda xp, a: xp.dot(a, a)),
        (ValueError, lambda xp, a: xp.dot(a, a.T, out=xp.ones((2, 2), xp.float32))),
        (ValueError, lambda xp, a: xp.vdot(a, a[0])),
        (ValueError, lambda xp, a: xp.inner(a, a.T)),
        (ValueError, lambda xp, a: xp.tensordot(a, a.T)),
        (ValueError, lambda xp, a: xp.cross(xp.ones(4), xp.ones(4))),
    ],
)
@on_cpu
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp, xp.ones((2, 3)))
