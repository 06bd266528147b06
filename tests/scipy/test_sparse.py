"""Sparse arrays against SciPy's."""

import gc
import pickle
from operator import add, gt, matmul, mul, ne, sub

import numpy as np
import pytest
import scipy.sparse

import shaderray as sr
from shaderray._compiler.schedules import reduce
from shaderray.scipy import sparse

from differences import check_gradient
from planning import planning, stored
from support import assert_close, assert_equal, by_default_on, counting, each, each_dtype, moderate, whole

FORMATS = ("csr", "csc", "coo")


@pytest.fixture
def cpu():
    with sr.default_device("cpu"):
        yield


def triplets(shape=(7, 9), count=30, dtype="f4", seed=0):
    """Return SciPy's array of unsorted entries, with duplicates and explicit zeros."""
    rng = np.random.default_rng(seed)
    return scipy.sparse.coo_array((whole(count, dtype, seed), [rng.integers(0, n, count) for n in shape]), shape)


def with_rows(lengths, columns, dtype="f4"):
    pointers = np.cumsum([0, *lengths])
    indices = np.random.default_rng(0).integers(0, columns, pointers[-1])
    return scipy.sparse.csr_array((whole(len(indices), dtype), indices, pointers), (len(lengths), columns))


def ours_of(theirs):
    return getattr(sparse, f"{theirs.format}_array")(theirs)


def assert_alike(ours, theirs):
    """Assert the same format, dtype, elements and number of entries; or for dense results, the same array."""
    if not scipy.sparse.issparse(theirs):
        assert_equal(ours, np.asarray(theirs))
        return
    found = ours.get()
    assert (type(found), found.dtype, found.nnz) == (type(theirs), theirs.dtype, theirs.nnz)
    np.testing.assert_array_equal(found.toarray(), theirs.toarray())


ROWS = {
    "even": [5] * 300,
    "with empty ones": [0, 3, 0, 0, 9, 1, 0],
    "one long": [2] * 400 + [3000],
    "power law": np.minimum(np.random.default_rng(1).pareto(0.9, 3000).astype(int), 6000),
    "many levels": [1] * 20000 + [20] * 2000 + [3000] * 2 + [70000],
}


@by_default_on("cpu")
@each("rows", *ROWS)
@each("columns", (), (3,))
def test_products_for_rows_of_any_lengths(device, rows, columns):
    theirs = with_rows(ROWS[rows], 50)
    a, x, y = ours_of(theirs), whole((50, *columns)), whole((*columns, theirs.shape[0]))
    assert_equal(a @ sr.asarray(x), theirs @ x)
    assert_equal(sr.asarray(y) @ a, y @ theirs)


def test_an_uneven_product_on_every_device(device):
    theirs, x = with_rows(ROWS["one long"], 50), whole(50)
    assert_equal(ours_of(theirs) @ sr.asarray(x), theirs @ x)


@by_default_on("cpu")
@each_dtype("biufc")
def test_products_of_every_dtype(device, dtype):
    theirs, x = with_rows([1] * 99 + [400], 9, "f4" if dtype == "f2" else dtype), whole(9, dtype)
    assert_equal(ours_of(theirs) @ x, theirs @ x)


def test_the_padding_of_a_row_does_not_spread_what_is_not_finite(cpu):
    theirs = with_rows(ROWS["power law"], 5000, "f8")
    x, theirs.data[::501] = whole(5000, "f8"), np.inf
    x[[0, 7]] = np.nan
    assert_equal(ours_of(theirs) @ x, theirs @ x)
    assert_equal(ours_of(theirs).sum(axis=1), np.bincount(theirs.tocoo().row, theirs.data, theirs.shape[0]))


@pytest.mark.parametrize(("rows", "launches"), [("even", 1), ("one long", 2), ("power law", 3)])
def test_a_product_takes_few_launches_and_never_waits(rows, launches):
    with sr.default_device("webgpu"):
        a, x = ours_of(with_rows(ROWS[rows], 50)), sr.asarray(whole(50))
        b = a @ x
        sr.compute(b)
        with counting() as moved:
            explained = sr.explain(b - 2 * (a @ x))
        assert (len(explained.kernels), moved.bytes_downloaded, moved.bytes_uploaded) == (launches, 0, 0)


