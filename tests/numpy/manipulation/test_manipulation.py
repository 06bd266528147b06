"""Joining, splitting, rearranging, diagonals and grids."""

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, assert_same, counting, each_dtype, moderate, random_bits


def filled(xp, x, *args, **keywords):
    xp.fill_diagonal(x, *args, **keywords)
    return x


# Each takes an array of shape (2, 3, 4).
MOVES = {
    "vstack": lambda xp, x: xp.vstack([x[0], x[1, 0]]),
    "hstack": lambda xp, x: xp.hstack((x, x[:, :1])),
    "dstack": lambda xp, x: xp.dstack([x[0], x[1]]),
    "column_stack": lambda xp, x: xp.column_stack([x[0], x[1, :, 0]]),
    "block": lambda xp, x: xp.block([[x[0], x[1, :, :1]], [x[0, 0], x[1, 1, 1]]]),
    "append": lambda xp, x: xp.append(x, x[0, ::-1]),
    "repeat": lambda xp, x: xp.repeat(x, 3, axis=1),
    "repeat by a list": lambda xp, x: xp.repeat(x, [2, 0, 3], axis=-2),
    "roll": lambda xp, x: xp.roll(x, (1, -6), axis=(1, 2)),
    "resize": lambda xp, x: xp.resize(x[0], (5, 5)),
    "delete": lambda xp, x: xp.delete(x, [0, -1], axis=2),
    "insert": lambda xp, x: xp.insert(x, 1, x[:, 0], axis=1),
    "diag": lambda xp, x: xp.diag(x[0, 1], -2),
    "diagonal": lambda xp, x: xp.diagonal(x, 1, 2, 1).copy(),
    "fill_diagonal": lambda xp, x: filled(xp, x[0], x[1, 0, :2]),
    "tril": lambda xp, x: xp.tril(x, 1),
    "triu": lambda xp, x: xp.triu(x),
    "windows": lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 2)).copy(),
}


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("name", MOVES)
def test_elements_move_bit_for_bit(device, name, dtype):
    agree(MOVES[name], random_bits((2, 3, 4), dtype))


