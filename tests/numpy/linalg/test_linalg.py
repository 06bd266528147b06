import inspect
from unittest.mock import patch

import mpmath
import numpy as np
import pytest
from matrices import each_float, positive, tame
from numpy.linalg import LinAlgError

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, assert_same, counting, emulated_in_full_only, moderate

ULP = 32  # of the largest element, for matrices whose condition number is about 3


def definite(name, result):
    """Eigenvectors and singular vectors have no definite sign or phase, but the products of their pairs do."""
    if name == "eigh":
        return result[0], result[1][..., None, :, :] * result[1][..., None, :].conj()
    if name == "svd" and isinstance(result, tuple):
        return result[1], result[0][..., None] * result[2][..., None, :, :]
    return result


def same_as_numpy(name, *arrays, ulp=ULP, **options):
    def call(xp, *given):
        return definite(name, getattr(xp.linalg, name)(*given, **options))

    agree(call, *arrays, check=assert_close, ulp=ulp)


def test_the_names_and_their_parameters_are_numpys():
    assert {name for name in dir(sr.linalg) if name[0] != "_"} == set(sr.linalg.__all__) == set(np.linalg.__all__)
    assert sr.linalg.LinAlgError is LinAlgError
    for name in set(sr.linalg.__all__) - {"LinAlgError"}:
        ours, theirs = (inspect.signature(getattr(xp.linalg, name)).parameters.values() for xp in (sr, np))
        assert [p.kind for p in ours] == [p.kind for p in theirs], name
        assert [p.name for p in ours if p.kind] == [p.name for p in theirs if p.kind], name


@on_cpu
@pytest.mark.parametrize("name", ["eig", "eigh", "qr", "slogdet", "svd"])
def test_results_have_numpys_fields(device, name):
    ours, theirs = (getattr(xp.linalg, name)(xp.eye(2)) for xp in (sr, np))
    assert (type(ours).__name__, ours._fields) == (type(theirs).__name__, theirs._fields)


@pytest.mark.sampled
@each_float
def test_elimination(device, dtype):
    a = tame((2, 7, 7), dtype)
    same_as_numpy("solve", a, moderate((2, 7, 3), dtype))
    same_as_numpy("inv", a)
    same_as_numpy("det", a)
    same_as_numpy("slogdet", a)


@pytest.mark.sampled
@each_float
def test_cholesky(device, dtype):
    same_as_numpy("cholesky", positive((2, 7, 7), dtype))


@pytest.mark.sampled
@each_float
def test_qr(device, dtype):
    same_as_numpy("qr", tame((2, 7, 5), dtype))


@pytest.mark.sampled
@pytest.mark.parametrize("shape", [(70, 70), (3000, 3, 3)])
@pytest.mark.parametrize("name", ["inv", "cholesky", "qr"])
def test_large_matrices_and_long_stacks(device, name, shape):
    same_as_numpy(name, positive(shape) if name != "inv" else tame(shape), ulp=2 * ULP)


@on_cpu
@each_float
@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (2, 3, 4, 4), (0, 0), (2, 0, 0), (0, 3, 3)])
@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "cholesky"])
def test_square_shapes(device, name, shape, dtype):
    same_as_numpy(name, positive(shape, dtype) if name == "cholesky" else 4 * tame(shape, dtype))


@on_cpu
@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f4", "i1"), ("f8", "c8")], ids=str)
@pytest.mark.parametrize(
    ("left", "right"),
    [((3, 3), (3,)), ((3, 3, 3), (3,)), ((3, 3, 3), (3, 3)), ((3, 3), (2, 4, 3, 2)), ((2, 1, 3, 3), (4, 3, 1)),
     ((3, 3), (3, 0)), ((3, 3), (0, 3, 1)), ((0, 0), (0,)), ((0, 0), (2, 0, 1))],
)  # fmt: skip
def test_solve_broadcasts(device, left, right, dtypes):
    same_as_numpy("solve", tame(left, dtypes[0]), moderate(right, dtypes[1]))


