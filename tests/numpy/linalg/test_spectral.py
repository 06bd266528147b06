"""Eigenvalues and singular values, held to the ratios that LAPACK's own tests bound."""

import numpy as np
import pytest
from matrices import adjoint, each_float, on_compute_shaders, tame
from numpy.linalg import LinAlgError

import shaderray as sr

from planning import planning, stored
from support import agree, assert_close, assert_same, counting, moderate

RATIO = 5  # of an error to the size times epsilon; LAPACK allows 30 to 50

SPECTRA = {
    "spread": lambda n, eps: np.linspace(-1, 2, n),
    "graded": lambda n, eps: np.geomspace(1, eps, n),
    "low rank": lambda n, eps: np.linspace(1, 2, n) * (np.arange(n) <= n // 3),
    "repeated": lambda n, eps: np.array([1.0, -1, 2])[np.arange(n) % 3],
    "clustered": lambda n, eps: 1 + 8 * eps * np.arange(n),
    "crowded": lambda n, eps: 1 + np.geomspace(1, eps, n),
    "zero": lambda n, eps: np.zeros(n),
}


def hard_matrices(m, n, dtype, is_hermitian):
    """Return a stack with each of `SPECTRA`, a constant matrix, and a tiny and a huge one."""
    limits = np.finfo(dtype)
    u, _, vh = np.linalg.svd(moderate((m, n), np.result_type(dtype, float)), full_matrices=False)
    found = [u * make(min(m, n), float(limits.eps)) @ (adjoint(u) if is_hermitian else vh) for make in SPECTRA.values()]
    found += [np.ones((m, n)), found[0] * limits.tiny**0.7, found[0] * limits.max**0.9]
    return np.stack(found).astype(dtype)


def assert_bounded(a, u, values, vh, expected):
    bound, count = RATIO * max(a.shape[-2:]) * np.finfo(a.dtype).eps, expected.shape[-1]
    assert (u.dtype, values.dtype, vh.dtype) == (a.dtype, expected.dtype, a.dtype)
    u, values, vh = (np.asarray(x).astype(np.result_type(x.dtype, float)) for x in (u, values, vh))
    norms = abs(expected).max(axis=-1, keepdims=True)
    assert (abs(values - expected) <= bound * norms).all()
    errors = (u[..., :count] * values[..., None, :] @ vh[..., :count, :] - a) / np.where(norms, norms, 1)[..., None]
    for error in (errors, adjoint(u) @ u - np.eye(u.shape[-1]), vh @ adjoint(vh) - np.eye(vh.shape[-2])):
        assert np.linalg.matrix_norm(error, ord=2).max() <= bound


def check_eigh(a, transform=lambda f: f):
    values, vectors = transform(sr.linalg.eigh)(sr.asarray(a))
    assert_bounded(a, vectors, values, adjoint(vectors), np.linalg.eigvalsh(a))


def check_svd(a, transform=lambda f: f, is_full=True):
    u, values, vh = transform(lambda x: sr.linalg.svd(x, is_full))(sr.asarray(a))
    assert [x.shape for x in (u, values, vh)] == [x.shape for x in np.linalg.svd(a, is_full)]
    assert_bounded(a, u, values, vh, np.linalg.svdvals(a))


@pytest.mark.sampled
@pytest.mark.parametrize("n", [3, 10, 35])
def test_hard_eigenvalues(device, n):
    check_eigh(hard_matrices(n, n, np.float32, is_hermitian=True))


@pytest.mark.sampled
@pytest.mark.parametrize("shape", [(3, 3), (11, 7), (35, 40)])
def test_hard_singular_values(device, shape):
    check_svd(hard_matrices(*shape, np.float32, is_hermitian=False), is_full=shape != (11, 7))


@pytest.mark.full_only
@each_float
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 12, 13, 32, 33, 64, 70, 131])
def test_every_path_of_eigh(device, n, dtype):
    check_eigh(hard_matrices(n, n, dtype, is_hermitian=True))


@pytest.mark.full_only
@each_float
@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 5), (2, 2), (4, 3), (12, 12), (20, 33), (64, 32), (70, 70), (300, 6), (1200, 6)], ids=str
)
def test_every_path_of_svd(device, shape, is_full, dtype):
    check_svd(hard_matrices(*shape, dtype, is_hermitian=False), is_full=is_full and max(shape) < 100)


@pytest.mark.full_only
@each_float
@pytest.mark.parametrize("n", [1, 2, 3, 6, 14])
def test_hard_matrices_under_jit_and_vmap(device, n, dtype):
    check_eigh(hard_matrices(n, n, dtype, is_hermitian=True), lambda f: sr.jit(sr.vmap(f)))
    check_svd(hard_matrices(n + 1, n, dtype, is_hermitian=False), lambda f: sr.jit(sr.vmap(f)))


@pytest.mark.sampled("device")
def test_a_small_stack_under_jit_and_vmap(device):
    check_eigh(hard_matrices(3, 3, np.float32, is_hermitian=True), lambda f: sr.jit(sr.vmap(f)))


