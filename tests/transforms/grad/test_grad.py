"""How `grad`, `value_and_grad`, `vjp` and `stop_gradient` behave. The rules are tested beside this file."""

import io
import math
import pickle
import threading
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special

import shaderray as sr
from shaderray._numpy.custom_gradients import has_gradient

from differences import check_gradient
from differentiables import READING, inputs_of
from support import counting

pytestmark = pytest.mark.usefixtures("on_cpu")

X = np.array([0.5, -1.5, 2.0])
Layer = namedtuple("Layer", "w b")


def close(found, expected):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-12, atol=1e-13)


def test_gradients_are_nested_as_the_arguments_are():
    def loss(layers, x, *, scale):
        return scale * (layers["first"].w * x + layers["first"].b).sum()

    layers, to_x = sr.grad(loss, (0, -1))({"first": Layer(sr.asarray(X), 2.0), "idle": [X, None]}, 3 * X, scale=2)
    assert list(layers) == ["first", "idle"] and type(layers["first"]) is Layer and layers["idle"][1] is None
    for found, expected in ((layers["first"].w, 6 * X), (layers["first"].b, 6), (layers["idle"][0], 0), (to_x, 2 * X)):
        close(found, expected)


def test_what_is_returned_beside_the_value_is_not_differentiated():
    def function(x):
        return (x**3).sum(), {"twice": 2 * x, "note": "text"}

    (value, aux), gradient = sr.value_and_grad(function, has_aux=True)(X)
    close([value, *aux["twice"], *gradient], [(X**3).sum(), *2 * X, *3 * X**2])
    assert sr.grad(function, has_aux=True)(X)[1]["note"] == sr.vjp(function, X, has_aux=True)[2]["note"] == "text"


def test_a_pullback_serves_again_after_its_arrays_are_overwritten():
    x = sr.asarray(X)
    result, pull = sr.vjp(lambda x: {"a": sr.exp(x), "n": x.argmax()}, x)
    for array in (x, result["a"]):
        sr.compute(array)
        array[0] = 9
        sr.compute(array)
    for seed in (sr.ones(3), sr.asarray(X)):
        (gradient,) = pull({"n": 0, "a": seed})
        close(gradient, np.exp(X) * np.asarray(seed))


def test_each_argument_is_its_own_variable():
    x = sr.asarray(X)
    close(sr.grad(lambda a, b: (a * b * b * x).sum(), (0, 1))(x, x), [X**3, 2 * X**3])
    close(sr.grad(lambda a: (a * a).sum())(sr.broadcast_to(x[::-1], (2, 3))), [2 * X[::-1]] * 2)
    assert float(sr.grad(lambda a: a * sr.grad(lambda b: a + b)(a))(2.0)) == 1


def test_gradients_are_new_arrays_that_lie_in_memory_as_the_arguments_do():
    x = sr.ones((2, 3), "f4").T
    first, second = sr.grad(lambda a, b: (a + b).astype(float).sum(), (0, 1))(x, x)
    first[0] = 5
    assert (first.dtype, first.strides, second.tolist()) == (x.dtype, x.strides, [[1, 1]] * 3)


def test_a_write_to_an_argument_is_followed_and_stays_within_the_function():
    def function(x):
        view = x[1:]
        x *= x
        view[0] = x[2] * x[0]
        return x.sum()

    x = sr.asarray(X)
    check_gradient(lambda x: function(x.copy()), X, order=2)
    sr.grad(function)(x)
    close(x, X)


def test_writes_to_the_parts_of_complex_numbers_are_followed():
    def function(z, x):
        z, odd = z * z, x * x
        z.imag[1:] = x[:2]
        z[0] *= z.real[2]
        odd[:2].view(complex)[:] *= z[1]
        return z, odd, z.view(float)[1:4]

    check_gradient(function, inputs_of([(3,)], "c", None)[0], X, order=2)


