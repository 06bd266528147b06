"""Handlers, shared containers, equal arguments and threads: a transformed function does as the plain one, or raises."""

import contextlib
import threading
import warnings
from collections import OrderedDict, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import shaderray as sr


def f(*values):
    return sr.asarray(values, "f4")


def counted(function, **options):
    traces = []
    return sr.jit(lambda *args, **keywords: traces.append(None) or function(*args, **keywords), **options), traces


# Handlers


def _strict_log(x, k):
    with np.errstate(all="raise"):
        return x + np.log(k).item()


def _strict_by_warning(x, k):
    with np.errstate(all="warn"), warnings.catch_warnings(action="error", category=RuntimeWarning):
        return x + np.log(k).item()


FAILING = {
    "division": (lambda x, k: x + 1 / k, ZeroDivisionError, 0.0, 2.0),
    "overflow": (lambda x, k: x + 2.0**k, OverflowError, 1e9, 2.0),
    "cast": (lambda x, k: x.astype("u1") + k, OverflowError, 300, 2),
    "errstate": (_strict_log, FloatingPointError, 0.0, 1.0),
    "warning": (_strict_by_warning, RuntimeWarning, 0.0, 1.0),
    "power": (lambda x, k: x.astype("i4") ** k, ValueError, -2, 2),
    "parameter": (lambda x, k: x + 0 * sr.random.default_rng(0).integers(k, dtype="u1"), ValueError, 0, 2),
    "seed": (lambda x, k: x + 0 * sr.random.default_rng(k).random(dtype="f4"), ValueError, -1, 2),
}


@pytest.mark.parametrize("name", FAILING)
def test_a_handler_runs_for_just_the_numbers_that_raise(device, name):
    attempt, error, bad, good = FAILING[name]

    def body(x, k):
        try:
            return attempt(x, k)
        except error:
            return -x

    for order in ([bad, good], [good, bad]):
        jitted, traces = counted(body)
        for k in order * 2:
            assert jitted(f(1, 2), k).tolist() == body(f(1, 2), k).tolist()
        assert len(traces) == 2 or error is RuntimeWarning  # such a call is not replayed


@pytest.mark.parametrize(
    "read",
    [lambda x, k: float(x[0]), lambda x, k: float(k), lambda x, k: 3 if k > 1 else 4, lambda x, k: len(x[x > 1])],
)
def test_a_function_that_catches_a_refused_read_runs_as_it_is(device, read):
    def body(x, k):
        x += 1
        try:
            return x * read(x, k)
        except TypeError:
            return x * 0

    jitted = sr.jit(body)
    with pytest.warns(sr.PerformanceWarning, match="jit: the function runs without replay.*needs the value"):
        jitted(f(0, 0), 0.0)
    for k in (0.0, 2.0):
        assert jitted(f(k, 2), k).tolist() == body(f(k, 2), k).tolist()


def test_the_other_transforms_raise_a_refusal_that_was_caught(device, tmp_path):
    def catching(attempt):
        def body(x):
            with contextlib.suppress(TypeError, ZeroDivisionError):
                x = x * attempt(x)
            return x

        return body

    with pytest.raises(TypeError, match=r"vmap: float\(\) needs"):
        sr.vmap(catching(float))(f(1, 2))
    with pytest.raises(TypeError, match="grad: a view of float32 as int32"):
        sr.grad(catching(lambda x: x.view("i4") + 1))(f(1)[0])
    with pytest.raises(TypeError, match="export: the function catches ZeroDivisionError"):
        sr.export(catching(lambda k: 1 / k), 0.0, path=tmp_path)


