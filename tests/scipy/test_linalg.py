"""The dense solvers against SciPy's."""

import mpmath
import numpy as np
import pytest
import scipy.linalg as theirs

import shaderray as sr
from shaderray.scipy import linalg as ours

from differences import check_gradient
from support import assert_close, assert_equal, by_default_on, counting, each, each_dtype, moderate

F4, F8, C8, C16 = map(np.dtype, ("f4", "f8", "c8", "c16"))


@pytest.fixture
def cpu():
    with sr.default_device("cpu"):
        yield


def dominant(shape, dtype):
    return (moderate(shape, dtype) / 3 + 2 * shape[-1] ** 0.5 * np.eye(shape[-1])).astype(dtype)


@by_default_on("cpu")
@each("shape", (1, 1), (2, 5, 5), (70, 70), (45, 34), (33, 50))
@each("dtype", F4, F8, C8)
def test_lu_factor_has_lapacks_factors_and_pivots(device, shape, dtype):
    a = moderate(shape, dtype)
    (lu, piv), expected = ours.lu_factor(sr.asarray(a)), theirs.lu_factor(a)
    assert_equal(piv, expected[1])
    assert_close(lu, expected[0], ulp=256)


@by_default_on("webgpu", "webgl")
def test_the_kernels_of_lu_and_of_triangles(device):
    a, b = dominant((37, 37), F4)[::-1], moderate((37, 2), F4)
    (lu, piv), expected = ours.lu_factor(a, check_finite=False), theirs.lu_factor(a)
    assert_equal(piv, expected[1])
    assert_close(lu, expected[0])
    found = ours.solve_triangular(lu, b, check_finite=False)
    assert_close(found, theirs.solve_triangular(expected[0], b))


@by_default_on("cpu")
@each("trans", 0, 1, 2)
@each("shapes", [(37, 37), (37,)], [(2, 6, 6), (6, 3)])
def test_lu_solve(device, shapes, trans):
    a, b = np.random.default_rng(0).permutation(dominant(shapes[0], C8), axis=-2), moderate(shapes[1], F4, 1)
    lu, piv = theirs.lu_factor(a)
    assert_close(ours.lu_solve((lu, piv), b, trans), np.linalg.solve([a, a.mT, a.conj().mT][trans], b), ulp=32)


@by_default_on("cpu")
@each("trans", "N", "T", 2)
@each("lower", False, True)
@each("unit_diagonal", False, True)
@each("dtype", F4, C8)
def test_solve_triangular_reads_one_triangle(device, dtype, trans, lower, unit_diagonal):
    a, b = dominant((40, 40), dtype) / 9, moderate((40, 3), dtype, 1)
    a[(0, -1) if lower else (-1, 0)] = np.nan
    options = {"trans": trans, "lower": lower, "unit_diagonal": unit_diagonal, "check_finite": False}
    assert_close(ours.solve_triangular(a, b, **options), theirs.solve_triangular(a, b, **options), ulp=32)


@by_default_on("cpu")
@each("lower", False, True)
@each("dtype", F4, C8)
def test_cholesky(device, dtype, lower):
    a, b = dominant((9, 9), dtype), moderate(9, dtype)
    np.fill_diagonal(a, 9)
    found, expected = ours.cho_factor(a, lower), theirs.cho_factor(a, lower)
    assert found[1] is lower
    assert_close(found[0], theirs.cholesky(a, lower))
    assert_close(ours.cho_solve(found, b), theirs.cho_solve(expected, b))


def assert_banded(bands, n, dtype, sides=()):
    """The diagonal is zero where it can be, so that rows must be mixed."""
    ab, b = moderate((sum(bands) + 1, n), dtype) / 9, moderate((n, *sides), dtype, 1)
    if min(bands):
        ab[bands[1]], ab[bands[1] - 1, 1::2], ab[bands[1] + 1, ::2] = 0, 3, 3
    else:
        ab[bands[1]] += 3
    assert_close(ours.solve_banded(bands, ab, b), theirs.solve_banded(bands, ab, b), ulp=64)


@by_default_on("cpu")
def test_solve_banded_on_every_device(device):
    assert_banded((1, 1), 40, F4)


@pytest.mark.sampled
@each("bands", (0, 0), (1, 1), (2, 0), (0, 1), (3, 2))
@each("n", 2, 30, 64, 1002)
@each("dtype", F8, C8)
def test_solve_banded_needs_no_dominant_diagonal(cpu, bands, n, dtype):
    assert_banded(bands, n, dtype, (2,))


def test_solve_banded_takes_launches_by_the_logarithm_of_its_size(cpu):
    with counting() as moved:
        assert_banded((1, 1), 1 << 13, F8)
    assert moved.launches < 20 * 13
    assert moved.bytes_downloaded < 8 * (1 << 13) + 100