@pytest.mark.sampled
@on_compute_shaders
def test_only_flags_are_downloaded_and_jit_gives_the_same_bits(device):
    a = sr.asarray(hard_matrices(35, 35, np.float32, is_hermitian=True)[0])
    with counting() as moved:
        sr.compute(*(expected := sr.linalg.eigh(a)))
    assert moved.bytes_downloaded <= 16
    for ours, theirs in zip(sr.jit(sr.linalg.eigh)(a), expected):
        assert_same(ours, np.asarray(theirs))


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["svd", "eigh"])
def test_a_nan_does_not_converge(device, name):
    with pytest.raises(LinAlgError, match="did not converge"):
        getattr(sr.linalg, name)(sr.full((3, 3), np.nan, "f4"))
    with pytest.raises(LinAlgError, match="did not converge"):
        sr.jit(getattr(sr.linalg, name))(sr.full((3, 3), np.nan, "f4"))[1].tolist()


@pytest.mark.sampled
@on_compute_shaders
@pytest.mark.parametrize("n", [10, 35])
@pytest.mark.parametrize("wrong", [np.nan, np.inf])
def test_only_the_triangle_that_is_read_must_be_finite(device, n, wrong):
    a = hard_matrices(n, n, np.float32, is_hermitian=True)
    a[1, 2, 7] = wrong
    check_eigh(np.tril(a) + np.tril(a, -1).mT, lambda f: lambda x: f(sr.asarray(a)))
    for eigh in (sr.linalg.eigh, sr.jit(sr.linalg.eigh)):
        with pytest.raises(LinAlgError, match="did not converge"):
            eigh(sr.asarray(a.mT))[1].tolist()


@pytest.mark.sampled
@on_compute_shaders
def test_tridiagonal_matrices_with_close_and_equal_values(device):
    rows, beside = np.arange(70), np.eye(70, k=1) + np.eye(70, k=-1)
    glue = np.where(rows[:, None] // 21 == rows // 21, 1, 1e-5)
    wilkinson, graded = np.diag(abs(rows % 21 - 10)) + beside * glue, beside * 0.5 ** (rows[:, None] + rows)
    check_eigh(np.stack([wilkinson, graded, beside, np.eye(70) + 1e-12 * beside]).astype(np.float32))
    diagonal = np.diag(3.0 ** (rows % 40 - 40)).astype(np.float32)
    values, vectors = sr.linalg.eigh(diagonal)
    assert_same(values, np.sort(diagonal.diagonal()))
    assert set(np.asarray(vectors).flat) == {0, 1}


@pytest.mark.full_only
@on_compute_shaders
@pytest.mark.parametrize("n", [6, 17])
def test_a_long_stack_has_smaller_teams(device, n):
    check_eigh(np.tile(hard_matrices(n, n, np.float32, is_hermitian=True), (103, 1, 1)))
    check_svd(np.tile(hard_matrices(n, n, np.float32, is_hermitian=False), (103, 1, 1)))


@pytest.mark.parametrize(("name", "shape"), [("eigh", (10, 10)), ("svd", (60, 32)), ("inv", (100_000, 4, 4))])
def test_small_matrices_take_one_launch_and_no_copy(name, shape):
    with planning("webgpu") as launches:
        a = stored(*shape)
        launches.clear()
        result = sr.linalg.svd(a, full_matrices=False) if name == "svd" else getattr(sr.linalg, name)(a)
        sr.compute(*(result if name != "inv" else [result]))
    assert len(launches) == 1 + (name == "inv")  # which clears its flag first


@pytest.mark.sampled
def test_results_that_share_a_node_are_arrays_of_their_own(device):
    a = hard_matrices(10, 10, np.float32, is_hermitian=True)[0]
    values, vectors = sr.linalg.eigh(a)
    assert all(x.flags.owndata and x.flags.c_contiguous for x in (values, vectors))
    assert not sr.shares_memory(values, vectors)
    vectors *= values
    values[...] = 1
    assert_close(vectors @ sr.linalg.eigh(a).eigenvectors.T * values, a, ulp=64)


@pytest.mark.full_only
@each_float
def test_the_ranks_of_a_long_stack(device, dtype):
    left, right = np.random.default_rng(0).integers(-9, 9, (2, 20_000, 3, 2))
    agree(lambda xp, a: xp.linalg.matrix_rank(a), (left @ right.mT).astype(dtype))


@pytest.mark.sampled
@pytest.mark.parametrize("device", ["webgpu", "cpu"], indirect=True)
def test_default_cutoffs_find_the_rank_of_float32(device):
    a, b = tame((4, 2))[:, [0, 1, 0]], moderate(4, np.float32)
    agree(lambda xp, a, b: (xp.linalg.pinv(a), *xp.linalg.lstsq(a, b)), a, b, check=assert_close)


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_lstsq_under_jit_has_residuals_at_any_rank(device):
    x, residuals, rank, _ = sr.jit(sr.linalg.lstsq)(sr.ones((3, 2)), sr.asarray([0.0, 2, 4]))
    assert_close(x, np.ones(2))
    assert_close(residuals, np.array([8.0]))
    assert int(rank) == 1