@on_cpu
@each_float
@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (3, 5), (2, 3, 4, 4), (3, 0), (0, 3), (0, 3, 2)])
def test_the_modes_of_qr(device, shape, mode, dtype):
    same_as_numpy("qr", tame(shape, dtype), mode=mode)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "a", [np.zeros((3, 3)), -np.eye(3), np.eye(3)[::-1], tame((3, 3)) * 1e30, tame((3, 3)) * 1e-30], ids=range(5)
)
def test_qr_of_zeros_and_of_extreme_sizes(device, a):
    same_as_numpy("qr", a.astype(np.float32))


@pytest.mark.sampled
@pytest.mark.parametrize("size", [1, 1e-30])
def test_q_stays_orthogonal_past_the_rank(device, size):
    a = np.full((40, 40), size, np.float32)
    q, r = sr.linalg.qr(a)
    assert_close(q.T @ q, np.eye(40, dtype=np.float32), ULP)
    assert_close(q @ r, a, ULP)


@on_cpu
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle(device, upper):
    a = positive((4, 4), np.complex128) + 1j * np.eye(4)
    a[(np.tril_indices(4, -1) if upper else np.triu_indices(4, 1))] = np.nan
    same_as_numpy("cholesky", a, upper=upper)


@pytest.mark.sampled
def test_a_tiny_or_zero_pivot_is_passed_over(device):
    same_as_numpy("inv", np.array([[[1e-20, 1], [1, 1]], [[0, 1], [1, 0]]], np.float32), ulp=1)


@pytest.mark.sampled
def test_an_ill_conditioned_system_is_solved_with_a_small_residual(device):
    a = (1 / (np.arange(7)[:, None] + np.arange(1, 8))).astype(np.float32)
    b = a.sum(axis=1)
    x = np.asarray(sr.linalg.solve(a, b), np.float64)
    assert np.abs(a @ x - b).max() <= 4 * np.finfo(np.float32).eps * (np.abs(a) @ np.abs(x)).max()


@pytest.mark.sampled
def test_det_survives_partial_products_that_are_out_of_range(device):
    a = np.diag(np.array([1e30, 1e30, -1e-30, 1e-30], np.float32))
    same_as_numpy("det", a, ulp=128)  # each logarithm is near 69, and rounds accordingly


@pytest.mark.sampled
def test_singular_matrices_have_no_sign(device):
    a = np.array([[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[0, 1], [1, 0]]], np.float32)
    agree(lambda xp, a: (xp.linalg.det(a), *xp.linalg.slogdet(a)), a)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "call", [sr.linalg.inv, sr.linalg.cholesky, lambda a: sr.linalg.solve(a, a)], ids=["inv", "cholesky", "solve"]
)
def test_one_bad_matrix_raises_at_the_call(device, call):
    with pytest.raises(LinAlgError, match=r"Singular matrix|not positive definite"):
        call(sr.asarray([[[1, 0], [0, 1]], [[1, 2], [2, 4]]], sr.float32))


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["inv", "det", "cholesky"])
def test_a_nan_spreads_and_raises_nothing(device, name):
    same_as_numpy(name, np.full((2, 2), np.nan, np.float32))


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "qr"])
def test_factorising_downloads_a_flag_at_most_and_reuses_its_plans(device, name):
    def factorise(size):
        a = sr.asarray(positive((size, size)))
        with counting() as moved:
            result = getattr(sr.linalg, name)(a)
            sr.compute(*(result if name == "qr" else [result]))
        return moved

    factorise(21)
    moved = factorise(29)
    assert moved.bytes_downloaded <= (4 if name in ("inv", "cholesky") else 0)
    assert moved.plans <= 8
    assert moved.compiles <= 2


@on_cpu
@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "qr", "svd", "pinv"])
def test_results_share_no_memory_with_the_input(device, name):
    a = sr.full((1, 1), 4.0)
    ours, expected = getattr(sr.linalg, name)(a), getattr(np.linalg, name)(np.asarray(a))
    a += 1
    for one, other in zip(*(x if isinstance(x, tuple) else [x] for x in (ours, expected))):
        assert_close(one, other)


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["svd", "svdvals", "eigh", "eigvalsh", "pinv", "matrix_rank", "cond"])
def test_spectral_results_are_on_the_device_of_the_input(device, name):
    a = positive((2, 4, 4))
    ours = sr.asarray(a)
    with sr.default_device("cpu"):
        found, expected = definite(name, getattr(sr.linalg, name)(ours)), definite(name, getattr(np.linalg, name)(a))
    for one, other in zip(*(x if isinstance(x, tuple) else [x] for x in (found, expected))):
        assert one.device is device
        assert_close(one, other)