@pytest.mark.parametrize(
    "body",
    [
        lambda x, flag: x.sum(keepdims=flag),
        lambda x, flag: sr.sort(x, descending=flag),
        lambda x, flag: sr.nn.gelu(x, approximate=flag),
        lambda x, flag: sr.linspace(0, x[0], 3, endpoint=flag),
    ],
)
def test_our_functions_decide_on_an_option_that_is_traced(device, body):
    jitted, traces = counted(lambda x, k: body(x, k > 0))
    for k in (1, -1, 2, -2):
        assert jitted(f(1, 2), k).tolist() == body(f(1, 2), k > 0).tolist()
    assert len(traces) == 2


@pytest.mark.parametrize(
    "body",
    [
        lambda p: f(1, 2, 4).var(ddof=p),
        lambda p: sr.linalg.norm(f(1, 2), p),
        lambda p: sr.linalg.lstsq(f([1.0]), f(1), p / 2)[0].sum(),
        lambda p: sr.mgrid[0:p].sum(),
    ],
)
def test_an_option_without_a_gradient_is_no_silent_constant(device, body):
    with pytest.raises(TypeError, match="takes values to the host"):
        sr.grad(body)(f(1)[0])


# Containers


@pytest.mark.parametrize("kind", [dict, OrderedDict])
def test_a_container_that_is_given_twice_is_one(device, kind):
    def body(pair, *, also):
        for state in (*pair, also):
            state["w"] = state["w"] + 1

    jitted, (one, other) = sr.jit(body), (kind(w=f(0)) for _ in range(2))
    for _ in range(2):
        jitted([one, one], also=one)
        jitted([one, other], also=other)
    assert (one["w"].item(), other["w"].item()) == (8, 4)


def test_containers_keep_their_identity_through_cycles_and_results(device):
    def body(state):
        state["all"][0]["w"] = state["w"] * 2
        state["all"][1] = state["w"] + 1
        made = [state["w"]]
        made.append(made)
        return state, made, made

    jitted, state = sr.jit(body), {"w": f(1)}
    inner = state["all"] = [state, f(0)]
    for w in (2, 4):
        same, made, again = jitted(state)
        assert same is state is inner[0] and state["all"] is inner and made is again is made[1]
        assert (state["w"].item(), inner[1].item(), made[0].item()) == (w, w + 1, w)


# Equal arguments


@dataclass(frozen=True)
class Frozen:
    value: object
    aside: object = field(default=None, compare=False)


class Lenient:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0

    def __repr__(self):
        return f"Lenient({self.value})"


Named = namedtuple("Named", "value")
EQUAL = [
    lambda: (Frozen(2), Frozen(2.0)),
    lambda: (Frozen(Frozen((0.0,))), Frozen(Frozen((-0.0,)))),
    lambda: (Frozen(1, np.zeros(2)), Frozen(1, np.ones(2))),
    lambda: (frozenset({1}), frozenset({True})),
    lambda: (Named(2), Named(2.0)),
    lambda: ((2,), (Fraction(2),)),
    lambda: (Decimal("2.0"), Decimal("2.00")),
    lambda: (Lenient([1]), Lenient([1.0])),
    lambda: (range(0), range(2, 2)),
    lambda: (datetime(2000, 1, 1, 0, tzinfo=UTC), datetime(2000, 1, 1, 1, tzinfo=timezone(timedelta(hours=1)))),
]


@pytest.mark.parametrize("pair", EQUAL)
def test_equal_statics_and_keys_that_differ_have_their_own_traces(device, pair):
    static, static_traces = counted(lambda x, value: (x + 1, repr(value)), static_argnums=1)
    keyed, keyed_traces = counted(lambda table: repr(list(table)))
    for value in (*pair(), *pair()):
        assert (static(f(1), value)[1], keyed({value: f(1)})) == (repr(value), repr([value]))
    assert (len(static_traces), len(keyed_traces)) == (2, 2)


def test_a_static_may_hold_itself_arrays_and_what_cannot_be_copied(device):
    jitted, traces = counted(lambda value: value.aside[0] * 2, static_argnums=0)
    value = Frozen(1, [f(1), threading.Lock(), memoryview(b"a")])
    value.aside.append(value)
    for w in (2, 3):
        value.aside[0][...] = w
        assert jitted(value).item() == 2 * w
    assert len(traces) == 1