@pytest.mark.parametrize(("columns", "is_columns"), [((), False), ((32,), True)])
def test_neighbouring_threads_read_along_a_gathered_row(monkeypatch, columns, is_columns):
    deal, found = reduce._deal, []
    monkeypatch.setattr(reduce, "_deal", lambda *given: found.append(given[1]) or deal(*given))
    with planning("webgpu"):
        sr.compute(stored(1000, 64, *columns)[stored(100_000, dtype="u1")].sum(axis=1))
    assert found == [is_columns]


OPERATIONS = {
    "tocsr": lambda a: a.tocsr(),
    "tocsc": lambda a: a.tocsc(),
    "tocoo": lambda a: a.tocoo(),
    "toarray": lambda a: a.toarray(),
    "T": lambda a: a.T,
    "T.tocsr": lambda a: a.T.tocsr(),
    "sum": lambda a: a.sum(),
    "sum 0": lambda a: a.sum(axis=0),
    "sum -1": lambda a: a.sum(axis=-1),
    "count_nonzero": lambda a: a.count_nonzero(),
    "diagonal": lambda a: a.diagonal(2),
    "diagonal below": lambda a: a.diagonal(-3),
    "trace": lambda a: a.trace(),
    "scaled": lambda a: 2 * a * 0.5,
    "divided": lambda a: a / 4,
    "negated": lambda a: -a,
    "conj": lambda a: a.conj(),
    "imag": lambda a: a.imag,
    "squared": lambda a: a.tocsr() ** 2,
    "astype": lambda a: a.astype("c16"),
    "by a row": lambda a: a.multiply(whole(9)).tocsr(),
    "by a column": lambda a: (whole((7, 1)) * a).tocsr(),
    "plus dense": lambda a: whole((7, 9)) - a,
    "gram": lambda a: a.tocsr().T @ a.tocsr(),
    "times vector": lambda a: a @ whole(9),
    "nonzero": lambda a: a.tocsr().nonzero()[1].astype("i8"),
}


@by_default_on("cpu")
@each("format", *FORMATS)
@each("name", *OPERATIONS)
def test_operations_on_one_array(device, name, format):
    theirs = triplets().asformat(format)
    assert_alike(OPERATIONS[name](ours_of(theirs)), OPERATIONS[name](theirs))


@pytest.mark.sampled
@each("format", *FORMATS)
@each("dtype", "i1", "u8", "f8", "c8")
@each("count", 0, 1, 30)
def test_operations_keep_scipys_dtypes(cpu, format, dtype, count):
    for operation in OPERATIONS.values():
        theirs = triplets(count=count, dtype=dtype).asformat(format)
        assert_alike(operation(ours_of(theirs)), operation(theirs))
    assert_close(ours_of(theirs).mean(axis=0), theirs.mean(axis=0))


@by_default_on("cpu")
@each("formats", "csr csr", "csc coo", "coo csc")
@pytest.mark.parametrize("operation", [add, sub, mul, matmul, ne, gt])
def test_operations_on_two_arrays(device, operation, formats):
    a, b = (triplets((8, 8), seed=seed).asformat(format) for seed, format in enumerate(formats.split()))
    assert_alike(operation(ours_of(a), ours_of(b)), operation(a, b))
    assert_alike(operation(ours_of(a), a), operation(a, a))


@by_default_on("cpu")
def test_coordinates_whose_product_passes_32_bits(device):
    a, b = (triplets((70_000, 90_000), seed=seed) for seed in (0, 1))
    found, expected = (ours_of(a) + ours_of(b)).get(), a + b
    assert (found.nnz, (found != expected).nnz) == (expected.nnz, 0)


@by_default_on("cpu")
@each("format", "csr", "csc")
@each(
    "index",
    np.s_[2, -3], np.s_[1:5], np.s_[:, ::-2], np.s_[[3, -1, 3]], np.s_[[0, 2], [1, 8]], np.s_[2:, [4, 0]],
    np.s_[..., 3:3], np.s_[np.arange(7) > 3], np.ix_([1, 2], [5, 0, 5]),
)  # fmt: skip
def test_indexing(device, format, index):
    theirs = triplets().asformat(format)
    assert_alike(ours_of(theirs)[index], theirs[index])


