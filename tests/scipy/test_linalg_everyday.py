"""The everyday functions of `scipy.linalg`, most of which NumPy has too, with other defaults and dtypes."""

import inspect

import numpy as np
import pytest
import scipy.linalg as theirs

import shaderray as sr
from shaderray.scipy import linalg as ours

from differences import check_gradient
from support import assert_close, by_default_on, counting, despite_deprecation, each, each_dtype, moderate

SHAPES = (1, 1), (5, 3), (3, 5), (2, 4, 4), (37, 33)
STRUCTURES = None, "gen", "sym", "her", "pos", "diagonal", "upper triangular", "lower triangular"


def leaves(result):
    return [leaf for part in result for leaf in leaves(part)] if isinstance(result, tuple | list) else [result]


def agree(call, *inputs, ulp=64):
    """Compare all the results of `call(module, *inputs)`."""
    expected, found = call(theirs, *inputs), call(ours, *map(sr.asarray, inputs))
    assert isinstance(found, tuple | list) == isinstance(expected, tuple | list)
    for one, other in zip(leaves(found), leaves(expected), strict=True):
        if other is None:
            assert one is None
        else:
            assert_close(one, np.asarray(other), ulp)


def least_squares(module, a, b, *args, **options):
    """SciPy 1.17 takes narrow integers as float32, and has no residues below full rank. 1.18's may be complex."""
    if module is theirs and np.result_type(a, b).kind in "biu":
        a, b = a.astype(float), b.astype(float)
    x, residues, rank, values = module.lstsq(a, b, *args, **options)
    if module is theirs and np.size(residues):
        residues = np.real(residues)
    elif module is theirs and values is not None and a.shape[-2] > a.shape[-1] > np.min(rank):
        residues = np.full(b.shape[1:], np.nan, values.dtype)
    return x, residues, rank, values


def tame(shape, dtype, seed=0):
    """Return well conditioned matrices. Either triangle of a square one makes a positive definite matrix."""
    a = moderate(shape, dtype, seed) / (3 * max(shape[-2:]) ** 0.5)
    return np.where(np.eye(*shape[-2:], dtype=bool), 4 + a.real, a)


def graded(shape, dtype):
    """Return `tame` matrices whose values lie apart, so that their vectors are well defined."""
    return (tame(shape, dtype) + np.eye(*shape[-2:]) * np.arange(shape[-1])).astype(dtype)


def sizes(results):
    """The signs and phases of vectors are free."""
    return [abs(x) for x in results]


CALLS = {
    "solve": lambda m, a, b: m.solve(a, b),
    "solve, pos": lambda m, a, b: m.solve(a, b, assume_a="pos"),
    "solve, sym": lambda m, a, b: m.solve(a, b, assume_a="sym"),
    "inv": lambda m, a, b: m.inv(a),
    "det": lambda m, a, b: m.det(a).astype(np.result_type(a.dtype, "f4")),  # the precision of its pivots
    "cholesky": lambda m, a, b: m.cholesky(a),
    "lu": lambda m, a, b: m.lu(a[::-1], permute_l=True),
    "qr": lambda m, a, b: m.qr(a[:, :3], mode="economic"),
    "qr, r": lambda m, a, b: m.qr(a[:, :3], mode="r"),
    "svd": lambda m, a, b: sizes(m.svd(a)),
    "svdvals": lambda m, a, b: m.svdvals(a[:3]),
    "pinv": lambda m, a, b: m.pinv(a[:3]),
    "lstsq": lambda m, a, b: least_squares(m, a[:, :2], b)[:2],
    "eigh": lambda m, a, b: sizes(m.eigh(a)),
    "eigh, of two": lambda m, a, b: sizes(m.eigh(a, a[::-1, ::-1], subset_by_index=[1, 2])),
    "eigvalsh": lambda m, a, b: m.eigvalsh(a, lower=False),
    "norm": lambda m, a, b: m.norm(b[None], axis=1),
    "norm, nuclear": lambda m, a, b: m.norm(a, "nuc"),
    "toeplitz": lambda m, a, b: m.toeplitz(b, a[0, :3]),
    "block_diag": lambda m, a, b: m.block_diag(a, b, a[0, 0]),
}


@pytest.fixture
def cpu():
    with sr.default_device("cpu"):
        yield


@each("name", *sorted({name.partition(",")[0] for name in CALLS}))
def test_the_signature_is_scipys(name):
    found, expected = (inspect.signature(getattr(module, name)).parameters.values() for module in (ours, theirs))
    defaults = [None if type(p.default) is object else p.default for p in expected]  # the mark of what is deprecated
    assert [(p.name, p.kind) for p in found] == [(p.name, p.kind) for p in expected]
    assert [p.default for p in found] == defaults