def test_the_last_of_repeated_writes_gets_the_gradient():
    def function(values):
        y = sr.zeros(3)
        y[[1, 1, 2]] = values
        y[[0, 0]] = values[0] * 10
        return (y * sr.asarray([1, 2, 3])).sum()

    close(sr.grad(function)(X), [10, 2, 3])


def test_sums_at_many_repeated_indices():
    at = np.random.default_rng(0).integers(0, 40, 600)

    def function(x, values):
        y = x * x
        sr.add.at(y, at, values)
        return y, sr.take_along_axis(values.T, at[None] * 7, 1), sr.maximum.accumulate(values)

    check_gradient(function, *inputs_of([(40, 50), (600, 50)], "f", None), order=2, tolerance=1e-3)


def test_values_may_be_read_and_steer_the_function(capsys):
    def function(x):
        y = x * x
        while y.sum() < 100:
            print(y, float(sr.stop_gradient(y[0])), f"{y[1]:.1f}", int(y[2]))
            y[0] = y[0] * y[2]
            sr.compute(y)
        return (y[y > 3] * np.float64(1)).sum()

    close(sr.grad(function)(X), [2 * 0.5 * 2**10, 0, 4 + 0.25 * 10 * 2**9])
    assert "2.25" in capsys.readouterr().out


@pytest.mark.parametrize("name", READING)
def test_showing_or_saving_a_value_does_no_harm(name, tmp_path):
    def function(x):
        loss = (x * x).sum()
        if name.startswith("save"):
            getattr(sr, name)(io.BytesIO(), x)
        elif name.startswith("Array."):
            getattr(x[0], name[6:])(*[tmp_path / "x"] * name.endswith("file"))
        else:
            getattr(sr, name)(x[0] if name.startswith("format") else x)
        return loss

    close(sr.grad(function)(X), 2 * X)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: (x * np.sin(np.asarray(x))).sum(), "conversion to NumPy took a differentiated array to the host"),
        (lambda x: scipy.special.j0(np.array(x)).sum(), "conversion to NumPy took"),
        (lambda x: (x * x.tolist()).sum(), "tolist took"),
        (lambda x: pickle.loads(pickle.dumps(x)).sum(), "takes values to the host"),
        (lambda x: float(x.sum()), r"float\(\) took"),
        (lambda x: x.to_device("webgl").sum(), "to_device takes values to the host"),
        (lambda x: (x.view("i8") + 1).view("f8").sum(), "a view of float64 as int64 has no gradient"),
        (lambda x: x.view("f4").sum(), "a view of float64 as float32"),
        (lambda x: sr.linalg.qr(x[:, None], "complete").Q.sum(), "qr: mode='complete' has no gradient"),
        (lambda x: sr.linalg.qr(x[:, None], "raw")[0].sum(), "qr: mode='raw' has no gradient"),
        (lambda x: sr.linalg.svd(x[:, None]).U.sum(), "svd: full_matrices=True has no gradient"),
    ],
)
def test_what_has_no_gradient_raises_unless_it_is_stopped(function, message):
    with pytest.raises((TypeError, NotImplementedError), match=message):
        sr.grad(function)(X)
    close(sr.grad(lambda x: x.sum() + 0 * float(function(sr.stop_gradient(x))))(X), 1)


