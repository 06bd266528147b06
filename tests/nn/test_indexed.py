"""Blocks, coordinates, segments, and ragged and sparse arrays."""

import itertools

import einops
import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from differences import check_gradient
from layers import normal
from support import assert_close, assert_same, counting, each_dtype, moderate

nn = sr.nn
ROWS = [[1.0, 2.0, 3.0], [], [4.0], [5.0, 6.0], []]


def ragged(rows, dtype):
    return np.array(list(itertools.chain(*rows)), dtype), np.cumsum([0, *map(len, rows)])


@on_cpu
@pytest.mark.parametrize(
    ("there", "back", "layout"),
    [(nn.space_to_depth, nn.depth_to_space, "n h w (a b c)"), (nn.space_to_batch, nn.batch_to_space, "(a b n) h w c")],
)
def test_blocks_move_as_einops_moves_them(device, there, back, layout):
    x = normal(2, 4, 9, 5)
    moved = einops.rearrange(x, f"n (h a) (w b) c -> {layout}", a=2, b=3)
    assert_same(there(x, (2, 3)), moved)
    assert_same(back(moved, (2, 3)), x)
    check_gradient(lambda x: there(x, (2, 3)), x)
    check_gradient(lambda x: back(x, (2, 3)), moved)
    original = sr.asarray(x)
    there(original, 1)[...] = back(original, 1)[...] = 0
    assert_same(original, x)
    for function in (there, back):
        with pytest.raises(ValueError, match=r"blocks of shape \(4, 4\).*\(2, 4, 9, 5\)"):
            function(x, 4)


@on_cpu
@pytest.mark.parametrize(("depth", "batch"), [(1, 0), (2, 0), (4, 0), (1, 1), (3, 1), (1, 2)])
@pytest.mark.parametrize("block", [(), (5,), (2, 3)])
def test_gather_nd(device, depth, batch, block):
    x = normal(3, 4, 5, 3)
    indices = np.random.default_rng(0).integers(-3, 3, (*x.shape[:batch], *block, depth))
    shared = np.indices(indices.shape[:-1], sparse=True)[:batch]
    expected = x[(*shared, *np.moveaxis(indices, -1, 0))]
    for given in (indices, sr.asarray(indices)):
        assert_same(nn.gather_nd(x, given, batch_dims=batch), expected)
    check_gradient(lambda x: nn.gather_nd(x, indices, batch_dims=batch), x)


@on_cpu
@pytest.mark.parametrize("combine", [None, "add", "multiply", "maximum", "minimum"])
def test_scatter_nd(device, combine):
    x, indices, updates = normal(3, 4, 2), np.array([[0, 1], [2, -1], [0, 1], [1, 0]]), normal(4, 2)
    expected, original = x.copy(), sr.asarray(x)
    if combine:
        getattr(np, combine).at(expected, tuple(indices.T), updates)
    else:
        expected[tuple(indices.T)] = updates
    assert_close(nn.scatter_nd(original, sr.asarray(indices), updates, combine=combine), expected)
    assert_same(original, x)
    check_gradient(lambda x, updates: nn.scatter_nd(x, indices, updates, combine=combine), x, updates)


@pytest.mark.sampled
def test_coordinates_out_of_range_raise(device):
    x = sr.ones((3, 2), "f4")
    for call in (nn.gather_nd, lambda x, indices: nn.scatter_nd(x, indices, 5)):
        with pytest.raises(IndexError, match="index 2 is out of bounds for axis 1"):
            call(x, [[0, 0], [1, 2]])
        with pytest.raises(IndexError, match="index 2 is out of bounds for axis 1"):
            call(x, sr.asarray([[0, 0], [1, 2]], "i4")).tolist()


@on_cpu
@each_dtype()
def test_segments(device, dtype):
    x, ids = moderate((3, 4, 2), dtype), np.array([[3, 0, -1, 3], [5, 1, 3, 2**32], [0, 0, 1, 3]])
    sums = [x[ids == segment].sum(0, None if dtype.kind == "b" else dtype) for segment in range(5)]
    assert_close(nn.segment_sum(x, ids, 5), np.stack(sums), ulp=2)
    assert_same(nn.segment_sum(x[:0], ids[:0], 5), np.zeros_like(sums))
    if dtype.kind == "f":
        means = [x[ids == segment].mean(0) if (ids == segment).any() else np.zeros(2, dtype) for segment in range(5)]
        assert_close(nn.segment_mean(x, ids, 5), np.stack(means), ulp=2)


@on_cpu
def test_many_segments(device):
    x, ids = normal(3000, 2, dtype="f4"), np.random.default_rng(0).integers(-5, 305, 3000, "i4")
    assert_close(nn.segment_sum(x, ids, 300), ((np.arange(300)[:, None] == ids) @ x.astype("f8")).astype("f4"))


@on_cpu
def test_segments_and_ragged_arrays_pass_finite_differences(device):
    values, splits = ragged(ROWS, "f8")
    for function in (
        lambda x: nn.segment_sum(x, [3, 0, -1, 3, 9, 1], 5),
        lambda x: nn.segment_mean(x, [3, 0, -1, 3, 9, 1], 5),
        lambda x: nn.ragged_gather(x, splits, [3, 0, 3])[0],
        lambda x: nn.ragged_to_dense(x, splits, 2, fill_value=x[0]),
        lambda x: nn.ragged_range(x[:2], 7.1, x[2:4] * 0.7)[0],
        lambda x: nn.sparse_fill_empty_rows([[3, 1], [0, 2]], x[:2], 4, fill_value=x[2])[1],
    ):
        check_gradient(function, values, order=2)