@pytest.mark.parametrize("a", [tame((4, 4)), positive((4, 4))], ids=["general", "symmetric"])
def test_eig_is_always_complex(device, a):
    for ours, expected in zip((*sr.linalg.eig(a), sr.linalg.eigvals(a)), (*np.linalg.eig(a), np.linalg.eigvals(a))):
        assert_same(ours, expected.astype(np.complex64))


@pytest.mark.sampled
@emulated_in_full_only
def test_lstsq(device):
    same_as_numpy("lstsq", tame((9, 3)), moderate(9, np.float32))


@on_cpu
@each_float
@pytest.mark.parametrize("rcond", [None, -1, 0.5])
@pytest.mark.parametrize(
    ("left", "right"), [((6, 3), (6, 2)), ((3, 6), (3,)), ((3, 3), (3,)), ((0, 2), (0,)), ((2, 0), (2,))]
)
def test_the_shapes_of_lstsq(device, left, right, rcond, dtype):
    same_as_numpy("lstsq", tame(left, dtype), moderate(right, dtype), rcond=rcond)


@on_cpu
@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("svd", (2, 5, 3), {"full_matrices": False}),
        ("svd", (3, 3), {"compute_uv": False, "hermitian": True}),
        ("eigh", (3, 3), {"UPLO": "U"}),
        ("eigvalsh", (3, 3), {"UPLO": "U"}),
        ("pinv", (2, 5, 3), {"rcond": [0.1, 0.5]}),
        ("pinv", (3, 5), {"rtol": 0.5}),
        ("pinv", (3, 5), {"rtol": None}),
        ("pinv", (3, 3), {"hermitian": True}),
        ("pinv", (2, 0, 3), {}),
        ("matrix_rank", (2, 5, 3), {"tol": [0.1, 0.5]}),
        ("matrix_rank", (5, 3), {"rtol": 0.5}),
        *(("cond", (2, 3, 3), {"p": p}) for p in (2, -2, 1, -1, np.inf, "fro", "nuc")),
        *(("matrix_power", (2, 3, 3), {"n": n}) for n in (0, 1, 2, 11, -3)),
        ("tensorinv", (4, 4), {"ind": 1}),
        ("trace", (2, 3, 4), {"offset": 1, "dtype": complex}),
        ("diagonal", (2, 3, 4), {"offset": -1}),
        ("matrix_transpose", (2, 3, 4), {}),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_options(device, name, shape, options, dtype):
    same_as_numpy(name, tame(shape, dtype), **options)


@on_cpu
@pytest.mark.parametrize("p", [None, 1])
def test_the_condition_of_a_singular_matrix_is_infinite(device, p):
    same_as_numpy("cond", np.array([[[0, 0], [0, 0]], [[1, 0], [0, 0]], [[1, 0], [0, 2]]]), p=p)


@on_cpu
def test_the_rank_of_a_vector(device):
    assert [int(sr.linalg.matrix_rank(x)) for x in ([0, 0], [0, 2], 3)] == [0, 1, 1]


@pytest.mark.sampled
@pytest.mark.parametrize(
    "call",
    [
        lambda la, a: la.norm(a),
        lambda la, a: la.vector_norm(a, axis=0, ord=3),
        lambda la, a: la.matrix_norm(a, ord=np.inf),
        lambda la, a: la.matrix_power(a, 5),
        lambda la, a: la.multi_dot([a[0], a, a[:, :2], a[:2]]),
        lambda la, a: la.tensorinv(a.reshape(2, 2, 4)),
        lambda la, a: la.tensorsolve(a.reshape(2, 4, 2), a[0], axes=(0, 2)),
        lambda la, a: (la.trace(a), la.diagonal(a), la.matrix_transpose(a), la.outer(a[0], a[1])),
        lambda la, a: (la.matmul(a, a), la.tensordot(a, a, axes=1), la.vecdot(a, a), la.cross(a[:3], a[1:], axis=0)),
    ],
)
def test_norms_and_products(device, call):
    agree(lambda xp, a: call(xp.linalg, a), tame((4, 4)), check=assert_close, ulp=ULP)