def test_numpy_may_look_at_a_value_if_nothing_comes_back():
    seen = []
    close(sr.grad(lambda x: ((x * x).sum(), seen.append(np.asarray(x)))[0])(X), 2 * X)
    close(seen[0], X)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[0] * math.sin(x[1]),
        lambda x: (x / x.max().item()).sum(),
        lambda x: x[0] * x.tolist()[1],
        lambda x: x[0] * float(np.asarray(x).sum()),
        lambda x: x[0] * complex(x[1]).real,
        lambda x: sr.asarray([math.cos(x[0]), math.sin(x[0])]).sum(),
    ],
)
def test_a_result_that_may_rest_on_a_python_number_warns_of_the_line(function):
    with pytest.warns(RuntimeWarning, match="as a constant. If no gradient") as caught:
        sr.grad(function)(X)
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, function.__code__.co_firstlineno)]
    close(sr.grad(lambda x: x.sum() + function(sr.stop_gradient(x)))(X), 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda box: sr.grad(lambda x: sr.stop_gradient(box(w=x)).w.sum())(X),
        lambda box: sr.grad(lambda held: held.w.sum())(box(w=X)),
        lambda box: sr.vjp(lambda held: held.w, box(w=X)),
        lambda box: sr.vjp(lambda x: box(w=x), X),
        lambda box: sr.vmap(lambda held: held.w)(box(w=X)),
        lambda box: sr.vmap(lambda x: box(w=x))(X),
    ],
)
def test_an_object_that_is_not_taken_apart_is_refused(call):
    with pytest.raises(TypeError, match="lists and dicts, not on a SimpleNamespace"):
        call(SimpleNamespace)


def test_complex_gradients_follow_jax():
    z = 3 + 4j
    close(sr.grad(lambda z: z.real**2 + z.imag**2)(z), 6 - 8j)
    close(sr.grad(sr.sin, holomorphic=True)(z), np.cos(z))


def test_stop_gradient_holds_to_every_order_and_in_containers():
    def function(x):
        (held,) = sr.stop_gradient({"x": [x], "n": 3})["x"]
        return held * x * x

    close([sr.grad(function)(2.0), sr.grad(sr.grad(function))(2.0)], [8, 4])
    close(sr.grad(lambda x: sr.vmap(function)(x).sum())(X), 2 * X * X)