@by_default_on("cpu")
@each("format", *FORMATS)
def test_constructors(device, format):
    t, dense = triplets(), triplets().toarray()
    ours, theirs = (getattr(module, f"{format}_array") for module in (sparse, scipy.sparse))
    assert_alike(ours((sr.asarray(t.data), tuple(map(sr.asarray, t.coords)))), theirs((t.data, t.coords)))
    assert_alike(ours(sr.asarray(dense)), theirs(dense))
    assert_alike(ours((2, 3), dtype="i4"), theirs((2, 3), dtype="i4"))
    assert_alike(ours(t.tolil(), dtype="c8"), theirs(t.tolil(), dtype="c8"))
    assert_alike(pickle.loads(pickle.dumps(ours(t))), theirs(t))


@by_default_on("cpu")
@each("shape", None, (5, 5), (4, 7), (6, 3))
def test_diagonals_and_kroneckers_product(device, shape):
    diagonals = [whole(4), [2.0], whole(6, seed=1)] if shape else [whole(4), np.float32(2), whole(3)]
    options = {"offsets": [1, -1, 2 * (not shape)], "shape": shape, "format": "csr", "dtype": "f4"}
    ours, theirs = sparse.diags_array(diagonals, **options), scipy.sparse.diags_array(diagonals, **options)
    assert_alike(ours, theirs)
    for k in (-2, 1):
        options = {"k": k, "dtype": "i4", "format": "csc"}
        assert_alike(sparse.eye_array(*theirs.shape, **options), scipy.sparse.eye_array(*theirs.shape, **options))
    other = triplets(count=12).tocsr()
    assert_alike(sparse.kron(ours, ours_of(other)), scipy.sparse.kron(theirs, other, "coo"))
    assert sparse.kron(ours, other, "csr").get().has_canonical_format


def test_booleans_subtract_as_scipys_do(cpu):
    a, b = (triplets(dtype="?", seed=seed).tocsr() for seed in (0, 1))
    assert_alike(ours_of(a) - ours_of(b), a - b)


def test_methods_that_work_in_place(cpu):
    theirs = with_rows([4, 0, 9, 7], 5)
    ours = ours_of(theirs)
    for name in ("sort_indices", "sum_duplicates", "eliminate_zeros"):
        assert (ours.has_sorted_indices, ours.has_canonical_format) == (
            theirs.has_sorted_indices,
            theirs.has_canonical_format,
        )
        getattr(ours, name)(), getattr(theirs, name)()
        assert_alike(ours, theirs)
        assert (ours.indptr.tolist(), ours.indices.tolist()) == (theirs.indptr.tolist(), theirs.indices.tolist())


def test_a_write_to_the_data_reaches_every_product(cpu):
    theirs, x = triplets().tocsr(), whole(7)
    ours = ours_of(theirs)
    turned, replayed = ours.T, sr.jit(lambda x: ours.T @ x)
    for _ in range(2):
        assert_equal(turned @ x, theirs.T @ x)
        assert_equal(replayed(x), theirs.T @ x)
        for a in (ours, theirs):
            a.data[::2] += 1
            a *= 2
    with pytest.raises(ValueError, match="read-only"):
        ours.indices[0] = 1


def test_nothing_downloads_more_than_counts():
    with sr.default_device("cpu"):
        a = ours_of(with_rows(ROWS["power law"], 3000))
        with counting() as moved:
            b = sparse.kron(a + a.T, sparse.eye_array(2)).tocsc()[::2]
            sr.compute(b @ sr.ones(6000), b.sum(axis=0), b.diagonal())
        assert moved.bytes_downloaded < 500


def test_a_dropped_array_frees_its_memory_at_once(cpu):
    gc.disable()
    try:
        with counting() as moved:
            a = ours_of(triplets((300, 300), 5000))
            sr.compute(a @ sr.ones(300), a.T @ sr.ones(300), a.tocsr().sum(axis=0), a.row)
            del a
    finally:
        gc.enable()
    assert moved.bytes_in_use <= 0


@by_default_on("cpu")
@each("format", *FORMATS)
def test_jit_and_vmap_over_an_array_that_is_closed_over(device, format):
    theirs, x = with_rows([1] * 200 + [300], 201).asformat(format), whole((4, 201))
    ours = ours_of(theirs)
    step = sr.jit(lambda v: (ours + 2 * ours.T) @ v + ours.sum(axis=0))
    for v in x[:2]:
        assert_equal(step(v), (theirs + 2 * theirs.T) @ v + theirs.sum(axis=0))
    assert_equal(sr.vmap(lambda v: ours @ v)(sr.asarray(x)), x @ theirs.T)