PROGRAMS = {
    "repeat by an array": lambda xp, x: xp.repeat(x, xp.asarray([0, 4, 1]), axis=1),
    "insert at an array": lambda xp, x: xp.insert(x, xp.asarray([4, 0, -1, 0]), x[0, 0], axis=2),
    "delete by an array": lambda xp, x: xp.delete(x, xp.asarray([3, 0, -1]), axis=2),
    "trace": lambda xp, x: xp.trace(x, 1, 1, 2),
    "tri": lambda xp, x: xp.tri(3, 4, -1, "f4"),
    "tril_indices": lambda xp, x: xp.tril_indices(4, 1, 3),
    "triu_indices": lambda xp, x: xp.triu_indices(4, -1, 5),
    "indices": lambda xp, x: xp.indices((2, 3), "i4"),
    "mgrid": lambda xp, x: xp.mgrid[0:1:4j, -1:1:0.3],
    "ix_": lambda xp, x: x[xp.ix_([1, 0], x[0, :, 0] > 0, [3])],
    "r_": lambda xp, x: xp.r_[x[0, 0], 7, x[1, 1]],
    "unravel_index": lambda xp, x: xp.unravel_index(abs(x), (5, 4, 5)),
    "ravel_multi_index": lambda xp, x: xp.ravel_multi_index(x, (7, 5), ("wrap", "clip")),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_every_device(device, name):
    agree(PROGRAMS[name], moderate((2, 3, 4), "i4"))


VARIANTS = [
    lambda xp, x: [xp.vstack([1, 2.5]), xp.hstack([x[0, 0], 1]), xp.hstack(x), xp.vstack(x, dtype="f8")],
    lambda xp, x: [xp.dstack([1, 2]), xp.dstack([x, x]), xp.column_stack([1, 2]), xp.append(x, x[:1], 0)],
    lambda xp, x: [xp.block(x), xp.block([1, 2]), xp.block([[[1]], [[2]]]), xp.block([x, x]), xp.block([[x], [x]])],
    lambda xp, x: [*xp.atleast_1d(1, x), *xp.atleast_2d(1, x[0, 0], x), *xp.atleast_3d(1, x[0, 0], x[0], x)],
    lambda xp, x: [*xp.split(x, 2), *xp.split(x, [3, 1, 9], -1), *xp.split(x, []), *xp.split(x, xp.asarray([1]), 1)],
    lambda xp, x: [*xp.array_split(x, 5, 1), *xp.array_split(x.ravel(), 7), *xp.array_split(x, xp.asarray(2), 1)],
    lambda xp, x: [*xp.hsplit(x, 3), *xp.hsplit(x[0, 0], 2), *xp.vsplit(x, [1]), *xp.dsplit(x, 4)],
    lambda xp, x: [*xp.unstack(x, axis=-1), *xp.unstack(x[0, 0]), *xp.unstack(x[:0])],
    lambda xp, x: [xp.rot90(x, k, axes) for k in range(-1, 5) for axes in ((0, 1), (-1, 0))],
    lambda xp, x: [xp.fliplr(x), xp.flipud(x), xp.matrix_transpose(x), x.mT],
    lambda xp, x: [xp.repeat(x, 0), xp.repeat(x, [2]), xp.repeat(3, 2), xp.repeat(x[0, 0, 0], 2, 0), x.repeat(True)],
    lambda xp, x: [xp.repeat(x, [0, 0], 0), xp.repeat(x[:0], [], 0), xp.repeat(x[:0], [1, 2, 3], 1)],
    lambda xp, x: [xp.repeat(x, xp.asarray(2), 0), xp.repeat(x, xp.asarray([200, 200], "u1"), 0)],
    lambda xp, x: [xp.roll(x, 5), xp.roll(x, 0), xp.roll(x, (1, 2)), xp.roll(x, 1, (0, 2, 2)), xp.roll(x, 2**70, 1)],
    lambda xp, x: [xp.roll(x[:0], 1, 0), xp.roll(x[0, 0, 0], 1), xp.roll(x, (), ()), xp.roll(x, 3, 1)],
    lambda xp, x: [xp.resize(x, 5), xp.resize(x, ()), xp.resize(x, (0, 2)), xp.resize(x[:0], 3)],
    lambda xp, x: [xp.delete(x, obj) for obj in (0, -1, [], [5], [1, 1], [[1], [4]], x.ravel() > 0, xp.asarray(3))],
    lambda xp, x: [xp.delete(x, obj, -1) for obj in (np.s_[:], np.s_[::2], np.s_[2:0:-1], np.s_[2:2], [True] * 4)],
    lambda xp, x: [xp.insert(x, obj, 7.5) for obj in (0, 24, -24, [], [3, 3], np.s_[1::5], x.ravel() > 0)],
    lambda xp, x: [xp.insert(x[0], obj, [7, 8, 9], 1) for obj in (1, [1], xp.asarray(2), xp.asarray([2]), [4, 0, 4])],
    lambda xp, x: [xp.insert(x[:0], [0, 0], 1, 0), xp.insert(x[:0], [0, 1], 1, 1), xp.insert(x[0, 0], 2, [7, 8])],
    lambda xp, x: [xp.diag(v, k) for v in (x[0], x[0, 0], x[0, 0, :0]) for k in (-5, -1, 0, 2, 4)],
    lambda xp, x: [xp.diagflat(x[0], 1), xp.diagflat(3), x.diagonal(), x[::-1].diagonal(-1, -1, 0)],
    lambda xp, x: [xp.trace(x), x[0].trace(9), x.trace(dtype="f4"), xp.trace(x, out=xp.zeros(4, "i8"))],
    lambda xp, x: [f(v, k) for f in (xp.tril, xp.triu) for v in (x, x[0, 0], x[:, :0]) for k in (-(2**40), -1, 0, 9)],
    lambda xp, x: [xp.tri(2), xp.tri(0), xp.tri(-1, 2), xp.tri(2, 3, 1, bool)],
    lambda xp, x: [i for n in (0, 1, 4) for k in (-9, -1, 2) for i in (*xp.tril_indices(n, k), *xp.triu_indices(n, k))],
    lambda xp, x: [*xp.tril_indices_from(x[0]), *xp.triu_indices_from(x[0], 1)],
    lambda xp, x: [*xp.diag_indices(3, 3), *xp.diag_indices_from(x[:, :2, :2])],
    lambda xp, x: [filled(xp, x.reshape(12, 2).copy(), [1, 2, 3], wrap) for wrap in (False, True)],
    lambda xp, x: [filled(xp, x[:, :2, ::-2], 7.5), filled(xp, x[0].T, 5, True), filled(xp, x[1], []), x],
    lambda xp, x: [xp.indices(()), xp.indices((0, 2)), *xp.indices((2, 3), float, sparse=True)],
    lambda xp, x: [xp.fromfunction(lambda i, j, by: i * by - j, (2, 3), by=3), xp.fromfunction(lambda i, j: i, (2, 2))],
    lambda xp, x: [xp.mgrid[:3], xp.mgrid[1:2:0.25], xp.mgrid[0:1:5j], xp.mgrid[2:3:1j], xp.mgrid[:2, 5:1:-2, 1:1]],
    lambda xp, x: [xp.mgrid[:3,], xp.mgrid[np.float32(1) : 3, :2], *xp.ogrid[:2, 0:1:3j], xp.ogrid[:3]],
    lambda xp, x: [*xp.ix_([], [True, False, True], range(2)), *xp.ix_()],
    lambda xp, x: [xp.r_[1:4], xp.r_[0:1:3j, 5], xp.r_[x, x], xp.r_["-1", x, x], xp.r_[x[0, 0], 0.5], xp.r_[1, [2]]],
    lambda xp, x: [xp.r_[text, x[0, 0], x[1, 0]] for text in ("0,2", "1,2,0", "0,3,1", "0,3,-2", "2,3,0")],
    lambda xp, x: [xp.c_[1:3, 4:6], xp.c_[x[0], x[1, :, 0]], xp.c_[x[0, :1], 0], xp.c_[1, 2], xp.c_[x[0, 0]]],
    lambda xp, x: [*xp.unravel_index(7, (3, 4), "F"), *xp.unravel_index(0, ()), *xp.unravel_index(x[:0], 3)],
    lambda xp, x: xp.unravel_index(xp.asarray([2**40 + 5]), (2**21, 2**20)),
    lambda xp, x: [xp.ravel_multi_index((1, [[2], [0]]), (2, 3), order="F"), xp.ravel_multi_index((1, 2), (2, 2**40))],
    lambda xp, x: [xp.lib.stride_tricks.sliding_window_view(x, *args) for args in ([(1, 2, 0)], [(2, 2), (2, 2)])],
]


@on_cpu
@pytest.mark.parametrize("program", VARIANTS)
def test_the_forms_of_the_arguments(device, program):
    agree(program, moderate((2, 3, 4), "i4"))


@on_cpu
@given(data=st.data(), shape=hnp.array_shapes(max_dims=3, min_side=0))
def test_random_insertions_and_repeats(device, data, shape):
    axis = data.draw(st.integers(0, len(shape) - 1))
    points = data.draw(hnp.arrays(int, st.integers(0, 5), elements=st.integers(-shape[axis], shape[axis])))
    values = moderate((*shape[:axis], len(points), *shape[axis + 1 :]), "f4", 1)
    agree(lambda xp, *given: xp.insert(*given, axis), moderate(shape, "f4"), points, values)
    counts = data.draw(hnp.arrays(int, shape[axis], elements=st.integers(0, 3)))
    agree(lambda xp, *given: xp.repeat(*given, axis), moderate(shape, "f4"), counts)


@pytest.mark.sampled
def test_geometric_ranges(device):
    def program(xp, x):
        return xp.logspace(x, x + 2, 4, base=2), xp.geomspace(x, x * 9, 4, dtype="f4")

    agree(program, moderate(3, "f4"), check=assert_close)
    assert_same(sr.logspace(0, 9, 10, dtype=int), 10 ** np.arange(10))


@on_cpu
@pytest.mark.parametrize("num", [0, 1, 5])
@pytest.mark.parametrize("endpoint", [False, True])
def test_the_forms_of_geometric_ranges(device, num, endpoint):
    def program(xp, x):
        ends = [(1, 1000), (-3, -0.5), (1j, 16j), (-1 + 0j, 1 + 0j), (x, [[-7], [-9]])]
        found = [xp.geomspace(*pair, num, endpoint, axis=-1) for pair in ends]
        bases = [3, np.float32(3), [2, 3], [[2], [3], [4]]]
        return found + [xp.logspace(x, 1, num, endpoint, base, axis=1) for base in bases]

    agree(program, np.float32([-1, -2]), check=assert_close)


RESULTS = [
    lambda xp, x: xp.split(x, 2)[1],
    lambda xp, x: xp.unstack(x)[0],
    lambda xp, x: xp.atleast_3d(x),
    lambda xp, x: xp.rot90(x),
    lambda xp, x: x.mT,
    lambda xp, x: xp.roll(x, 0),
    lambda xp, x: xp.repeat(x, 1),
    lambda xp, x: xp.resize(x, x.shape),
    lambda xp, x: xp.delete(x, [], 0),
    lambda xp, x: xp.insert(x, [], 0, 0),
    lambda xp, x: xp.block(x),
    lambda xp, x: xp.r_[x],
    lambda xp, x: xp.diagflat(x[0, :1]),
]


@on_cpu
@pytest.mark.parametrize("make", RESULTS, ids=lambda make: make.__code__.co_names[0])
def test_a_result_is_a_view_just_where_numpy_makes_one(device, make):
    def program(xp, x):
        result = make(xp, x)
        result += 1000
        return result, x

    agree(program, moderate((2, 4), "i4"))


@on_cpu
def test_diagonals_and_windows_are_read_only_and_follow_their_source(device):
    x = sr.zeros((2, 2))
    views = [sr.diagonal(x), sr.diag(x), sr.lib.stride_tricks.sliding_window_view(x, 2, 1)]
    x[0, 0] = 5
    for view in views:
        assert view.item(0) == 5
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 0


MISTAKES = [
    lambda xp, x: xp.vstack([]),
    lambda xp, x: xp.hstack(iter([x])),
    lambda xp, x: xp.block([[x], x]),
    lambda xp, x: xp.block([x, (x, x)]),
    lambda xp, x: xp.block([[]]),
    lambda xp, x: xp.split(x, 2, 1),
    lambda xp, x: xp.array_split(x, 0),
    lambda xp, x: xp.dsplit(x, 1),
    lambda xp, x: xp.unstack(x[0, 0, ...]),
    lambda xp, x: xp.fliplr(x[0]),
    lambda xp, x: x[0].mT,
    lambda xp, x: xp.rot90(x, axes=(0, -2)),
    lambda xp, x: xp.repeat(x, -1),
    lambda xp, x: xp.repeat(x, xp.asarray([3, -1]), 0),
    lambda xp, x: xp.repeat(x, [1, 2], 1),
    lambda xp, x: xp.roll(x, 1, 2),
    lambda xp, x: xp.roll(x, (1, 2, 3), (0, 1)),
    lambda xp, x: xp.resize(x, -1),
    lambda xp, x: xp.delete(x, 6),
    lambda xp, x: xp.delete(x, xp.asarray([1, 6])),
    lambda xp, x: xp.delete(x, [True]),
    lambda xp, x: xp.delete(x, [0.5, 1]),
    lambda xp, x: xp.insert(x, -7, 0),
    lambda xp, x: xp.insert(x, xp.asarray([0, 7]), 0),
    lambda xp, x: xp.insert(x, [[0]], 0),
    lambda xp, x: xp.insert(x, 0, [1, 2], 0),
    lambda xp, x: xp.diag(x[None]),
    lambda xp, x: xp.diagonal(x, 0, 1, 1),
    lambda xp, x: xp.fill_diagonal(x[None], 0),
    lambda xp, x: xp.diag_indices_from(x),
    lambda xp, x: xp.tril_indices_from(x[0]),
    lambda xp, x: xp.ix_(x),
    lambda xp, x: xp.geomspace(0, 1),
    lambda xp, x: xp.geomspace(1, x - 1),
    lambda xp, x: xp.r_["up", x],
    lambda xp, x: xp.unravel_index(6, (2, 3)),
    lambda xp, x: xp.unravel_index(xp.asarray([-1]), (2, 3))[0],
    lambda xp, x: xp.unravel_index(0.5, 3),
    lambda xp, x: xp.ravel_multi_index((xp.asarray([2]), 0), (2, 3)),
    lambda xp, x: xp.ravel_multi_index((0,), (2, 3)),
    lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, 2),
    lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, 4, 1),
]


