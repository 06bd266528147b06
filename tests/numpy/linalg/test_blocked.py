"""The factorisations on each of their paths: a matrix to a thread, one panel, many panels, and tall blocks."""

from dataclasses import replace

import numpy as np
import pytest
from matrices import adjoint, each_float, on_compute_shaders, positive, tame
from numpy.linalg import LinAlgError

import shaderray as sr
from shaderray._compiler.schedules.linalg import lu
from shaderray._compiler.templates import Templates
from shaderray._runtime.cache import Cache

from planning import planning, stored
from support import agree, assert_close, assert_same, counting, moderate

ULP = 64  # of the largest element, for matrices whose condition number is about 3

CALLS = {
    "solve": lambda la, a, spd: la.solve(a, spd[..., :3]),
    "inv": lambda la, a, spd: la.inv(a),
    "slogdet": lambda la, a, spd: la.slogdet(4 * a),
    "cholesky": lambda la, a, spd: la.cholesky(spd),
    "qr": lambda la, a, spd: la.qr(a),
}


def check(name, shape, dtype):
    operands = tame(shape, dtype), positive(shape, dtype)
    agree(lambda xp, *given: CALLS[name](xp.linalg, *given), *operands, check=assert_close, ulp=max(ULP, shape[-1]))


@pytest.mark.full_only
@each_float
@pytest.mark.parametrize("shape", [(300, 1, 1), (2, 3, 2, 2), (5, 6, 6), (3, 9, 9), (2, 32, 32), (2, 33, 33), (97, 97)])
@pytest.mark.parametrize("name", CALLS)
def test_every_path(device, name, shape, dtype):
    check(name, shape, dtype)


@pytest.mark.sampled
@pytest.mark.parametrize("device", ["webgpu", "cpu"], indirect=True)
@pytest.mark.parametrize("name", ["solve", "cholesky", "qr"])
def test_complex_matrices_of_several_panels(device, name):
    check(name, (2, 35, 35), np.complex64)


@pytest.mark.full_only
@on_compute_shaders
@each_float
@pytest.mark.parametrize("name", CALLS)
def test_more_rows_than_threads(device, name, dtype):
    check(name, (330, 330), dtype)


@pytest.mark.full_only
@pytest.mark.parametrize("device", ["webgpu"], indirect=True)
@each_float
@pytest.mark.parametrize("name", ["solve", "qr"])
def test_the_widest_workgroups(device, monkeypatch, name, dtype):
    """Software drivers can run them too, though they are not asked to."""
    backend = device._backend
    monkeypatch.setattr(backend, "target", replace(backend.target, threads=1024))
    monkeypatch.setattr(backend, "_plans", Cache(512))
    monkeypatch.setattr(backend, "_templates", Templates())
    a = tame((1100, 1100 if name == "solve" else 300), dtype)
    agree(lambda xp, a: CALLS[name](xp.linalg, a, a), a, check=assert_close, ulp=len(a))


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("shape", "mode"), [((2, 1100, 5), "reduced"), ((1100, 5), "r"), ((300, 3), "complete"), ((9, 80), "raw")]
)
def test_qr_of_tall_and_wide_matrices_has_lapacks_signs(device, shape, mode):
    agree(lambda xp, a: xp.linalg.qr(a, mode), tame(shape), check=assert_close, ulp=ULP)


@pytest.mark.full_only
@each_float
@pytest.mark.parametrize("rank", [0, 1, 7])
def test_q_of_a_tall_matrix_is_orthogonal_at_any_rank(device, rank, dtype):
    a = moderate((70_000, rank), dtype) @ moderate((rank, 9), dtype, 1)
    q, r = (np.asarray(x).astype("c16") for x in sr.linalg.qr(a))
    assert abs(adjoint(q) @ q - np.eye(9)).max() <= ULP * np.finfo(dtype).eps
    assert abs(q @ r - a).max() <= ULP * np.finfo(dtype).eps * np.linalg.norm(a, axis=0).max()


@on_compute_shaders
def test_solutions_of_any_length_leave_the_flag_alone(device):
    for n in range(9, 13):
        a, b = tame((n, n)), moderate(n, np.float32)
        agree(lambda xp, a, b: xp.linalg.solve(a, b), a, b, check=assert_close, ulp=ULP)


@pytest.mark.sampled
def test_faults_are_found_past_the_first_panel(device):
    a = positive((70, 70))
    with pytest.raises(LinAlgError, match="Singular"):
        sr.linalg.inv(a[[*range(69), 3]])
    a[50, 50] = 0
    with pytest.raises(LinAlgError, match="not positive definite"):
        sr.linalg.cholesky(a)
    a[50, 50] = np.nan
    assert np.isnan(np.asarray(sr.linalg.cholesky(a))[-1, -1])


@pytest.mark.sampled
@pytest.mark.parametrize(("n", "dtype"), [(4, "f4"), (6, "f4"), (2, "c8")])
def test_a_long_stack_and_one_singular_matrix_in_it(device, n, dtype):
    a = tame((4100, n, n), dtype)
    agree(lambda xp, a: (xp.linalg.inv(a), xp.linalg.solve(a[1:], a[:-1, :, :2])), a, check=assert_close, ulp=ULP)
    a[4000, 1] = 0
    for invert in (sr.linalg.inv, sr.vmap(sr.linalg.inv)):
        with pytest.raises(LinAlgError, match="Singular"):
            invert(sr.asarray(a)).tolist()


@pytest.mark.full_only
@on_compute_shaders
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_more_rows_than_registers(device, monkeypatch, dtype):
    monkeypatch.setattr(lu, "_THREAD_BYTES", 16)
    check("solve", (521, 521), dtype)


@pytest.mark.sampled
def test_the_cofactors_of_a_large_singular_matrix(device):
    a = np.diag(np.arange(70) != 40).astype(np.float32)
    assert_close(sr.grad(sr.linalg.det)(sr.asarray(a)), np.eye(70, dtype=np.float32) - a)


@pytest.mark.sampled
def test_jit_and_vmap_give_the_same_bits(device):
    a, b = sr.asarray(tame((70, 70))), sr.asarray(moderate((2, 70, 70), np.float32))
    expected = np.stack([np.asarray(sr.linalg.solve(a, sides)) for sides in b])
    assert_same(sr.jit(sr.vmap(sr.linalg.solve, (None, 0)))(a, b), expected)


@pytest.mark.parametrize(("name", "most"), [("det", 3), ("cholesky", 3), ("qr", 9)])
def test_a_panel_costs_a_few_launches_and_a_small_stack_one(name, most):
    def launched(*shape):
        with planning("webgpu") as launches:
            a = stored(*shape)
            launches.clear()
            result = sr.jit(getattr(sr.linalg, name))(a)
            sr.compute(result.Q if name == "qr" else result)
        return [launch.kernel.name for launch in launches]

    assert len(launched(640, 640)) <= 20 * most + 10
    assert sum("4x4" in kernel for kernel in launched(100_000, 4, 4)) == (2 if name == "qr" else 1)


@pytest.mark.sampled
@on_compute_shaders
def test_a_repeated_call_plans_nothing(device):
    a = sr.asarray(tame((70, 70)))
    sr.compute(sr.linalg.inv(a))
    with counting() as moved:
        sr.compute(sr.linalg.inv(a))
    assert moved.plans == 0
