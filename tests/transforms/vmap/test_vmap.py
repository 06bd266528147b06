"""How `vmap` behaves. test_every_function.py holds each function against a loop."""

from itertools import permutations, product

import numpy as np
import pytest
import scipy.special

import shaderray as sr

from differences import check_gradient
from differentiables import inputs_of
from support import assert_same, counting, edge_values

pytestmark = pytest.mark.usefixtures("on_cpu")

A, B = inputs_of([(3, 3, 3), (3, 3, 3)], "f", None)


def close(found, expected):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-10, atol=1e-12)


def looped(function, arrays, axes, out_axis=0):
    examples = [[x if axis is None else np.take(x, n, axis) for x, axis in zip(arrays, axes)] for n in range(3)]
    return np.stack([function(np, *example) for example in examples], out_axis)


def written(xp, a, b):
    y = a.copy()
    y[1:, ::2] = b[:2, :2]
    y[xp.argsort(b[0])[:2], 1] = b[2, :2]
    y[xp.argmax(a, 0), [0, 0, 2]] += 1
    return y


FUNCTIONS = {
    "elementwise": lambda xp, a, b: a.T * b[0] + 1,
    "matmul": lambda xp, a, b: a[:2] @ b,
    "matvec": lambda xp, a, b: a @ b[0],
    "stacks": lambda xp, a, b: a[:, None] @ b[:, :, None],
    "join": lambda xp, a, b: xp.concatenate([a, b[:1]]),
    "gather": lambda xp, a, b: a[xp.argsort(b[0]), xp.argmax(b, 1)],
    "write": written,
    "search": lambda xp, a, b: xp.searchsorted(xp.sort(a.ravel()), b),
    "solve": lambda xp, a, b: xp.linalg.solve(a, b),
    "softmax": lambda xp, a, b: (scipy if xp is np else xp).special.softmax(a * b, 0),
}


@pytest.mark.parametrize("axes", [(0, 0), (None, 0), (1, None), (2, -2)], ids=str)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_any_axes_match_a_loop_and_have_gradients(name, axes):
    mapped = sr.vmap(lambda a, b: FUNCTIONS[name](sr, a, b), axes, -1)
    inputs = [x[0] if axis is None else x for x, axis in zip((A, B), axes)]
    close(mapped(*map(sr.asarray, inputs)), looped(FUNCTIONS[name], inputs, axes, -1))
    if name != "search":
        check_gradient(mapped, *inputs, order=2, tolerance=1e-5)


@pytest.mark.sampled
@pytest.mark.parametrize("side", ["left", "right"])
def test_each_example_searches_its_own_vector(device, side):
    for dtype in ("f4", "c8", "i4") if device.kind == "cpu" else ("f4",):
        values = edge_values(dtype)
        ordered = np.sort([values[:15], values[-15:]])
        found = sr.vmap(lambda row: sr.searchsorted(row, values, side))(ordered)  # noqa: B023
        assert_same(found, np.stack([np.searchsorted(row, values, side) for row in ordered]))


@pytest.mark.parametrize("order", list(permutations(["grad", "vmap", "jit"])), ids="-".join)
def test_the_transforms_compose_in_every_order(order):
    function = lambda x: sr.special.erf(x) * sr.linalg.det(x * sr.eye(2))  # noqa: E731
    transforms = {"grad": lambda f: sr.grad(lambda x: f(x).sum()), "vmap": sr.vmap, "jit": sr.jit}
    for name in order:
        function = transforms[name](function)
    for x in A[0]:
        close(function(sr.asarray(x)), 2 * x * scipy.special.erf(x) + x * x * 2 / np.pi**0.5 * np.exp(-x * x))


def test_a_hessian_is_a_vmap_of_a_pullback():
    def hessian(x):
        return sr.vmap(sr.vjp(sr.grad(lambda x: x @ A[0] @ x + sr.sum(x**3)), x)[1])(sr.eye(3))[0]

    expected = [A[0] + A[0].T + np.diag(6 * x) for x in B[0]]
    close(hessian(B[0, 0]), expected[0])
    close(sr.jit(sr.vmap(hessian))(sr.asarray(B[0])), expected)


def test_nested_maps_see_what_they_close_over():
    table = sr.vmap(lambda a: sr.vmap(lambda b: sr.special.softmax(a * b) @ a)(B[0]))
    close(table(A[0]), [[scipy.special.softmax(a * b) @ a for b in B[0]] for a in A[0]])
    check_gradient(table, A[0], order=2)


def test_axes_are_given_for_containers_or_for_their_leaves():
    def function(p, mode, *, shift):
        return {"sum": p["x"] + p["y"][0] + shift, "same": (p["y"][1], len(mode))}

    mapped = sr.vmap(function, [{"y": (1, None), "x": 0}, None], {"sum": 1, "same": (None, 0)})
    found = mapped({"x": A[0], "y": (B[0], B[1])}, "text", shift=A[1, 0])
    close(found["sum"], (A[0] + B[0].T + A[1, 0][:, None]).T)
    close(found["same"][0], B[1])
    assert found["same"][1].tolist() == [4, 4, 4]