@by_default_on("cpu")
@each("scale", 0, 0.01, 5)
@each("dtype", F4, F8, C8)
def test_expm(device, dtype, scale):
    a = moderate((2, 4, 4), dtype) * np.array([scale, 0.3], F4)[:, None, None]
    a = a - a.conj().mT
    with mpmath.workdps(40):  # SciPy's error here is a thousand units
        exact = np.array([mpmath.expm(mpmath.matrix(x.tolist())).tolist() for x in a], dtype)
    assert_close(ours.expm(a), exact, ulp=128)


def test_expm_does_not_scale_more_than_it_needs_to(cpu):
    a = np.array([[1, 1e9], [0, -1]])
    np.testing.assert_allclose(ours.expm(a), theirs.expm(a), rtol=1e-13)


@pytest.mark.sampled
@each_dtype()
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_dtypes_are_scipys(cpu, dtype):
    a = np.eye(2, dtype=dtype)
    for call in (
        lambda m: m.lu_factor(a)[0],
        lambda m: m.lu_solve(m.lu_factor(a), a),
        lambda m: m.cho_solve(m.cho_factor(a), a),
        lambda m: m.solve_triangular(a, a),
        lambda m: m.solve_banded((0, 1), np.ones_like(a), a),
        lambda m: m.expm(a),
    ):
        assert_close(call(ours), call(theirs))


def test_empty_arrays(cpu):
    a, b = np.empty((0, 0)), np.empty(0)
    assert ours.lu_solve(ours.lu_factor(a), b).shape == ours.cho_solve(ours.cho_factor(a), b).shape == (0,)
    assert ours.solve_triangular(a, b).shape == ours.solve_banded((1, 1), np.empty((3, 0)), b).shape == (0,)
    assert ours.expm(a).shape == (0, 0)


CALLS = {
    "lu_factor": lambda a, b: ours.lu_factor(a[::-1])[0],
    "lu_factor, tall": lambda a, b: ours.lu_factor(a[::-1, :2])[0],
    "lu_factor, wide": lambda a, b: ours.lu_factor(a[1::-1])[0],
    "lu_solve": lambda a, b: ours.lu_solve(ours.lu_factor(a[::-1]), b, trans=2),
    "cho_solve": lambda a, b: ours.cho_solve(ours.cho_factor(a), b),
    "solve_triangular": lambda a, b: ours.solve_triangular(a, b, lower=True),
    "solve_banded": lambda a, b: ours.solve_banded((1, 2), sr.tile(a, 9) + 9 * sr.eye(4)[2, :, None], sr.tile(b, 9)),
    "expm": lambda a, b: ours.expm(a / 2),
}


@each("name", *CALLS)
def test_transforms(cpu, full, name):
    a, b = dominant((4, 4), C16), moderate(4, C16)
    call, expected = CALLS[name], np.asarray(CALLS[name](sr.asarray(a), sr.asarray(b)))
    assert_close(sr.jit(call)(a, b), expected)
    assert_close(sr.vmap(call)(sr.stack([2 * a, a]), sr.stack([b, b]))[1], expected, ulp=32)
    check_gradient(call, a, b, order=1 + full)


def test_a_zero_pivot_is_warned_of(cpu):
    with pytest.warns(theirs.LinAlgWarning, match="Diagonal number 2 is exactly zero"):
        ours.lu_factor(np.ones((2, 2)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: ours.solve_triangular(0 * a, a), ours.LinAlgError, "singular"),
        (lambda a: ours.solve_triangular(a, a * np.nan), ValueError, "infs or NaNs"),
        (lambda a: sr.jit(ours.solve_triangular)(0 * a, a).tolist(), ours.LinAlgError, "singular"),
        (lambda a: ours.solve_triangular(a, a[:2]), ValueError, "incompatible"),
        (lambda a: ours.cho_factor(-a), ours.LinAlgError, "not positive definite"),
        (lambda a: ours.lu_solve((a, [0, 1, 3]), a).tolist(), ValueError, "piv is not from lu_factor"),
        (lambda a: ours.solve_banded((1, 0), a, a), ValueError, "l \\+ u \\+ 1 rows"),
        (
            lambda a: ours.solve_banded((1, 0), np.ones((2, 99)) * (np.arange(99) != 40), np.ones(99)),
            ours.LinAlgError,
            "singular",
        ),
        (lambda a: ours.expm(a[:2]), ours.LinAlgError, "square"),
        (lambda a: sr.jit(ours.expm)(-1e9 * a).tolist(), ValueError, "16 squarings"),
        (lambda a: ours.logm, AttributeError, r"lacks scipy\.linalg\.logm"),
    ],
)
def test_bad_arguments_are_named(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call(np.eye(3))
