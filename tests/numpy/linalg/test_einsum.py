import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, counting, each_dtype, moderate

EVERYDAY = [
    ("ij,jk", (4, 5), (5, 3)),
    ("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    ("ii", (4, 4)),
    ("i,j->ji", (3,), (4,)),
    ("...i,ij,...j->...", (6, 3), (3, 4), (6, 4)),
]
RARE = [
    ("", ()),
    (",", (), ()),
    ("i,->i", (3,), ()),
    ("ji", (2, 3)),
    ("Ba,c", (2, 3), (4,)),
    (" i j -> j ", (2, 3)),
    ("iji->ji", (3, 2, 3)),
    ("iij,jkk->ik", (2, 2, 3), (3, 4, 4)),
    ("i...i", (3, 2, 4, 3)),
    ("i...->...", (3, 2, 4)),
    ("...ij,...jk", (2, 1, 3, 4), (5, 4, 2)),
    ("a...b,b...->...a", (2, 5, 3, 4), (4, 3)),
    ("i->...i", (3,)),
    ("ij,jk", (2, 1), (3, 2)),
    ("ij,ij->ij", (2, 1), (1, 3)),
    ("ij,ij->i", (2, 3), (2, 3)),
    ("ij,kl->", (2, 3), (4, 5)),
    ("ij,jk->ik", (1, 1), (1, 1)),
    ("ij,jk->ik", (2, 0), (0, 3)),
    ("ij,j->i", (2, 1), (0,)),
    ("ij->j", (2, 0)),
    ("i,i,i", (4,), (4,), (4,)),
    ("ea,fb,abcd,gc,hd->efgh", (2, 3), (2, 3), (3, 3, 3, 3), (2, 3), (2, 3)),
]


def operands(shapes, dtype):
    return [moderate(shape, dtype, seed) for seed, shape in enumerate(shapes)]


@pytest.mark.sampled
@pytest.mark.parametrize("case", EVERYDAY, ids=str)
def test_everyday_subscripts(device, case):
    agree(lambda xp, *arrays: xp.einsum(case[0], *arrays), *operands(case[1:], np.float32), check=assert_close)


@on_cpu
@pytest.mark.parametrize("optimize", [False, True, "optimal", ("greedy", 1)], ids=str)
@pytest.mark.parametrize("case", EVERYDAY + RARE, ids=str)
def test_all_subscripts_in_any_order(device, case, optimize):
    arrays = operands(case[1:], np.int64)
    assert_close(sr.einsum(case[0], *arrays, optimize=optimize), np.einsum(case[0], *arrays))


@on_cpu
@each_dtype()
@pytest.mark.parametrize("subscripts", ["ij,jk->ik", "ij,kl->i"])
def test_the_dtype_is_kept(device, subscripts, dtype):
    agree(lambda xp, *arrays: xp.einsum(subscripts, *arrays), *operands([(3, 3)] * 2, dtype), check=assert_close)


@on_cpu
@pytest.mark.parametrize(
    "call",
    [
        lambda xp, a, b: xp.einsum(a, [0, 1], b, [1, 2]),
        lambda xp, a, b: xp.einsum(a, [26, 0]),
        lambda xp, a, b: xp.einsum(a, [..., 1], b, [1, 51], [51, ...]),
        lambda xp, a, b: xp.einsum("ij,jk,kl", a, b, b, optimize=["einsum_path", (0, 2), (0, 1)]),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, dtype=xp.float64),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, dtype=xp.int8, casting="unsafe"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, out=xp.zeros((2, 3), xp.int64)),
        lambda xp, a, b: xp.einsum("ij,", a, 2.0),
        lambda xp, a, b: xp.asarray(xp.einsum("ij,jk", a, b, order="F").strides),
    ],
)
def test_sublists_and_keywords(device, call):
    agree(call, *operands([(2, 3), (3, 3)], np.int16), check=assert_close)


def test_a_diagonal_is_a_view_that_can_be_written(device):
    def fill_diagonal(xp, a):
        xp.einsum("ii->i", a)[:] = 7
        return a

    agree(fill_diagonal, moderate((3, 3), np.float32))


@on_cpu
def test_a_scalar_result_is_no_view(device):
    a = sr.ones((1, 1))
    total = sr.einsum("ii", a)
    a += 1
    assert total == 1


@on_cpu
def test_the_path_is_numpys_and_reads_no_data(device):
    arrays = operands([(9, 2), (2, 30), (30, 2)], np.float32)
    ours = [sr.asarray(x) + 1 for x in arrays]
    with counting() as moved:
        assert sr.einsum_path("ij,jk,kl", *ours) == np.einsum_path("ij,jk,kl", *arrays)
    assert moved.bytes_downloaded == moved.launches == 0


@on_cpu
def test_products_are_ordered_without_being_asked(device):
    u, v = sr.ones(10**6, sr.float32), sr.ones(10**6, sr.float32)
    assert sr.einsum("i,j,i,j", u, v, u, v) == np.float32(1e12)


@on_cpu
@pytest.mark.parametrize(
    "subscripts", ["ij", "ij,jk,kl", "i,jk", "ijk,jk", "ij,jk", "ii,jk", "ij,ij->k", "ij,ij->ii", "...j,ij->j", "i.,ij",
                   "i1,ij", "...i...,ij", "ij,ij->i->j"],
)  # fmt: skip
def test_bad_subscripts_raise(device, subscripts):
    for xp in (np, sr):
        with pytest.raises(ValueError):
            xp.einsum(subscripts, xp.ones((2, 3)), xp.ones((2, 3)))


@on_cpu
def test_an_unsafe_cast_raises(device):
    with pytest.raises(TypeError, match="einsum"):
        sr.einsum("i,i", sr.ones(2), sr.ones(2), out=sr.zeros((), sr.float32))