@by_default_on("cpu")
@each("name", *CALLS)
def test_on_every_device_with_no_download(device, name):
    a, b = graded((4, 4), "f4"), moderate(4, "f4")
    agree(CALLS[name], a, b)
    given = [sr.asarray(x) + 0 for x in (a, b)]
    with counting() as moved:
        sr.compute(*leaves(CALLS[name](ours, *given)))
    assert moved.bytes_downloaded < a.nbytes


@by_default_on("webgpu")
def test_a_decomposition_stays_on_the_device(device):
    a = graded((4, 4), "f4")
    agree(lambda m, a: m.svdvals(a, check_finite=False), a)


@each("name", *CALLS)
def test_transforms(cpu, full, name):
    a, b = graded((4, 4), "c16"), moderate(4, "c16")
    expected = leaves(CALLS[name](theirs, a, b))

    def call(a, b):
        return leaves(CALLS[name](ours, a, b))

    check_gradient(call, a, b)
    for found, wanted in zip(sr.jit(call)(a, b), expected, strict=True):
        assert_close(found, wanted, 64)
    if full:
        check_gradient(call, a.real, b.real, order=2)
        for found, wanted in zip(sr.vmap(call)(sr.stack([2 * a, a]), sr.stack([b, b])), expected, strict=True):
            assert_close(found[1], wanted, 64)


@pytest.mark.sampled
@each("name", *(name for name in CALLS if name != "norm, nuclear"))
@each_dtype()
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_dtypes_are_scipys(cpu, name, dtype):
    a, b = np.eye(4, dtype=dtype), np.ones(4, dtype)
    found, expected = (leaves(CALLS[name](module, a, b)) for module in (ours, theirs))
    assert [(x.dtype, x.shape) for x in found] == [(x.dtype, x.shape) for x in expected]


@pytest.mark.sampled
@each("assume_a", *STRUCTURES, "tridiagonal", "banded")
@each("lower", False, True)
@each("shapes", [(5, 5), (5,)], [(2, 4, 4), (4, 3)], [(3, 3), (2, 3, 1)])
@each("dtype", "f4", "f8", "c8")
def test_solve_reads_what_has_the_structure(cpu, assume_a, lower, shapes, dtype):
    a, b = tame(shapes[0], dtype), moderate(shapes[1], "f4")
    agree(lambda m, a, b: m.solve(a, b, lower, assume_a=assume_a), a, b)
    if assume_a in STRUCTURES:
        read = a * np.eye(a.shape[-1], dtype=dtype) if assume_a == "diagonal" else a  # SciPy would return the rest too
        assert_close(ours.inv(a, assume_a=assume_a, lower=lower), theirs.inv(read, assume_a=assume_a, lower=lower), 64)
    if dtype != "c8":
        agree(lambda m, a, b: m.solve(a, b, lower, assume_a=assume_a, transposed=True), a, b)


def test_a_number_divides_any_right_side(cpu):
    for a, b in (2.0, 3.0), ([2.0], [2.0, 4, 6]), ([[[2.0]]], [[2.0, 4], [6, 8]]):
        agree(lambda m, a, b: m.solve(a, b), a, b)


@despite_deprecation("Calling linalg")
def test_single_precision_does_not_bound_a_determinant(cpu):
    for dtype in "?", "i1", "f2", "f4", "c8":
        agree(lambda m, a: m.det(a), np.eye(3, dtype=dtype)[None])
    assert_close(ours.det(np.eye(30, dtype="f4") * 1024), np.float64(2.0**300))


@pytest.mark.sampled
@each("shape", *SHAPES)
@each("dtype", "f4", "f8", "c8")
def test_the_forms_of_the_factorisations(cpu, shape, dtype):
    a = np.random.default_rng(0).permutation(graded(shape, dtype), axis=-2)
    for mode in "full", "economic", "r", "raw":
        found = leaves(ours.qr(a, mode=mode))
        for place in np.ndindex(shape[:-2]):
            for x, expected in zip(found, leaves(theirs.qr(a[place], mode=mode)), strict=True):
                assert_close(x[place], expected, 64)
    agree(lambda m, a: m.lu(a, permute_l=True), a)
    if shape != (1, 1):  # for which SciPy's P has other dtypes
        agree(lambda m, a: (m.lu(a), m.lu(a, p_indices=True)), a)
    for is_full in False, True:
        u, s, vh = ours.svd(a, is_full)
        assert [(x.shape, x.dtype) for x in (u, s, vh)] == [(x.shape, x.dtype) for x in theirs.svd(a, is_full)]
        assert_close(u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], a, 64)
    agree(lambda m, a: (m.svd(a, compute_uv=False), m.pinv(a, return_rank=True)), a)