def test_the_types_of_arguments_are_as_documented(device):
    def types(a, k):
        return isinstance(a, np.ndarray), isinstance(a, sr.Array), isinstance(k, int), type(k) is int

    assert sr.jit(types)(np.ones(2), 3) == (False, True, True, False)
    assert sr.jit(types, static_argnums=1)(np.ones(2), 3) == (False, True, True, True)


# Threads


@pytest.fixture
def in_pool():
    """Runs a function in a thread that is there already."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        yield lambda function, *args: pool.submit(function, *args).result()


def in_new_thread(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


_doubled = sr.jit(lambda w: w * 2)


@pytest.mark.parametrize(
    "work", [lambda w: w * 2, lambda w: w.copy(), _doubled, lambda w: sr.array(w.tolist(), w.dtype, device=w.device)]
)
def test_an_array_from_a_helper_thread_is_made_afresh(device, in_pool, work):
    w = f(1, 2)
    jitted = sr.jit(lambda x: x + in_pool(work, w))
    for value in (1, 5, 7):
        w[...] = value
        assert jitted(f(1, 1)).tolist() == (1 + work(w)).tolist()


def test_a_helper_thread_may_fill_an_array(device, in_pool):
    w, scratch = f(1), f(0)
    jitted = sr.jit(lambda x: in_pool(sr.copyto, scratch, w) or x + scratch)
    for value in (1, 5, 7):
        w[...] = value
        assert jitted(f(1)).item() == 1 + value


def test_a_number_from_a_helper_thread_follows_its_array(device):
    w = f(1)
    with ThreadPoolExecutor(1) as pool:
        jitted, traces = counted(lambda x: x + pool.submit(w.item).result())
        for value in (1, 5, 7):
            w[...] = value
            assert [jitted(f(1)).item() for _ in range(2)] == [1 + value] * 2
    assert len(traces) == 3


@pytest.mark.parametrize("transform", [sr.jit, sr.vmap, sr.grad])
@pytest.mark.parametrize("work", [lambda x: x * 2, lambda x: x.copy(), _doubled])
def test_a_helper_thread_cannot_work_on_a_traced_array(device, in_pool, transform, work):
    for run in (in_pool, in_new_thread):
        with pytest.raises(TypeError, match=f"{transform.__name__}: .*another thread"):
            transform(lambda x, run=run: sr.special.expit(x + run(work, x)).sum())(f(1, 2))


def test_a_helper_thread_cannot_miss_a_write(device, in_pool):
    w = f(1)
    with pytest.raises(TypeError, match="jit: another thread computed an array without seeing the function's writes"):
        sr.jit(lambda x: w.fill(3) or x + in_pool(sr.negative, w))(f(1))


def test_what_needs_no_gradient_may_come_from_a_helper_thread(device, in_pool):
    w = f(3)

    def body(x):
        return (x * in_pool(sr.negative, w) * sr.stop_gradient(in_pool(sr.negative, x)) * in_pool(sr.isfinite, x)).sum()

    assert sr.grad(body)(f(2)).item() == 6
    with pytest.warns(RuntimeWarning, match="as a constant"):
        sr.grad(lambda x: x.sum() * in_pool(x.item))(f(2))


def test_unrelated_threads_leave_a_trace_in_use(device, in_pool):
    w, own, found = f(1), f(0), []

    def unrelated():
        own[...] += w
        found.append((w.item(), _doubled(w).item(), w.copy().item()))

    jitted, traces = counted(lambda x: in_pool(unrelated) or x * w)
    for value in (1, 5):
        w[...] = own[...] = value
        assert jitted(f(2)).item() == 2 * value
    assert (found, len(traces)) == ([(1, 2, 1)], 1)