def test_a_branch_that_where_passes_over_gives_no_nan():
    def function(x):
        return sr.where(x > 0, x * sr.log(sr.sqrt(x)), 0).sum()

    x = np.array([-1.0, 0, 1])
    close(sr.grad(function)(x), [0, 0, 0.5])
    close(sr.grad(lambda x: sr.grad(function)(x).sum())(x), [0, 0, 0.5])


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (sr.max, [1, 3, 3], [0, 0.5, 0.5]),
        (lambda x: sr.maximum(x, 0), [-1, 0, 1], [0, 0.5, 1]),
        (sr.abs, [-1, 0, 1], [-1, 0, 1]),
        (sr.prod, [2, 0, 3], [0, 6, 0]),
        (sr.cumprod, [2, 0, 3], [1, 8, 0]),
        (lambda x: x ** sr.asarray([0, 1, 2.5]), [0, 0, 0], [0, 1, 0]),
        (lambda x: 0.0**x, [1, 2.5], [0, 0]),
        (lambda x: sr.hypot(x, x), [0], [0]),
        (lambda x: sr.logaddexp(x, 0), [0, np.inf, -np.inf, 1000], [0.5, 1, 0, 1]),
        (sr.special.expit, [0, -1000, 1000], [0.25, 0, 0]),
        (sr.special.erf, [0], [2 / np.pi**0.5]),
        (sr.special.gammaln, [1, 2, 0.5, -2.5, 1e9], scipy.special.digamma([1, 2, 0.5, -2.5, 1e9])),
        (lambda x: sr.special.xlogy(0, x), [0, 2], [0, 0]),
        (sr.special.logsumexp, [1000, 1000, -np.inf], [0.5, 0.5, 0]),
        (lambda b: sr.special.logsumexp(np.log([2, 3]), b=b), [0, 1], [2 / 3, 1]),
        (sr.grad(lambda x: sr.sinc(x).sum()), [0], [-(np.pi**2) / 3]),
        (lambda x: sr.interp(x, [0, 1], [0, 2]), [-1, 0.5, 2], [0, 2, 0]),
        (lambda x: x.astype(int) * 1.0, [1.5], [0]),
        (sr.linalg.det, [[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
        (sr.linalg.det, [[0, 0], [0, 0]], [[0, 0], [0, 0]]),
        (sr.linalg.eigvalsh, np.eye(2), np.eye(2)),
        (sr.linalg.svdvals, np.eye(2), np.eye(2)),
        (sr.linalg.pinv, np.eye(2), -np.ones((2, 2))),
        (lambda a: sr.linalg.cholesky(a)[1, 0], np.eye(2), [[0, 0], [1, 0]]),
        (lambda x: sr.concatenate([x, x[:0]]) @ sr.ones((0, 2)), np.zeros((3, 0)), np.zeros((3, 0))),
    ],
)
def test_gradients_at_ties_zeros_and_other_special_points(function, x, expected):
    close(sr.grad(lambda x: function(x).sum())(np.array(x, float)), expected)


@pytest.mark.parametrize("outer", [sr.grad, lambda f: sr.jit(sr.grad(f)), lambda f: sr.grad(sr.jit(f))])
@pytest.mark.parametrize("inner", [sr.grad, lambda f: sr.jit(sr.grad(f)), lambda f: sr.grad(sr.jit(f))])
def test_gradients_compose_with_jit_to_third_order(outer, inner):
    third = sr.grad(outer(inner(lambda x: sr.special.expit(x) + x**5)))
    second = outer(inner(lambda x: sr.sin(x) * x))
    for x in (0.5, 2.0):
        s = scipy.special.expit(x)
        close(second(x), 2 * np.cos(x) - x * np.sin(x))
        close(third(x), s * (1 - s) * (1 - 6 * s * (1 - s)) + 60 * x**2)


@pytest.mark.parametrize("compiled", [lambda f: f, sr.jit])
def test_a_failed_check_reaches_the_gradient(compiled):
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        compiled(sr.grad(lambda x, at: x[at].sum()))(sr.asarray(X), sr.asarray([7])).tolist()
    with pytest.raises(np.linalg.LinAlgError, match="solve: Singular"):
        compiled(sr.grad(lambda a: sr.linalg.solve(a, sr.ones(2)).sum()))(sr.ones((2, 2))).tolist()
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        compiled(sr.grad(lambda a: sr.linalg.cholesky(a).sum()))(-sr.eye(2)).tolist()


def test_a_rule_of_ones_own_does_not_hide_what_its_function_closes_over():
    def function(x, y):
        return has_gradient(lambda cotangent, result, x: cotangent * 10)(lambda x: x * y)(x)

    close(sr.grad(function, (0, 1))(2.0, 3.0), [10, 2])


def test_integer_arguments_get_zeros_if_they_are_allowed():
    to_n, to_x = sr.grad(lambda pair: (pair[0] * pair[1]).sum(), allow_int=True)((np.arange(3), X))
    assert (to_n.tolist(), to_n.dtype, to_x.tolist()) == ([0, 0, 0], np.int64, [0, 1, 2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sr.grad(3), TypeError, "grad: takes a function"),
        (lambda: sr.grad(sr.sin)(X), TypeError, r"one number, not an array of float64 and shape \(3,\)"),
        (lambda: sr.grad(lambda x: (x, x))(1.0), TypeError, "not a tuple of length 2; see has_aux"),
        (lambda: sr.grad(lambda x: None)(1.0), TypeError, "one number, not a NoneType"),
        (lambda: sr.grad(sr.sin, has_aux=True)(1.0), TypeError, "must return a pair"),
        (lambda: sr.grad(lambda p: p["n"])({"n": 1}), TypeError, r"argument 0\['n'\] is int64"),
        (lambda: sr.grad(lambda p: 1.0)({"name": "text"}), TypeError, "'text' is not a number"),
        (lambda: sr.grad(sr.argmax)(X), TypeError, "result is int64"),
        (lambda: sr.grad(sr.sin)(1j), TypeError, "unless holomorphic=True"),
        (lambda: sr.grad(sr.sin, holomorphic=True)(1.0), TypeError, "needs complex"),
        (lambda: sr.grad(sr.abs, holomorphic=True)(1j), TypeError, "must be complex"),
        (lambda: sr.grad(sr.sin, 1)(1.0), TypeError, "argnums=1, but the call has 1 positional"),
        (lambda: sr.grad(sr.add, (0, -2))(1.0, 1.0), ValueError, "twice"),
        (lambda: sr.grad(sr.sin, "x"), TypeError, "argnums must be"),
        (lambda: sr.grad(sr.sin, reduce_axes=("i",)), NotImplementedError, "reduce_axes"),
        (lambda: sr.vjp(sr.sin, X)[1](X[:2]), ValueError, r"shape \(2,\).* shape \(3,\)"),
        (lambda: sr.vjp(sr.sin, X)[1](X.astype("f4")), ValueError, "float32.*float64"),
        (lambda: sr.vjp(sr.modf, X)[1](X), ValueError, r"expected the structure \(\*, \*\), not \*"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, error, message):
    with pytest.raises(error, match=message):
        call()
    close(sr.grad(sr.sin)(0.0), 1)


def test_another_thread_is_not_traced():
    found = []

    def function(x):
        thread = threading.Thread(target=lambda: found.append(sr.grad(lambda y: y * x)(sr.zeros_like(x))))
        thread.start()
        thread.join()
        return x * x

    close([sr.grad(function)(3.0), *found], [6, 3])


def test_only_the_cotangents_that_are_needed_are_computed(device):
    x, w = (sr.asarray(part) for part in inputs_of([(3, 4), (4, 2)], "f", None, np.float32))
    assert len(sr.explain(sr.grad(lambda w: (x @ w).sum())(w)).kernels) == 1


def test_a_chain_of_views_and_elementwise_steps_is_one_kernel(device):
    x = sr.asarray(np.ones((4, 6), "f4"))
    gradient = sr.grad(lambda x: (x.T[1:] * x.T[:-1]).sum() + sr.special.expit(x[::2]).sum())(x)
    assert len(sr.explain(gradient).kernels) == 1


def test_a_long_loop_is_cut_into_plans_that_repeat():
    def function(x, steps):
        for _ in range(steps):
            x = x + 1e-3 * x.sum() * x
        return x.sum()

    plans = []
    for steps in (200, 500):
        with counting() as moved:
            gradient = sr.grad(function)(sr.asarray([0.25]), steps)
        plans.append(moved.plans)
    x, expected = 0.25, 1
    for _ in range(500):
        x, expected = x + 1e-3 * x * x, expected * (1 + 2e-3 * x)
    close(gradient, [expected])
    assert 0 < plans[0] < 20 and plans[1] < 20


@pytest.mark.parametrize("compiled", [lambda f: f, sr.jit])
def test_the_backward_pass_keeps_one_array_a_layer(compiled):
    def loss(layers, x):
        for w in layers:
            x = sr.maximum(x @ w, 0)
        return x.sum()

    x, layers = sr.asarray(np.ones((4096, 8), "f4")), [sr.asarray(np.eye(8, dtype="f4")) for _ in range(60)]
    with counting() as moved:
        gradients = compiled(sr.grad(loss))(layers, x)
        sr.compute(*gradients)
    close(gradients[0], np.full((8, 8), 4096))
    assert moved.peak_bytes <= 70 * x.nbytes and moved.bytes_in_use < x.nbytes


def test_a_loop_over_rows_keeps_no_copy_for_each():
    def function(x):
        y = sr.zeros_like(x)
        for row in range(1, len(x)):
            y[row] = 0.5 * y[row - 1] + x[row]
        return y.sum()

    x = sr.asarray(np.ones((200, 512)))
    with counting() as moved:
        gradient = np.asarray(sr.grad(function)(x))
    close(gradient[:, 0], [0, *(2 - 0.5 ** np.arange(199))[::-1]])
    assert moved.peak_bytes <= 6 * x.nbytes