@on_cpu
@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake.__code__.co_names[0])
def test_a_mistake_raises_what_numpy_raises(device, mistake):
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        mistake(np, np.ones((2, 3)))
    with pytest.raises(expected.type):
        np.asarray(mistake(sr, sr.ones((2, 3))))


def test_a_shape_that_is_known_on_the_host_needs_no_download(device):
    x, points = sr.asarray(moderate(9, "f4")), sr.asarray([4, 0, 2], "i4")
    with counting() as moved:
        results = sr.repeat(x[:3], [1, 0, 2]), sr.insert(x, points, 0), sr.delete(x, [1, 4]), sr.tril_indices(3)[1]
    assert moved.bytes_downloaded == 0
    assert_same(results[3], np.tril_indices(3)[1])


def test_results_stay_on_the_device_of_the_arguments():
    with sr.default_device("webgpu"):
        x = sr.ones((2, 3, 4), "i4", device="cpu")
        results = [move(sr, x) for move in MOVES.values()]
        results += sr.r_[1:3, x[0, 0]], *sr.ix_([0], x[0, 0]), *sr.triu_indices_from(x[0]), sr.append([1], x)
    assert {result.device for result in results} == {x.device}


@pytest.mark.sampled
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_joining_many_views_of_one_array(device, axis):
    def joined(xp, x, y):
        pieces = [*x[:4], *x[::-2], y, y, y, x[1].T, x[2].T, x[0], x[1], x[5]]
        return xp.stack(pieces, axis), xp.concatenate([*pieces, y[:0] if axis == 0 else y[:, :0]], axis)

    agree(joined, moderate((6, 3, 3), "i2"), moderate((3, 3), "f4"))


def test_stacking_the_rows_of_a_matrix_takes_one_launch(device):
    host = moderate((600, 50), "f4")
    x = sr.asarray(host)
    with counting() as work:
        sr.compute(stacked := sr.stack([x[j] for j in range(0, 600, 2)]))
    assert work.launches == 1
    assert_same(stacked, host[::2])


@pytest.mark.sampled
def test_counts_on_the_device_that_repeat_refuses(device):
    with pytest.raises(ValueError, match="negative"):
        sr.repeat(sr.arange(3), sr.asarray([2, -1, 2]))
    with pytest.raises(MemoryError, match=f"{2**40 + 2:,}"):
        sr.repeat(sr.arange(3), sr.asarray([1, 2**40, 1]))
