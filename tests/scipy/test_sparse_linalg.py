"""The iterative solvers against SciPy's."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as theirs

import shaderray as sr
from shaderray._scipy.sparse.linalg import replays
from shaderray.scipy import sparse
from shaderray.scipy.sparse import linalg as ours

from differences import check_gradient
from support import assert_close, assert_same, by_default_on, counting, each, moderate

SOLVERS = ("cg", "bicgstab", "gmres")


@pytest.fixture
def cpu():
    with sr.default_device("cpu"):
        yield


def poisson(n, dtype="f8", drift=0.0):
    """It is positive definite without a `drift`, and its eigenvalues are distinct."""
    side = -1 + 0.3j * (np.dtype(dtype).kind == "c")
    diagonals = [side + drift, 2.5, np.conj(side)] if side.imag else [drift - 1, 2.5, -1]
    line = scipy.sparse.diags_array(diagonals, offsets=[-1, 0, 1], shape=(n, n))
    return scipy.sparse.kronsum(line, 0.7 * line, "csr").astype(dtype)


def system_for(name, n=6, dtype="f8"):
    return poisson(n, dtype, 0.0 if name == "cg" else 0.4), moderate(n * n, dtype)


@pytest.fixture
def waits(monkeypatch):
    """Count the downloads of the cpu device."""
    backend, found = sr.zeros(0, device="cpu").device._backend, []
    read = backend._read
    monkeypatch.setattr(backend, "_read", lambda *place: found.append(place[2] - place[1]) or read(*place))
    return found


@by_default_on("cpu")
@each("name", *SOLVERS)
def test_solvers_on_every_device(device, name):
    a, b = system_for(name, 3, "f4")
    x, info = getattr(ours, name)(sparse.csr_array(a), sr.asarray(b), rtol=1e-4)
    assert info == 0
    assert_close(x, getattr(theirs, name)(a, b, rtol=1e-4)[0], ulp=64)


def test_cg_on_every_device(device):
    a, b = sr.asarray([[2, 1], [1, 3]], "f4"), np.array([3, 4], "f4")
    assert_close(ours.cg(a, b)[0], np.ones(2, "f4"))


@pytest.mark.sampled
@each("name", *SOLVERS)
@each("dtype", "f8", "c16")
@each("options", {}, {"maxiter": 3}, {"x0": "Mb", "rtol": 1e-9}, {"atol": 0.5, "x0": np.ones(100)})
@each("is_preconditioned", False, True)
def test_solvers_take_scipys_steps(cpu, name, dtype, options, is_preconditioned):
    (a, b), steps = system_for(name, 10, dtype), ([], [])
    options = options | {"M": scipy.sparse.diags_array(np.linspace(1, 2, 100)) if is_preconditioned else None}
    options |= {"restart": 7, "callback_type": "x"} if name == "gmres" else {}
    (x, info), (expected, status) = (
        getattr(module, name)(a, b, callback=lambda x, seen=seen: seen.append(np.array(x)), **options)
        for module, seen in zip((ours, theirs), steps)
    )
    assert (type(info), info, len(steps[0])) == (int, status, len(steps[1]))
    assert_close(x, expected, ulp=1e6)
    np.testing.assert_allclose(*steps, atol=1e-8)


@each("callback_type", "pr_norm", "legacy")
def test_gmres_reports_each_residual(cpu, callback_type):
    (a, b), seen = system_for("gmres"), ([], [])
    options = {"restart": 5, "maxiter": 12, "callback_type": callback_type}
    found = [m.gmres(a, b, callback=lambda r, s=s: s.append(float(r)), **options) for m, s in zip((ours, theirs), seen)]
    assert found[0][1] == found[1][1]
    np.testing.assert_allclose(*seen, rtol=1e-6)


@each("name", *SOLVERS)
def test_systems_that_are_solved_at_once_or_never(cpu, name):
    solve, identity = getattr(ours, name), sparse.eye_array(50)
    for b, x0 in ((np.zeros(50), np.ones(50)), (np.ones(50), None), (np.ones(50), np.ones(50))):
        x, info = solve(identity, b, x0)
        assert info == 0
        assert_close(x, b)
    with counting() as moved:
        assert solve(identity, np.full(50, np.nan), maxiter=10**6)[1] == 10**6
    assert moved.launches < 200


@each("name", *SOLVERS, "lsqr")
def test_a_solver_seldom_waits_and_downloads_no_array(cpu, waits, name):
    a, b = system_for(name, 30)
    a, products = sparse.csr_array(a - 0.83 * scipy.sparse.eye_array(900)), []
    counted = ours.LinearOperator(a.shape, lambda x: products.append(0) or a @ x, lambda x: a.T @ x, dtype=float)
    waits.clear()
    getattr(ours, name)(counted, sr.asarray(b), **{"atol": 0, "btol": 0} if name == "lsqr" else {"rtol": 1e-12})
    assert len(waits) < len(products) / 4
    assert max(waits) <= 16


@by_default_on("cpu")
@pytest.mark.parametrize(
    ("name", "options"),
    [("cg", {}), ("bicgstab", {}), ("gmres", {"restart": 2}), ("lsqr", {"iter_lim": 9}), ("svds", {"k": 1, "ncv": 3})],
)
def test_a_large_problem_is_replayed_to_the_same_bits(device, monkeypatch, name, options):
    n, traces = replays.FEWEST_UNKNOWNS, []
    diagonals = [np.full(n - 1, -0.5), np.r_[3, np.full(n - 1, 1.2)], np.full(n - 1, -0.5)]
    a = sparse.diags_array(diagonals, offsets=[-1, 0, 1], format="csc", dtype="f4")
    monkeypatch.setattr(replays.Replays, "jit", lambda step: traces.append(0) or sr.jit(step))
    arguments = [] if name == "svds" else [moderate(n, "f4")]
    plain = getattr(ours, name)(ours.LinearOperator(a.shape, a.dot, a.T.dot, dtype="f4"), *arguments, **options)
    assert not traces
    assert_same(getattr(ours, name)(a, *arguments, **options)[0], np.asarray(plain[0]))
    assert traces


@each("name", *SOLVERS)
def test_solvers_under_jit_vmap_and_export(cpu, name, tmp_path):
    (a, b), options = system_for(name, 3), {"maxiter": 2, "restart": 3} if name == "gmres" else {"maxiter": 4}
    matrix, solve = sparse.csr_array(a), getattr(ours, name)
    jitted = sr.jit(lambda b, rtol: solve(matrix, b, rtol=rtol, **options))
    for rtol in (0.2, 1e-9):
        (x, info), (expected, status) = jitted(b, rtol), getattr(theirs, name)(a, b, rtol=rtol, **options)
        assert info == status
        assert_close(x, expected, ulp=1000)
    assert_close(sr.vmap(lambda b: jitted(b, 1e-9)[0])(sr.stack([b, 2 * b])), np.stack([expected, 2 * expected]), 1000)
    with pytest.raises(TypeError, match="give a modest maxiter"):
        sr.jit(lambda b: solve(matrix, b))(b)
    if name == "cg":
        single = matrix.astype("f4")
        sr.export(lambda b: solve(single, b, maxiter=2), b.astype("f4"), path=tmp_path)


@each("name", *SOLVERS)
def test_the_gradient_is_that_of_the_exact_solution(cpu, full, name):
    a, b = system_for(name, 2, "c16")
    matrix = sparse.csr_array(a)

    def solved(shift, b):
        return getattr(ours, name)(matrix + sparse.diags_array(shift), b, rtol=1e-13)[0]

    check_gradient(solved, np.linspace(0, 1, 4), b, order=1 + full)
    # One step solves this, and the gradient of that step would be wrong.
    gradient = sr.grad(lambda b: getattr(ours, name)(sr.diag(sr.asarray([1.0, 2.0])), b)[0].sum())(sr.eye(2)[0])
    assert_close(gradient, np.array([1, 0.5]))


@pytest.mark.sampled
@by_default_on("cpu")
@each("options", {}, {"damp": 0.7, "calc_var": True}, {"iter_lim": 3, "x0": np.ones(12, "f4")}, {"conlim": 3})
@each("dtype", np.dtype("f4"), np.dtype("f8"), np.dtype("c8"))
def test_lsqr(device, dtype, options):
    a = (moderate((40, 12), dtype) * (moderate((40, 12), "f4", 1) > 0)).astype(dtype)
    b, options = moderate(40, dtype, 2), {"atol": 1e-2, "btol": 1e-2} | options
    found, expected = ours.lsqr(sparse.csr_array(a), b, **options), theirs.lsqr(a, b, **options)
    assert (found[0].dtype, *found[1:3]) == (expected[0].dtype, *expected[1:3])
    for one, other in zip(found[:-1] if dtype.kind == "c" else found, expected):
        np.testing.assert_allclose(one, other, rtol=np.finfo(dtype).eps ** 0.5, atol=np.finfo(dtype).eps ** 0.5)


def test_lsqr_with_nothing_to_do_and_under_transforms(cpu):
    a, b = moderate((5, 2), "f8"), moderate(5, "f8", 1)
    assert ours.lsqr(a, 0 * b)[1:3] == (0, 0)
    assert ours.lsqr(np.eye(5), b)[1:3] == theirs.lsqr(np.eye(5), b)[1:3]
    assert_close(sr.jit(lambda a, b: ours.lsqr(a, b, iter_lim=4)[0])(a, b), theirs.lsqr(a, b)[0], ulp=100)
    check_gradient(lambda a, b: ours.lsqr(a, b)[0], a, b)


def assert_eigenpairs(a, m, values, vectors, expected, tolerance=1e-9):
    vectors = np.asarray(vectors)
    np.testing.assert_allclose(values, np.sort(expected), atol=tolerance)
    np.testing.assert_allclose(a @ vectors, m @ vectors * np.asarray(values), atol=tolerance)
    assert np.linalg.matrix_rank(vectors, tol=1e-3) == len(expected)


@by_default_on("cpu")
@each("name", "eigsh", "svds")
def test_spectra_on_every_device(device, name):
    a = poisson(4, "f4")
    if name == "eigsh":
        found = ours.eigsh(sparse.csr_array(a), 1, ncv=6)
        assert_eigenpairs(a, np.eye(16), *found, theirs.eigsh(a, 1)[0], 1e-4)
    else:
        assert_close(ours.svds(sparse.csr_array(a), 1, ncv=6)[1], theirs.svds(a, 1)[1], ulp=32)


@pytest.mark.sampled
@each("dtype", "f8", "c16")
@each("which", "LM", "SM", "LA", "SA", "BE")
def test_eigsh_finds_each_end(cpu, which, dtype):
    a = poisson(7, dtype) - 2.1 * scipy.sparse.eye_array(49)
    expected = theirs.eigsh(scipy.sparse.diags_array(np.linalg.eigvalsh(a.toarray())), 3, which=which, ncv=30,
        return_eigenvectors=False)  # fmt: skip
    assert_eigenpairs(a, np.eye(49), *ours.eigsh(a, 3, which=which, ncv=30), expected)
    assert_close(ours.eigsh(a, 3, which=which, ncv=30, return_eigenvectors=False), expected, ulp=1e4)


@each("options", {}, {"Minv": True}, *({"sigma": 1.3, "mode": mode} for mode in ("normal", "buckling", "cayley")))
def test_eigsh_of_generalised_and_shifted_problems(cpu, options):
    a, m = poisson(4), scipy.sparse.diags_array(np.tile([1.0, 2.0], 8)).tocsc()
    options = {"Minv": m.power(-1)} if "Minv" in options else options
    assert_eigenpairs(a, m, *ours.eigsh(a, 2, m, **options), theirs.eigsh(a, 2, m, **options)[0])


def laplacian(n, dtype):
    edges = np.triu(np.random.default_rng(0).random((n, n)) < 0.2, 1) * np.random.default_rng(1).random((n, n))
    edges += edges.T
    return (np.diag(edges.sum(0)) - edges).astype(dtype)


@pytest.mark.parametrize(("dtype", "sigma", "tolerance"), [("f8", 0, 1e-11), ("f8", 1e-9, 1e-9), ("f4", 1e-6, 1e-4)])
@each("scale", 1, 1e6)
def test_a_shift_onto_an_eigenvalue_finds_the_others_too(cpu, dtype, sigma, tolerance, scale):
    a = laplacian(60, dtype)
    values, vectors = ours.eigsh(sparse.csr_array(a * scale), 4, sigma=sigma * scale)
    assert_eigenpairs(a, np.eye(60), values / scale, vectors, np.linalg.eigvalsh(a.astype("f8"))[:4], tolerance)


@pytest.mark.full_only
def test_a_shift_onto_an_eigenvalue_keeps_the_matrix_on_the_device(shader_device):
    a = laplacian(40, "f4")
    given = sr.asarray(a)
    with counting() as moved:
        found = ours.eigsh(given, 2, sigma=1e-6, ncv=6)
    assert moved.bytes_downloaded < a.nbytes
    assert_eigenpairs(a, np.eye(40), *found, np.linalg.eigvalsh(a.astype("f8"))[:2], 1e-4)


def test_a_shift_that_has_lost_the_other_values_says_so(cpu):
    a = laplacian(60, "f8")
    with pytest.raises(ValueError, match="sigma is too near an eigenvalue"):
        np.asarray(ours.eigsh(a, 4, np.diag(np.tile([1.0, 2.0], 30)), sigma=0)[0])


@pytest.mark.parametrize("maxiter", [2, 10])
def test_a_basis_of_the_whole_space_is_not_restarted_under_jit(cpu, maxiter):
    x = moderate((40, 8), "f8")
    found = sr.jit(lambda x: (ours.svds(x, 2, maxiter=maxiter)[1], ours.eigsh(x.T @ x, 2, maxiter=maxiter)[0]))(x)
    expected = np.linalg.svdvals(x)[1::-1]
    assert_close(found[0], expected, ulp=100)
    assert_close(found[1], expected**2, ulp=100)


@each("diagonal", [1.0] * 40, [0.0] * 37 + [1, 1, 2], [0.0] * 40, [1e-150] * 39 + [3e-150])
def test_eigsh_goes_on_when_it_runs_out_of_directions(cpu, diagonal):
    values, vectors = ours.eigsh(sparse.diags_array(diagonal), 4, v0=np.eye(40)[0])
    np.testing.assert_allclose(values, np.sort(diagonal)[-4:], atol=1e-14 * (max(diagonal) or 1))
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-13)


def test_svds_stays_orthogonal_where_the_values_dwindle(cpu):
    u, _, vh = np.linalg.svd(moderate((30, 24), "f4"), full_matrices=False)
    values = 10 ** -np.arange(24, dtype="f4")
    _, found, right = ours.svds(u * values @ vh, 3, ncv=12)
    assert_close(found, values[2::-1])
    assert_close(right @ right.T, np.eye(3, dtype="f4"))


def test_eigsh_waits_only_for_restarts_and_says_when_they_are_too_few(cpu, waits):
    with pytest.raises(ours.ArpackNoConvergence, match="raise maxiter") as raised:
        ours.eigsh(poisson(20), 2, maxiter=3)
    assert raised.value.eigenvectors.shape == (400, 0)
    assert len(waits) < 20


@pytest.mark.sampled
@each("shape", (30, 12), (12, 30))
@each("dtype", "f8", "c16")
@each("which", "LM", "SM")
def test_svds(cpu, shape, dtype, which):
    a = moderate(shape, dtype)
    (u, s, vh), (left, values, right) = ours.svds(a, 3, which=which), theirs.svds(a, 3, which=which)
    assert_close(s, np.sort(values), ulp=100)
    assert_close(u * s @ vh, left * values @ right, ulp=1e4)
    assert ours.svds(a, 3, return_singular_vectors="u")[2] is None


def test_spectra_under_jit_and_grad(cpu):
    a = moderate((6, 6), "f8")
    jitted = sr.jit(lambda a: ours.eigsh(a + a.T, 2, maxiter=1)[0])
    assert_close(jitted(a), theirs.eigsh(a + a.T, 2)[0], ulp=100)
    check_gradient(lambda a: (ours.eigsh(a + a.T, 2)[0], ours.svds(a[:5], 2)[1]), a)
    with pytest.raises(NotImplementedError, match="a vector of eigsh has no gradient"):
        sr.grad(lambda a: ours.eigsh(a + a.T, 2)[1][0, 0])(sr.asarray(a))


def test_operators_compose_as_matrices_do(cpu):
    a, x = moderate((4, 4), "c16"), moderate((4, 2), "c16", 1)

    class Subclass(ours.LinearOperator):
        def _matvec(self, v):
            return sr.asarray(a) @ v

        def _rmatvec(self, v):
            return sr.asarray(a).conj().T @ v

    by_functions = ours.LinearOperator((4, 4), lambda v: a @ v, lambda v: a.conj().T @ v)
    for operator in (Subclass(complex, (4, 4)), by_functions, ours.aslinearoperator(sparse.coo_array(a))):
        composed, dense = 2j * operator.T @ operator - operator.H**2 / 3, 2j * a.T @ a - (a @ a).conj().T / 3
        assert composed.dtype == complex
        assert_close(composed @ x, dense @ x)
        assert_close(composed.rmatvec(x[:, 0]), dense.conj().T @ x[:, 0])
        assert_close(x.T @ composed, x.T @ dense)
        assert_close(composed.matmat(x), dense @ x)
        for found in (composed.rmatmat(x), composed.adjoint() @ x):
            assert_close(found, dense.conj().T @ x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: ours.cg(a, np.ones(3)), ValueError, r"\(4, 4\) and \(3,\) are incompatible"),
        (lambda a: ours.cg(a, np.ones(4), atol=-1), ValueError, "atol"),
        (lambda a: ours.gmres(a, np.ones(4), M=np.eye(3)), ValueError, "preconditioner"),
        (lambda a: ours.cg(theirs.aslinearoperator(a), np.ones(4)), NotImplementedError, "on the host"),
        (lambda a: ours.lsqr(ours.LinearOperator((4, 4), lambda v: v), np.ones(4)), NotImplementedError, "rmatvec"),
        (lambda a: ours.eigsh(a, 2, which="LR"), ValueError, "which"),
        (lambda a: ours.eigsh(a, 2, v0=np.zeros(4)), ValueError, "v0 is zero"),
        (lambda a: ours.eigsh(sparse.eye_array(5000), sigma=0), NotImplementedError, "needs OPinv"),
        (lambda a: ours.svds(a, 4), ValueError, "`k` must be"),
        (lambda a: ours.svds(a, 2, solver="propack"), NotImplementedError, "lacks solver='propack'"),
        (lambda a: ours.spsolve, AttributeError, r"lacks scipy\.sparse\.linalg\.spsolve"),
    ],
)
def test_bad_arguments_are_named(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call(np.eye(4))


def test_numpys_functions_name_a_sparse_array_as_the_cause(cpu):
    with pytest.raises(TypeError, match="sum: takes no sparse array"):
        sr.sum(sparse.eye_array(3), axis=0)