@pytest.mark.sampled
@each("shape", *SHAPES, (2, 5, 3))
@each("sides", (), (2,))
@each("driver", None, "gelss")
@each("dtype", "f4", "c16")
def test_lstsq(cpu, shape, sides, driver, dtype):
    a, b = tame(shape, dtype), moderate((shape[-2], *sides), "f4", 1)
    agree(lambda m, a, b: least_squares(m, a, b, lapack_driver=driver), a, b)


def test_cutoffs_decide_the_rank(cpu):
    a, b = np.eye(4, 3, dtype="f4") * np.array([1, 1e-3, 1e-9], "f4"), np.ones(4, "f4")
    for cond in None, 0.01, 1e-12:
        agree(lambda m, a, b, cond=cond: least_squares(m, a, b, cond), a, b)
    agree(lambda m, a, b: least_squares(m, a, b, lapack_driver="gelsy"), a, b)
    assert ours.lstsq(a, b, -1)[2] == 2  # the cutoff is then the precision; SciPy 1.18 refuses this
    for options in {}, {"atol": 0.01}, {"rtol": 0}:
        agree(lambda m, a, options=options: m.pinv(a, return_rank=True, **options), a)
    ranks = sr.jit(lambda a, share: (ours.pinv(a, rtol=share, return_rank=True)[1], ours.lstsq(a, b, share)[2]))
    assert [[int(rank) for rank in ranks(a, share)] for share in (0.1, 1e-5)] == [[1, 1], [2, 2]]


@pytest.mark.sampled
@each("kind", None, 1, 2, 3)
@each("lower", False, True)
@each("shape", (1, 1), (5, 5), (2, 3, 3))
@each("subset", {}, {"subset_by_index": (0, 0)})
@each("dtype", "f4", "c16")
def test_eigh(cpu, kind, lower, shape, subset, dtype):
    given = [graded(shape, dtype), *([tame(shape[-2:], "f4", 1)] if kind else [])]
    options = {"lower": lower, "type": kind or 1, **subset}
    agree(lambda m, *given: sizes(m.eigh(*given, **options)), *given, ulp=256)
    agree(lambda m, *given: (m.eigvalsh(*given, **options), m.eigh(*given, eigvals_only=True, **options)), *given)


@each("bounds", (1, 3), (-np.inf, 1), (7, np.inf))
def test_a_subset_by_value_is_open_below(cpu, bounds):
    agree(lambda m, a: sizes(m.eigh(a, subset_by_value=bounds)), np.diag([3.0, 1, 2, 4]))


@pytest.mark.sampled
@each("ord", None, 1, 2, -2, np.inf, "fro", "nuc")
@each("keepdims", False, True)
@each("dtype", "i2", "f4", "c16")
def test_norms_of_matrices(cpu, ord, keepdims, dtype):
    a = moderate((3, 2, 4), dtype)
    agree(lambda m, a: m.norm(a, ord, (2, 0), keepdims), a)
    if ord not in (1, np.inf):  # for which SciPy returns Python's float
        agree(lambda m, a: m.norm(a[0], ord, keepdims=keepdims), a)


@by_default_on("cpu")
@each("scale", 0, 1e-30, 1, 1e30, np.inf)
def test_a_length_neither_overflows_nor_underflows(device, scale):
    x = moderate(7, "f4") * np.float32(scale)
    assert_close(ours.norm(x, check_finite=False), np.float32(theirs.norm(x, check_finite=False)))


def test_a_length_has_a_gradient(cpu):
    check_gradient(ours.norm, moderate(5, "c16"), order=2)
    assert sr.jit(sr.grad(ours.norm))(sr.zeros(2)).tolist() == [0, 0]


@each("shapes", [(3,)], [()], [(2, 3), (4,)], [(2, 1, 3), (4, 2)], [(0,), (2,)], [(2,), (0,)])
def test_toeplitz(cpu, shapes):
    agree(lambda m, *given: m.toeplitz(*given), *(moderate(x, dtype) for x, dtype in zip(shapes, ("c8", "i4"))), ulp=0)


@each("shapes", [], [()], [(2, 3), (0,), (2, 0), (1, 1)], [(2, 2, 1), (3,), (4, 1, 1, 2)])
def test_block_diag(cpu, shapes):
    blocks = (moderate(x, dtype) for x, dtype in zip(shapes, ("i1", "?", "u1", "f2")))
    agree(lambda m, *given: m.block_diag(*given), *blocks, ulp=0)