@by_default_on("cpu")
@each("format", *FORMATS)
def test_jit_with_indices_as_arguments(device, format):
    @sr.jit
    def multiplied(data, rows, columns, x):
        a = getattr(sparse, f"{format}_array")((data, (rows, columns)), shape=(7, 9))
        return (a + a) @ x

    for t in (triplets(), triplets(seed=1)):
        assert_equal(multiplied(t.data, *t.coords, whole(9)), 2 * t @ whole(9))
    with pytest.raises(ValueError, match="row indices must be >= 0 and < 7"):
        multiplied(t.data, t.row + 1, t.col, whole(9)).tolist()


def test_export(cpu, tmp_path):
    a = ours_of(with_rows(ROWS["one long"], 401))
    sr.export(lambda x: (a + sparse.eye_array(401, dtype="f4")).T @ (a @ x), sr.zeros(401, "f4"), path=tmp_path)
    assert (tmp_path / "webgl.json").exists()


@pytest.mark.sampled
@each("format", *FORMATS)
@each("dtype", "f8", "c16")
def test_gradients_in_the_data_and_the_operand(cpu, full, format, dtype):
    theirs = with_rows([1] * 150 + [0, 200], 152).tocoo()
    like = ours_of(theirs)

    def results(data, x):
        a = sparse.coo_array((data, like.coords), like.shape).asformat(format)
        return a @ x, x[:, 0] @ a, a.sum(axis=1), (a + a.T).diagonal(), (a @ a).toarray()

    check_gradient(results, moderate(theirs.nnz, dtype) / 9, moderate((152, 2), dtype), order=1 + full)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: sparse.coo_array(([1], ([2], [0])), (2, 2)), ValueError, "row indices must be >= 0 and < 2"),
        (lambda a: sparse.coo_array(([1], ([0], [2**32])), (2, 2)), ValueError, "column indices"),
        (lambda a: sparse.coo_array(([1, 2], ([0], [0]))), ValueError, "same length"),
        (lambda a: sparse.csr_array(([1], [-1], [0, 1]), (1, 2)), ValueError, "indices must be >= 0"),
        (lambda a: sparse.csr_array(([1, 2], [0, 1], [0, 2, 1, 2])), ValueError, "non-decreasing"),
        (lambda a: sparse.csr_array(([1], [0], [0, 1]), (3, 2)), ValueError, "pointer size 2 should be 4"),
        (lambda a: sparse.csr_array((2, 2**31)), ValueError, "int32"),
        (lambda a: sparse.csr_array([[1]], dtype="f2"), ValueError, "float16"),
        (lambda a: sparse.csr_array([1, 2]), NotImplementedError, "lacks sparse arrays of other than two"),
        (lambda a: sparse.diags_array([[1.0, 2.0]], offsets=[0], shape=(3, 3)), ValueError, "Diagonal length"),
        (lambda a: a @ sr.ones(3), ValueError, r"shapes \(7, 9\) and \(3,\)"),
        (lambda a: a + a.T, ValueError, "inconsistent shapes"),
        (lambda a: a[7, 0], IndexError, "out of bounds"),
        (lambda a: a == 0, NotImplementedError, "lacks"),
        (lambda a: a.asformat("lil"), NotImplementedError, "lacks the sparse format 'lil'"),
        (lambda a: a.tobsr(), AttributeError, "lacks tobsr"),
        (lambda a: sparse.block_diag, AttributeError, r"lacks scipy\.sparse\.block_diag"),
    ],
)
def test_bad_arguments_are_named(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call(ours_of(triplets().tocsr()))


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_indices_are_sorted_in_a_copy(cpu, kind):
    theirs = kind(([1.0, 2.0, 3.0, 4.0], [2, 0, 1, 0], [0, 2, 2, 4]), (3, 3))
    ours = ours_of(theirs).sorted_indices()
    assert isinstance(ours, sparse.sparray)
    assert_equal(ours.indices, theirs.sorted_indices().indices.astype("i4"))
    assert_equal(ours.data, theirs.sorted_indices().data)


JOINS = {
    "vstack": lambda m, a, b, **options: m.vstack([a, b, a], **options),
    "hstack": lambda m, a, b, **options: m.hstack((a, b), **options),
    "block_array": lambda m, a, b, **options: m.block_array([[a, b], [b, a]], **options),
    "block_array, with gaps": lambda m, a, b, **options: m.block_array([[None, a, None], [b.T, None, None]], **options),
}


@pytest.mark.sampled
@each("name", *JOINS)
@each("first", *FORMATS)
@each("second", *FORMATS)
@each("options", {}, {"format": "csr"}, {"format": "csc", "dtype": "c16"}, {"format": "coo"})
@each("dtype", "?", "i1", "f4", "c16")
def test_joins_have_scipys_formats_dtypes_and_entries(cpu, name, first, second, options, dtype):
    a, b = triplets(dtype=dtype).asformat(first), triplets(dtype="u1", seed=1).asformat(second)
    assert_alike(JOINS[name](sparse, ours_of(a), ours_of(b), **options), JOINS[name](scipy.sparse, a, b, **options))


@by_default_on("cpu")
@each("format", *FORMATS)
def test_joins_and_kronsum_on_every_device(device, format):
    a, b = with_rows([3, 0, 5], 3).asformat(format), with_rows([1, 4, 2], 3).asformat(format)
    joined = JOINS["block_array"](sparse, ours_of(a), ours_of(b))
    assert_alike(joined, expected := JOINS["block_array"](scipy.sparse, a, b))
    assert_equal(joined @ whole(6), expected @ whole(6))
    assert_alike(sparse.kronsum(ours_of(a), ours_of(b)), scipy.sparse.kronsum(a, b))


def test_blocks_may_be_dense_empty_or_scipys(cpu):
    a, none = triplets((3, 4)), scipy.sparse.csr_array((0, 4), dtype="f4")
    for blocks in [[a], [whole((2, 4))]], [[none], [none]], [[none], [a]], [[none.T, None], [None, a]], [[None]]:
        assert_alike(sparse.block_array(blocks), scipy.sparse.block_array(blocks))
    assert_alike(sparse.hstack([a, sr.ones((3, 1))]), scipy.sparse.hstack([a, np.ones((3, 1))]))


def test_a_join_does_not_share_its_values(cpu):
    a = sparse.eye_array(2)
    sparse.vstack([a]).data[:] = 5
    assert a.data.tolist() == [1, 1]


@pytest.mark.sampled
@each("sizes", (4, 3), (1, 5), (0, 2))
@each("format", None, *FORMATS)
@each("dtypes", ("?", "?"), ("i1", "u1"), ("f4", "c8"))
def test_kronsum(cpu, sizes, format, dtypes):
    a, b = (scipy.sparse.csr_array(whole((n, n), dtype)) for n, dtype in zip(sizes, dtypes))
    expected = scipy.sparse.kronsum(a, b, format).astype(np.result_type(*dtypes))  # if empty, SciPy's is float64
    assert_alike(sparse.kronsum(ours_of(a), b, format), expected)


@each("name", "block_array", "block_array, with gaps", "kronsum")
def test_joins_under_transforms(cpu, name):
    theirs, x = triplets((3, 3), 6, "f8").tocsr(), moderate(9 if name == "kronsum" else 6, "f8")
    a, join = ours_of(theirs), JOINS.get(name, lambda m, a, b: m.kronsum(a, b))

    def product(data, indices=a.indices):
        return join(sparse, sparse.csr_array((data, indices, a.indptr), a.shape), a) @ x

    check_gradient(product, theirs.data)
    for given in [a.data], [a.data, a.indices + 0]:
        assert_close(sr.jit(product)(*given), join(scipy.sparse, theirs, theirs) @ x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: sparse.vstack([a, a.T]), ValueError, r"vstack: incompatible column dimensions; block \(1, 0\)"),
        (lambda a: sparse.hstack([a, a.T]), ValueError, "hstack: incompatible row dimensions"),
        (lambda a: sparse.vstack([]), ValueError, "2-D"),
        (lambda a: sparse.vstack(a), TypeError, "sequence"),
        (lambda a: sparse.block_array([a, a]), ValueError, "2-D"),
        (lambda a: sparse.block_array([[a, a], [a]]), ValueError, "2-D"),
        (lambda a: sparse.vstack([a], format="lil"), NotImplementedError, "lacks the sparse format"),
        (lambda a: sparse.vstack([a], dtype="f2"), ValueError, "float16"),
        (lambda a: sparse.kronsum(a, a), ValueError, "A is not square"),
    ],
)
def test_bad_blocks_are_named(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call(sparse.eye_array(2, 3))