@pytest.mark.parametrize(("size", "length"), list(product([0, 1, 2], [0, 1])))
def test_batches_and_examples_may_be_tiny(size, length):
    x = np.ones((size, length))
    sums, copies = sr.vmap(lambda row: (row.sum(), row[::-1] * 2))(x)
    assert_same(sums, x.sum(1))
    assert_same(copies, x * 2)
    assert_same(sr.vmap(lambda: 1.0, axis_size=size)(), np.ones(size))


def test_writes_to_arguments_stay_within_the_function():
    def function(row, shared):
        shared += row
        row[0] = 0
        return shared + row

    rows, shared = sr.asarray(A[0]), sr.asarray(B[0, 0])
    close(sr.vmap(function, (0, None))(rows, shared), B[0, 0] + A[0] * [1, 2, 2])
    close([*rows, shared], [*A[0], B[0, 0]])


@pytest.mark.parametrize("compiled", [lambda f: f, sr.jit, lambda f: lambda x: sr.vmap(f)(x[None])[0]])
def test_a_failed_check_of_one_example_raises_when_the_result_is_read(compiled):
    def write(at):
        y = sr.zeros(3)
        y[at] = 1
        return y

    for function in (write, lambda at: sr.arange(3.0)[at] + 1):
        mapped = compiled(sr.vmap(function))
        assert mapped(sr.asarray([[0], [0]]))[:, 0].tolist() == [1, 1]
        result = mapped(sr.asarray([[0], [5]]))
        with pytest.raises(IndexError, match="index 5 is out of bounds"):
            result.tolist()
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        compiled(sr.vmap(sr.linalg.inv))(sr.asarray([np.eye(2), np.ones((2, 2))])).tolist()


def test_examples_that_share_a_matrix_make_one_product(device):
    x, w = (sr.asarray(part) for part in inputs_of([(5, 4), (4, 4)], "f", None, np.float32))
    for function in (lambda row: row @ w, lambda row: w @ row):
        with counting() as moved:
            sr.compute(sr.vmap(function)(x))
        assert moved.launches == 1


def test_an_array_that_leaks_has_no_values():
    leaked = []
    sr.vmap(lambda x: leaked.append(x + 1))(A)
    with pytest.raises(RuntimeError, match="vmap: this array was made while a function was traced"):
        leaked[0].tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sr.vmap(None), TypeError, "takes a function"),
        (lambda: sr.vmap(sr.add)(A, B[:2]), ValueError, r"3 for args\[0\] of shape \(3, 3, 3\), 2 for args\[1\]"),
        (lambda: sr.vmap(sr.sin, axis_size=2)(A), ValueError, "2 for axis_size"),
        (lambda: sr.vmap(sr.sin, axis_size=-1), ValueError, "negative"),
        (lambda: sr.vmap(sr.sin, None)(A), ValueError, "no argument is mapped"),
        (lambda: sr.vmap(sr.sin, 3)(A), np.exceptions.AxisError, r"args\[0\] of shape \(3, 3, 3\): axis 3"),
        (lambda: sr.vmap(sr.sin)(1.0), np.exceptions.AxisError, r"of shape \(\)"),
        (lambda: sr.vmap(sr.sin, "0")(A), TypeError, "an integer or None"),
        (lambda: sr.vmap(sr.sin, (0, 0))(A), ValueError, r"in_axes: expected the structure \(\*,\), not \(\*, \*\)"),
        (lambda: sr.vmap(sr.sin, 0, 3)(A), np.exceptions.AxisError, "result: axis 3"),
        (lambda: sr.vmap(sr.sin, 0, None)(A), ValueError, "out_axes is None for result"),
        (lambda: sr.vmap(sr.sin, axis_name="i"), NotImplementedError, "axis_name"),
        (lambda: sr.vmap(lambda x: x if x > 0 else -x)(A[0, 0]), TypeError, "vmap: bool.*where"),
        (lambda: sr.vmap(lambda x: x[x > 0])(A), TypeError, "vmap: indexing needs the values"),
        (lambda: sr.vmap(sr.linalg.eig)(A), TypeError, "vmap: eig needs the values"),
        (lambda: sr.vmap(lambda x: x + sr.random.rand())(A), TypeError, "same random numbers"),
        (
            lambda: sr.vmap(sr.kernel("(x: f32) -> f32", "x"))(sr.ones(2, device="webgpu")),
            NotImplementedError,
            "vmap: kernel .* has no rule",
        ),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, error, message):
    with pytest.raises(error, match=message):
        call()