@on_cpu
@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "c16"])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("order", [None, 0, 1, 2, 3, -1, 0.5, np.inf, -np.inf])
def test_norms_of_vectors(device, order, keepdims, dtype):
    x, options = moderate((2, 3, 4), dtype), {"ord": order, "keepdims": keepdims, "ulp": 4}
    with np.errstate(all="ignore"):
        same_as_numpy("norm", x[0, 0], **options)
        same_as_numpy("norm", x, axis=1, **options)
        for axis in (None, -1, (2, 0), ()):
            same_as_numpy("vector_norm", x, axis=axis, **options)


def exact_singular_values(stack, compute_uv):
    with mpmath.workdps(30):
        found = [mpmath.svd(mpmath.matrix(m.tolist()), compute_uv=False) for m in stack.reshape(-1, *stack.shape[-2:])]
    return np.array([[*values] for values in found], stack.real.dtype).reshape(*stack.shape[:-2], -1)


@on_cpu
@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_norms_of_matrices(device, order, keepdims, dtype):
    x = moderate((2, 3, 4), dtype)
    for name, given, axes in (("norm", x[0], {}), ("norm", x, {"axis": (2, 0)}), ("matrix_norm", x, {})):
        options = {"ord": order, "keepdims": keepdims, **axes}
        with patch.object(np.linalg._linalg, "svd", exact_singular_values):  # LAPACK's error differs between builds
            expected = getattr(np.linalg, name)(given, **options)
        assert_close(getattr(sr.linalg, name)(given, **options), expected, ulp=4)


@on_cpu
@pytest.mark.parametrize(("shape", "order"), [((), None), ((0,), None), ((0,), np.inf), ((0, 2), 1), ((0, 2), 2)])
def test_norms_of_nothing(device, shape, order):
    same_as_numpy("norm", np.ones(shape), ord=order)


@on_cpu
def test_multi_dot_groups_the_cheapest_way(device):
    tall = sr.ones((10**6, 1), sr.float32)
    assert_same(sr.linalg.multi_dot([tall, tall.T, tall, [[np.float32(2)]]]), np.full((10**6, 1), 2e6, np.float32))


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        *((LinAlgError, lambda la, a, name=name: getattr(la, name)(a)) for name in ("inv", "det", "cholesky", "eig")),
        *((LinAlgError, lambda la, a, name=name: getattr(la, name)(a[0])) for name in ("slogdet", "qr", "svd", "cond")),
        (TypeError, lambda la, a: la.qr(a.astype(np.float16))),
        (ValueError, lambda la, a: la.qr(a, "thin")),
        (ValueError, lambda la, a: la.solve(a[:, :2], a[0])),
        (LinAlgError, lambda la, a: la.lstsq(a, a[0])),
        (LinAlgError, lambda la, a: la.eigvals(a[:, :2] * np.nan)),
        (LinAlgError, lambda la, a: la.svd(a * np.nan)),
        (LinAlgError, lambda la, a: la.svd(a, hermitian=True)),
        (ValueError, lambda la, a: la.eigh(a[:, :2], "X")),
        (ValueError, lambda la, a: la.pinv(a, 1, rtol=1)),
        (ValueError, lambda la, a: la.matrix_rank(a, 1, rtol=1)),
        (TypeError, lambda la, a: la.matrix_power(a[:, :2], 0.5)),
        (ValueError, lambda la, a: la.norm(a, 3)),
        (ValueError, lambda la, a: la.norm(a[0], "fro")),
        (ValueError, lambda la, a: la.norm(a[None], 1)),
        (ValueError, lambda la, a: la.norm(a, axis=(0, 0))),
        (ValueError, lambda la, a: la.multi_dot([a])),
        (LinAlgError, lambda la, a: la.multi_dot([a, a[0], a])),
        (LinAlgError, lambda la, a: la.tensorsolve(a, a[:, 0])),
        (ValueError, lambda la, a: la.outer(a, a)),
        (ValueError, lambda la, a: la.cross(a, a, axis=0)),
    ],
)
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp.linalg, xp.ones((2, 3)))