@each("shape", (0, 0), (3, 0), (0, 3))
def test_empty_matrices(cpu, shape):
    a, b = np.empty(shape), np.ones(shape[0])
    agree(lambda m, a: [m.qr(a, mode=mode) for mode in ("full", "economic", "r", "raw")], a)
    agree(lambda m, a: (m.svd(a), m.svd(a, False), m.svdvals(a), m.pinv(a), m.norm(a)), a)
    agree(lambda m, a: (m.lu(a), m.lu(a, True), m.lu(a, p_indices=True)), a)
    agree(lambda m, a, b: least_squares(m, a, b), a, b)
    if shape == (0, 0):
        agree(lambda m, a, b: (m.solve(a, b), m.inv(a), m.det(a), m.cholesky(a), m.eigh(a), m.eigh(a, a)), a, b)


@each("name", *(name for name in CALLS if name not in ("toeplitz", "block_diag")))
def test_a_nan_is_refused(cpu, name):
    with pytest.raises(ValueError, match=f"{name.partition(',')[0]}: array must not contain infs or NaNs"):
        CALLS[name](ours, sr.full((4, 4), np.nan), sr.full(4, np.nan))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, a: m.solve(0 * a, a), np.linalg.LinAlgError, "Singular"),
        (lambda m, a: m.solve(0, 1), np.linalg.LinAlgError, "Singular"),
        (lambda m, a: m.solve(-a, a, assume_a="pos"), np.linalg.LinAlgError, "not positive definite"),
        (lambda m, a: m.solve(a, a[:2]), ValueError, "incompatible"),
        (lambda m, a: m.solve(a, a, assume_a="odd"), ValueError, "not a recognized"),
        (lambda m, a: m.solve(1j * a, a, transposed=True), NotImplementedError, "transposed"),
        (lambda m, a: m.inv(0 * a), np.linalg.LinAlgError, "Singular"),
        (lambda m, a: m.inv(a[:2]), ValueError, "square"),
        (lambda m, a: m.det(a[0]), ValueError, "square"),
        (lambda m, a: m.cholesky(-a), np.linalg.LinAlgError, "not positive definite"),
        (lambda m, a: m.lu(a[0]), ValueError, "expected matrix"),
        (lambda m, a: m.qr(a, mode="reduced"), ValueError, "mode must be"),
        (lambda m, a: m.svd(a, lapack_driver="jacobi"), ValueError, "lapack_driver"),
        (lambda m, a: m.svd(a, lapack_driver=1), TypeError, "lapack_driver"),
        (lambda m, a: m.pinv(a, rtol=-1), ValueError, "negative"),
        (lambda m, a: m.lstsq(a, a[:2]), ValueError, "incompatible"),
        (lambda m, a: m.lstsq(a, a, lapack_driver="qr"), ValueError, "lapack_driver"),
        (lambda m, a: m.eigh(a, -a), np.linalg.LinAlgError, "not positive definite"),
        (lambda m, a: m.eigh(a, a[1:, 1:]), ValueError, "does not match"),
        (lambda m, a: m.eigh(a, a, type=4), ValueError, "type must be"),
        (lambda m, a: m.eigh(a, driver="gv"), ValueError, "driver must be"),
        (lambda m, a: m.eigh(a, driver="ev", subset_by_index=[0, 1]), ValueError, "subsets"),
        (lambda m, a: m.eigh(a, subset_by_index=[0, 3]), ValueError, "range of indices"),
        (lambda m, a: m.eigh(a, subset_by_value=[1, 0]), ValueError, "ascend"),
        (lambda m, a: m.eigh(a, subset_by_value=[0, 1], subset_by_index=[0, 1]), ValueError, "not both"),
        (lambda m, a: m.norm(a, 3), ValueError, "no order"),
    ],
)
def test_bad_arguments_raise_as_in_scipy(cpu, call, error, message):
    with pytest.raises(error):
        call(theirs, np.eye(3))
    with pytest.raises(error, match=message):
        call(ours, np.eye(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: ours.qr(a, pivoting=True), "lacks pivoting; to use SciPy's"),
        (lambda a: ours.eigh(a[None], subset_by_value=[0, 1]), "lacks subset_by_value for a stack"),
        (sr.grad(lambda a: ours.qr(a[:, :2])[0].sum()), "use 'economic'"),
        (sr.grad(lambda a: ours.svd(a[:, :2])[0].sum()), "full_matrices=True has no gradient"),
    ],
)
def test_what_we_lack_is_named(cpu, call, message):
    with pytest.raises(NotImplementedError, match=message):
        call(sr.eye(3))