@on_cpu
@pytest.mark.parametrize(
    "arguments",
    [([0, 5, 9, 3], [4, 5, 2, 0], [3, 1, -2, 1]), (0, [2, 0, 3], 1), ([0.5, 2], 3, [0.75, -1]), (0, 0, 1), ([], [], 1)],
)
def test_ragged_range(device, arguments):
    rows = [np.arange(*row) for row in np.broadcast(*map(np.atleast_1d, arguments))]
    dtype = np.result_type(*map(np.asarray, arguments))
    for found, expected in zip(nn.ragged_range(*arguments), ragged(rows, dtype), strict=True):
        assert_same(found, expected)


@on_cpu
@pytest.mark.parametrize("indices", [[3, 1, 0, -2], [1], []])
def test_ragged_gather(device, indices):
    with counting() as moved:
        found = nn.ragged_gather(*ragged(ROWS, "f4"), indices)
    assert moved.bytes_downloaded <= 64
    for ours, expected in zip(found, ragged([ROWS[index] for index in indices], "f4"), strict=True):
        assert_same(ours, expected)


@on_cpu
@pytest.mark.parametrize("rows", [ROWS, [[], []], []])
@pytest.mark.parametrize("width", [None, 0, 2, 4])
def test_ragged_to_dense(device, rows, width):
    values, splits = ragged(rows, "f4")
    columns = max(map(len, rows), default=0) if width is None else width
    expected = np.array([(row + [-1] * 4)[:columns] for row in rows], "f4").reshape(len(rows), columns)
    assert_same(nn.ragged_to_dense(values, splits, width, fill_value=-1), expected)
    pairs = nn.ragged_to_dense(values[:, None] * np.float32([1, 2]), splits, width, fill_value=[-1, -2])
    assert_same(pairs, expected[..., None] * np.float32([1, 2]))


@on_cpu
@pytest.mark.parametrize("owners", [[3, 0, 3, 1], [0, 1, 2, 3, 4], []])
def test_sparse_fill_empty_rows(device, owners):
    elements = [(row, place + 1, place + 10) for place, row in enumerate(owners)]
    filled = sorted(elements + [(row, 0, -1) for row in range(5) if row not in owners])
    table, expected = np.array(elements, "i8").reshape(-1, 3), np.array(filled)
    indices, values, is_empty, places = nn.sparse_fill_empty_rows(table[:, :2], table[:, 2], 5, fill_value=-1)
    assert_same(indices, expected[:, :2])
    assert_same(values, expected[:, 2])
    assert_same(is_empty, ~np.isin(np.arange(5), owners))
    assert_same(places, np.array([filled.index(element) for element in elements], "i8"))


@on_cpu
@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: nn.gather_nd(x, [[0, 0, 0]]), ValueError, r"gather_nd: .*\(1, 3\).*\(4, 3\)"),
        (lambda x: nn.gather_nd(x, [[0]], batch_dims=1), ValueError, r"gather_nd: .*\(1, 1\).*\(4, 3\)"),
        (lambda x: nn.gather_nd(x, [[True]]), TypeError, "gather_nd: indices must be integers"),
        (lambda x: nn.scatter_nd(x, [[0]], x), ValueError, r"scatter_nd: updates of shape \(4, 3\).*\(1, 3\)"),
        (lambda x: nn.scatter_nd(x, [[0]], 1, combine="sum"), ValueError, "combine must be one of"),
        (lambda x: nn.segment_sum(x, [0, 1], 2), ValueError, r"segment_sum: ids of shape \(2,\).*\(4, 3\)"),
        (lambda x: nn.segment_mean(x, [0] * 4, -1), ValueError, "count must be at least 0"),
        (lambda x: nn.ragged_to_dense(x, [0, 3]), ValueError, "splits must rise from 0 to 4"),
        (lambda x: nn.ragged_to_dense(x, sr.asarray([0, 3, 2, 4]), 2).tolist(), ValueError, "splits must rise"),
        (lambda x: nn.ragged_gather(x, [0, 4], [1]), IndexError, "ragged_gather: index 1"),
        (lambda x: nn.ragged_range([0, 0], 5, [1, 0]), ValueError, "a step is zero"),
        (lambda x: nn.ragged_range(0, np.inf), ValueError, r"2\*\*31"),
        (lambda x: nn.ragged_range(0, [2**30] * 4), ValueError, r"2\*\*31"),
        (lambda x: nn.sparse_fill_empty_rows([[2, 0]], [1], 2), IndexError, "outside the 2 rows"),
        (lambda x: nn.sparse_fill_empty_rows([[0, 0]], [1, 2], 2), ValueError, r"\(1, 2\) and \(2,\)"),
    ],
)
def test_wrong_arguments_are_named(device, call, error, words):
    with pytest.raises(error, match=words):
        call(sr.ones((4, 3)))
