"""A jitted function does what the plain one does on NumPy's arrays, call after call, and is traced once."""

import copy
import gc
import math
import pickle
import threading
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import wraps

import numpy as np
import pytest

import shaderray as sr

from support import assert_close, assert_same, counting, moderate

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)
Pair = namedtuple("Pair", "left right")


def data(shape=8, seed=0):
    return moderate(shape, "f4", seed)


def both(shape=8, seed=0):
    host = data(shape, seed)
    return host, sr.asarray(host)


def counted(function, **options):
    """Return `function` jitted, with the number of its traces in `.traces`."""

    @wraps(function)
    def body(*args, **keywords):
        jitted.traces += 1
        return function(*args, **keywords)

    jitted = sr.jit(body, **options)
    jitted.traces = 0
    return jitted


@sr.jit
def doubled(x):
    return 2 * x


def test_replays_one_plan(device):
    def body(x, y, a):
        return (x * a + y).max(axis=0) - x[0]

    jitted = counted(body)
    for seed in range(3):
        (x, ours_x), (y, ours_y) = both((4, 8), seed), both(8, seed + 9)
        with counting() as work:
            result = jitted(ours_x, ours_y, seed + 0.1)
        assert_same(result, body(x, y, seed + 0.1))
    assert (jitted.traces, work.plans, work.compiles, work.bytes_uploaded, work.bytes_downloaded) == (1, 0, 0, 0, 0)


@on_cpu
def test_traces_again_for_other_shapes_strides_dtypes_and_aliasing(device):
    jitted, (x, ours) = counted(lambda a, b: a - 2 * b), both((4, 4))
    cases = [
        lambda x: (x, x + 1),
        lambda x: (x.T, x + 1),
        lambda x: (x, x),
        lambda x: (x, x.T),
        lambda x: (x[0].copy(), x + 1),
        lambda x: (x.astype("i4"), x + 1),
        lambda x: (x, 2),
        lambda x: (x, 2.0),
        lambda x: (x, np.float64(2)),
        lambda x: (x[:0], x[0].copy()),
    ]
    for case in cases * 2:
        a, b = case(x)
        assert_same(jitted(*case(ours)), a - 2 * b)
    assert jitted.traces == len(cases)


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_views_anywhere_in_any_array_share_a_trace(device, dtype):
    def body(row):
        row[1:] += row[0]
        return row[::-1], row.copy(), row * 2

    jitted = counted(body)
    for rows, start in [(3, 1), (3, 2), (9, 8), (40, 17), (40, 1), (40, 0)]:
        x = moderate((rows, 5), dtype)
        ours = sr.asarray(x)
        found = jitted(ours[start])
        for one, other in zip([*found, ours], [*body(x[start]), x]):
            assert_same(one, other)
        assert found[0].base is ours
    assert jitted.traces == 1


@on_cpu
def test_a_wider_view_of_an_argument_moves_by_whole_elements(device):
    x = np.arange(32, dtype="u1")
    jitted, ours = sr.jit(lambda part: part.view("u4") + 1), sr.asarray(x)
    for start in (4, 8, 20):
        assert_same(jitted(ours[start : start + 8]), x[start : start + 8].view("u4") + 1)
    with pytest.raises(NotImplementedError, match="unaligned"):
        jitted(ours[1:9])


@on_cpu
def test_takes_and_returns_containers(device):
    def body(tree, scale=1, *, shift):
        pair, extra = tree["pair"], tree["rest"]
        return {"sum": [pair.left + pair.right * scale], "same": Pair(None, (shift + 1, "text", extra[1]))}

    jitted, (x, ours) = counted(body), both()
    for shift in (1, 2):
        result = jitted({"pair": Pair(ours, x), "rest": [None, True]}, 3, shift=shift)
        assert_same(result.pop("sum")[0], x + x * 3)
        assert result == {"same": Pair(None, (shift + 1, "text", True))}
        assert type(result["same"]) is Pair
    assert jitted.traces == 1


@on_cpu
def test_new_items_of_lists_and_dicts_reach_the_caller(device):
    def step(state, history):
        state["x"] = state["x"] * 2
        state["t"] += 0.5
        history[0] = state["x"].max()

    x, ours = both()
    jitted, state, history = counted(step), {"x": ours, "t": 0.0}, [ours.max()]
    for _ in range(3):
        assert jitted(state, history) is None
    assert_same(state["x"], x * 8)
    assert (state["t"], history[0].item(), jitted.traces) == (1.5, 8 * x.max(), 1)


# Python numbers

WITH_A_NUMBER = {
    "operators": lambda xp, x, n: (n * x - n / 3) + x * (n**2 % 5) + abs(-n) // 2,
    "host ufuncs": lambda xp, x, n: x * np.exp(-n / 7) + np.float32(2) * n,
    "host functions": lambda xp, x, n: x + np.clip(n, 1, 2) + round(n / 3, 2) + n.real + divmod(n, 2)[1],
    "host array": lambda xp, x, n: x + np.arange(8, dtype="i1") * n + n * np.ones(8, "f2"),
    "comparison": lambda xp, x, n: xp.where(x > n, n, x) + (n > 2) + (x == n),
    "clip": lambda xp, x, n: xp.clip(x, n / 2, n) + np.clip(x, 0, n) + xp.maximum(x, n),
    "creation": lambda xp, x, n: xp.full(8, n) + xp.full_like(x, n) + xp.asarray([n, 1] * 4) + xp.asarray(n),
    "linspace": lambda xp, x, n: xp.linspace(n, 3, 9),
    "pad": lambda xp, x, n: xp.pad(x, 1, constant_values=n),
    "initial": lambda xp, x, n: xp.max(x, initial=n),
    "isclose": lambda xp, x, n: xp.isclose(x, n, atol=n),
    "types": lambda xp, x, n: x.astype(xp.result_type(x, n)) + isinstance(n, float) + xp.isscalar(n) + np.ndim(n),
}


@on_cpu
@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("kind", [int, float, np.float32, np.int16])
@pytest.mark.parametrize("name", WITH_A_NUMBER)
def test_numbers_are_parameters_of_their_own_type(device, name, kind, dtype):
    body, x = WITH_A_NUMBER[name], abs(moderate(8, dtype))
    jitted = counted(lambda x, n: body(sr, x, n))
    for number in map(kind, (1.1, 5.7, 7.3)):
        assert_same(jitted(sr.asarray(x), number), np.asarray(body(sr, sr.asarray(x), number)))
        assert_close(jitted(sr.asarray(x), number), body(np, x, number))
    assert jitted.traces == 1


@pytest.mark.sampled
@pytest.mark.parametrize(("dtype", "number"), [("f2", 0.1), ("f8", 0.1), ("i8", 2**40), ("c8", 0.1j), ("u1", 3)])
def test_a_number_has_the_dtype_of_the_array_beside_it(device, dtype, number):
    def body(x, n):
        x[0] = n
        x += n * 3
        return x

    jitted, x = counted(body), moderate(8, dtype)
    for n in (number, 2 * number):
        assert_same(jitted(sr.asarray(x), n), body(x.copy(), n))
    assert jitted.traces == 1


@on_cpu
def test_numbers_that_our_functions_treat_apart(device):
    x = abs(data())
    power = counted(lambda x, p: x**p)
    for exponent in (2.0, 1.7, 0.5, 2.3, -1.0, 3.0, 2.0):
        assert_same(power(sr.asarray(x), exponent), np.asarray(sr.asarray(x) ** exponent))
    assert power.traces == 5
    small = np.arange(4, dtype="u1")
    less, clipped = sr.jit(lambda x, n: x < n), sr.jit(lambda x, n: sr.clip(x, 1, n))
    for n in (2, 300, -1, 3):
        assert_same(less(sr.asarray(small), n), small < n)
        assert_same(clipped(sr.asarray(small), abs(n)), np.clip(small, 1, abs(n)))
    root = sr.jit(lambda x, n: x * n**0.5)
    for n in (4.0, -4.0, 9.0):
        assert_same(root(sr.asarray(x), n), x * n**0.5)


@on_cpu
def test_errors_of_host_arithmetic_come_at_each_call_before_any_write(device):
    def body(x, n):
        x += 1
        x += 100 // n * n

    jitted, x = sr.jit(body), sr.zeros(2, "i1")
    jitted(x, 50)
    with pytest.raises(ZeroDivisionError):
        jitted(x, 0)
    with pytest.raises(OverflowError):
        jitted(x, -200)
    assert x.tolist() == [101, 101]


# Static arguments and methods


@on_cpu
@pytest.mark.parametrize("options", [{"static_argnums": 1}, {"static_argnums": [-1]}, {"static_argnames": "n"}])
def test_static_arguments(device, options):
    jitted, (x, ours) = counted(lambda x, n: x[: int(n)] * n, **options), both()
    for n in (2, 3, 2, 2.0, 0.0, -0.0):
        assert_same(jitted(ours, n), x[: int(n)] * n)
    assert jitted.traces == 5
    assert_same(jitted(n=3, x=ours), x[:3] * 3)
    for wrong in ([2], ours, ours.max()):
        with pytest.raises(TypeError, match=r"jit: the static argument .* is not hashable"):
            jitted(ours, wrong)


@on_cpu
def test_bad_options_and_arguments(device):
    with pytest.raises(ValueError, match="static_argnums=2, but the function takes 1"):
        sr.jit(lambda x: x, static_argnums=2)
    with pytest.raises(ValueError, match="static_argnames has 'y'"):
        sr.jit(static_argnames="y")(lambda x: x)
    with pytest.raises(TypeError, match="static_argnums takes integers"):
        sr.jit(lambda x: x, static_argnums="x")
    with pytest.raises(TypeError, match="donate_argnums"):
        sr.jit(lambda x: x, donate_argnums=0)
    with pytest.raises(TypeError, match="takes a function, not a int"):
        sr.jit(3)
    with pytest.raises(TypeError, match=r"argument \[0\]\['a'\] is a object.*static_argnums"):
        doubled({"a": object()})
    with pytest.raises(TypeError, match=r"result\[1\] is a set"):
        sr.jit(lambda x: (x, {1}))(sr.ones(2))
    with pytest.raises(ValueError, match="read-only"):
        sr.jit(lambda x: x.fill(0))(np.ones(2))
    with pytest.raises(ValueError, match="different devices"):
        sr.jit(lambda x, y: (x + 1, y + 1))(sr.ones(2), sr.ones(2, device="webgpu"))


@on_cpu
def test_methods_are_traced_for_each_object_and_do_not_keep_it(device):
    @dataclass
    class Counter:
        total: sr.Array

        @sr.jit
        def add(self, x):
            """Add to the total."""
            self.total += x

    first, second = Counter(sr.zeros(2)), Counter(sr.ones(2))
    totals = first.total, second.total
    for counter in (first, second, first):
        counter.add(2.0)
    Counter.add(second, 3.0)
    assert [total.tolist() for total in totals] == [[4, 4], [6, 6]]
    assert (first.add.__name__, first.add.__doc__) == ("add", "Add to the total.")
    alive = weakref.ref(first)
    del first, counter
    assert alive() is None
    assert pickle.loads(pickle.dumps(doubled)) is doubled


class Scaler:
    def __init__(self):
        self.factor, self.fast = sr.ones(2), sr.jit(self.plain)

    def plain(self, x):
        return self.factor * x


@on_cpu
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_the_copy_of_an_object_has_a_jitted_method_of_its_own(device, clone):
    first = Scaler()
    first.fast(1.0)
    second = clone(first)
    second.factor += 1
    assert (first.fast(3.0).tolist(), second.fast(3.0).tolist()) == ([3, 3], [6, 6])


@on_cpu
def test_equal_keys_of_other_types_are_traced_again(device):
    jitted = sr.jit(lambda terms: sum(key * x for key, x in terms.items()))
    assert [jitted({key: sr.arange(2)}).dtype for key in (1, 1.0)] == [np.int64, np.float64]


@on_cpu
def test_the_cache_is_bounded(device):
    jitted = counted(lambda x, n: x + sr.asarray(np.full(1000, n)), static_argnums=1)
    with counting() as work:
        for n in range(400):
            jitted(sr.ones(1000), n)
        gc.collect()
    assert work.bytes_in_use < 200 * 8000
    assert jitted(sr.ones(1000), 399)[0] == 400
    assert jitted.traces == 400


# Writes and aliasing


def test_an_argument_is_updated_in_place(device):
    def body(x, value):
        x[3:5] += value

    jitted, (x, ours) = sr.jit(body), both(1 << 14)
    jitted(ours, 1.0)
    with counting() as work:
        jitted(ours, 2.0)
    assert work.peak_bytes < 1000
    small = ours[:8] * 2
    with counting() as work:
        jitted(ours, 3.0)
    assert work.peak_bytes < 1000
    large, copied = ours * 2, ours.copy()
    jitted(ours, 4.0)
    for value in (1.0, 2.0):
        body(x, value)
    assert_same(small, x[:8] * 2)
    body(x, 3.0)
    assert_same(large, x * 2)
    assert_same(copied, x)
    body(x, 4.0)
    assert_same(ours, x)


def _overlapping(a, b):
    a += b
    b[0] = 7
    return a * b


def _swap(a, b):
    kept = a.copy()
    a[...] = b
    b[...] = kept
    return kept


def _old_value(a, b):
    before = a.copy()
    a[1] = b[2]
    return before


@on_cpu
@pytest.mark.parametrize("body", [_overlapping, _swap, _old_value])
def test_aliased_arguments(device, body):
    jitted = sr.jit(body)
    for choose in [
        lambda x: (x, x),
        lambda x: (x, x.copy()),
        lambda x: (x, x[::-1]),
        lambda x: (x[1:5], x[:4]),
        lambda x: (x[2:6], x[1:5]),
        lambda x: (x[:4], x[4:]),
        lambda x: (x[::-1], x + 1),
    ] * 2:
        x, ours = both()
        theirs, mine = choose(x), choose(ours)
        for one, other in zip([jitted(*mine), *mine, ours], [body(*theirs), *theirs, x]):
            assert_same(one, other)


@on_cpu
def test_results_alias_as_they_would(device):
    table = sr.arange(4.0)

    def body(x):
        y = x * 2
        return x, x[1:], y, y[::2], y, y.copy(), x.copy(), table, table[1:], sr.asarray([1.0, 2.0]), x.sum(), x[:0] + 1

    jitted = sr.jit(body)
    for _ in range(2):
        x = sr.arange(4.0)
        same, tail, y, evens, again, y_copy, x_copy, closed, closed_tail, constant, total, empty = jitted(x)
        assert (same is x, again is y, closed is table) == (True, True, True)
        assert (tail.base is x, evens.base is y, closed_tail.base is table, y_copy.base) == (True, True, True, None)
        assert constant.tolist() == [1, 2]
        tail[0] = evens[1] = closed_tail[0] = constant[0] = -1
        assert (x.tolist(), y.tolist(), table.tolist()) == ([0, -1, 2, 3], [0, 2, -1, 6], [0, -1, 2, 3])
        assert (y_copy.tolist(), x_copy.tolist()) == ([0, 2, 4, 6], [0, 1, 2, 3])
        assert (sr.isscalar(total), hash(total), empty.shape) == (True, hash(6.0), (0,))


@on_cpu
def test_constants_of_the_function_start_afresh(device):
    def body(x):
        table = sr.asarray([1.0, 2.0, 3.0])
        table[0] += x
        return table, table.size + int(sr.arange(4).sum()), sr.asarray(x)

    jitted = sr.jit(body)
    for x in (1.0, 5.0):
        table, count, number = jitted(x)
        assert (table.tolist(), count, number.tolist()) == ([1 + x, 2, 3], 9, x)


@on_cpu
def test_pending_and_scalar_arguments_share_a_trace(device):
    jitted, total = counted(lambda total, x: sr.asarray(total + x.sum())), sr.asarray(0.0)
    for x in (sr.ones(3), sr.asarray([1.0, 2.0, 3.0]), sr.arange(3.0) * 2):
        total = jitted(total, x)
    assert (total.item(), jitted.traces) == (15, 1)


# What the function closes over


def test_closed_over_arrays_are_inputs_and_outputs(device):
    (w, weights), (x, ours) = both(seed=1), both()
    twin, pending, total = weights.copy(), weights * 2, sr.zeros(8, "f4")

    def body(x):
        total[1:] += (x * weights + twin - pending)[1:]

    jitted = counted(body)
    jitted(ours)
    weights[:4] = 3
    pending += 1
    jitted(ours)
    expected = (x * w + w - w * 2) + (x * np.where(np.arange(8) < 4, 3, w) + w - (w * 2 + 1))
    assert_same(total[1:], expected[1:])
    assert (total[0].item(), jitted.traces) == (0, 1)


@on_cpu
def test_an_argument_that_is_closed_over_too(device):
    def writing(state):
        def body(x):
            x[0] += 1
            state[1] = state[0] * 2
            return x + state[:4]

        return body

    x, ours = both()
    plain, jitted = writing(x), sr.jit(writing(ours))
    for choose in [lambda x: x[:4], lambda x: x[4:].copy(), lambda x: x[1:5], lambda x: x[:4], lambda x: x[:4] + 1] * 2:
        assert_same(jitted(choose(ours)), plain(choose(x)))
        assert_same(ours, x)
    reading = counted(lambda element: ours - element)
    for start in range(8):
        assert_same(reading(ours[start : start + 1]), x - x[start])
    assert reading.traces == 1


@pytest.mark.sampled
def test_each_call_draws_afresh(device):
    def body(rng, x):
        return x + rng.random(8, "f4") - rng.random(8, "f4")

    ours, plain, x = sr.random.default_rng(1), sr.random.default_rng(1), sr.asarray(data())
    closing, taking = counted(lambda x: body(ours, x)), counted(body)
    for _ in range(2):
        assert_same(closing(x), np.asarray(body(plain, x)))
        assert_same(taking(ours, x), np.asarray(body(plain, x)))
        assert_same(ours.random(8, "f4"), np.asarray(plain.random(8, "f4")))
    assert_same(taking(sr.random.default_rng(5), x), np.asarray(body(sr.random.default_rng(5), x)))
    assert (closing.traces, taking.traces) == (1, 1)


@on_cpu
@pytest.mark.parametrize(
    "body",
    [
        lambda n: sr.random.normal(n, n / 2, 3) + sr.random.uniform(0, n) + sr.random.randint(n, size=3),
        lambda n: sr.random.default_rng(n).random(3) + sr.random.default_rng(0).random(3),
        lambda n: sr.random.rand(3) + (sr.random.seed(n) or sr.random.rand(3)),
        lambda n: sr.random.permutation(5)[:3] + sr.random.choice(9, 3),
    ],
)
def test_seeds_and_the_shared_generator(device, body):
    def draws(function):
        found = []
        for seed in (1, 2):
            sr.random.seed(seed)
            found += [function(n).tolist() for n in (3, 3, 8)] + [sr.random.rand().item()]
        return found

    jitted = counted(body)
    assert draws(jitted) == draws(body)
    assert jitted.traces == 1


@on_cpu
def test_unseeded_draws_differ_and_parameters_are_checked(device):
    jitted = sr.jit(lambda scale: sr.random.default_rng().normal(0, scale))
    assert jitted(1.0) != jitted(1.0)
    with pytest.raises(ValueError, match="scale < 0"):
        jitted(-1.0)


# Errors


def test_range_checks_are_carried(device):
    jitted, (x, ours) = counted(lambda x, index: (x[index], x * 2)), both()
    good, bad = sr.asarray([1, -1], "i4"), sr.asarray([1, 8], "i4")
    for _ in range(2):
        assert_same(jitted(ours, good)[0], x[[1, -1]])
        picked, unrelated = jitted(ours, bad)
        assert_same(unrelated, x * 2)
        for dependent in (picked, doubled(picked)):
            with pytest.raises(IndexError, match="index 8 is out of bounds for axis 0 with size 8"):
                dependent.tolist()
    assert jitted.traces == 1


@on_cpu
def test_a_write_that_fails_its_check_does_nothing_and_raises_once(device):
    scatter, assign = sr.jit(sr.Array.__setitem__), sr.jit(sr.copyto)
    x = sr.zeros(3)
    for index in [[0, 3]] + [[0, 1]] * 40:
        scatter(x, sr.asarray(index), float(index[1]))
    with pytest.raises(IndexError, match="index 3"):
        x.tolist()
    assert x.tolist() == [1, 1, 0]
    with pytest.raises(IndexError, match="index 5"):
        assign(x, sr.arange(3.0)[sr.asarray([0, 1, 5])])
    assert x.tolist() == [1, 1, 0]


@on_cpu
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x, n: x if x.sum() > 0 else -x, r"bool\(\), or a condition, needs the values .*sr\.where"),
        (lambda x, n: x[x > 0], "indexing needs the values"),
        (lambda x, n: np.unique(x), "unique needs the values"),
        (lambda x, n: np.asarray(x * n), r"conversion to NumPy needs the values of a traced array \(float32, shape"),
        (lambda x, n: print(x), "printing needs"),
        (lambda x, n: sr.asarray(n).item(), "item needs"),
        (lambda x, n: x if n > 0 else -x, r"condition, needs the value of a traced bool.*static_argnums"),
        (lambda x, n: x[n], "indexing needs the value of a traced int.*static_argnums"),
        (lambda x, n: x[:n], "indexing needs the value"),
        (lambda x, n: sr.zeros(n), "zeros needs the value"),
        (lambda x, n: sr.arange(n), "arange needs the value"),
        (lambda x, n: x.sum(axis=n - 2), "needs the value"),
        (lambda x, n: list(range(n)), "use as an index or a size needs"),
        (lambda x, n: math.sqrt(n), r"float\(\) needs the value.*numpy\.sqrt"),
        (lambda x, n: np.full(3, n), "needs the value"),
        (lambda x, n: np.repeat(n, 2), "makes no single number"),
    ],
)
def test_reading_a_traced_value_raises_and_changes_nothing(device, body, message):
    (x, ours), state, rng = both(), sr.zeros(2), sr.random.default_rng(0)

    def failing(x, n):
        x += 1
        state[0] = rng.random()
        return body(x, n)

    with pytest.raises(TypeError, match="jit: .*" + message):
        sr.jit(failing)(ours, 2)
    assert_same(ours, x)
    assert (state.tolist(), rng.random().item()) == ([0, 0], sr.random.default_rng(0).random().item())


def test_what_leaks_out_of_a_trace_raises(device):
    leaked, (x, ours) = [], both()
    jitted = sr.jit(lambda x, n: leaked.extend([x, x * 2, sr.full(2, n), n]) or x + x)
    jitted(ours, 1.0)
    for value in leaked:
        for use in (np.asarray, lambda value: (ours[0] + value).tolist(), doubled):
            with pytest.raises(RuntimeError, match=r"jit: this \w+ was made while a function was traced"):
                use(value)
    assert_same(jitted(ours, 1.0), x + x)


# Beside other things


@on_cpu
def test_a_jitted_function_runs_inline_in_another(device):
    x, ours = both()
    outer = sr.jit(lambda x, n: doubled(doubled(x) + doubled(n)))
    outer(ours, 1.0)
    with counting() as work:
        result = outer(ours, 2.0)
    assert_same(result, 2 * (2 * x + 4.0))
    assert work.launches == 1


def test_follows_the_default_device(device):
    jitted = sr.jit(lambda: sr.arange(3, dtype="i4"))
    with sr.default_device("cpu"):
        assert jitted().device.kind == "cpu"
    assert (jitted().device, jitted().tolist()) == (device, [0, 1, 2])


@on_cpu
def test_long_and_composite_functions(device):
    def body(xp, a):
        b = xp.linalg.det(a) * a.T @ xp.sort(a, axis=0).cumsum(axis=1)
        for _ in range(200):
            b[1:-1] = (b[:-2] + b[2:]) / 2
        xp.add.at(b, [0, 0, 1], 1)
        return xp.fft.fft(b, 67)

    jitted = sr.jit(lambda a: body(sr, a))
    for seed in range(2):
        a = moderate((6, 6), "f8", seed)
        assert_close(jitted(sr.asarray(a)), body(np, a), ulp=100)


@on_cpu
def test_other_threads_go_on_while_one_traces(device):
    shared, inside, done = sr.zeros(2), threading.Event(), threading.Event()

    @sr.jit
    def slow(x):
        shared[0] += x
        inside.set()
        assert done.wait(60)
        return shared * 2

    def call(x):
        with sr.default_device(device):
            return slow(x).tolist()

    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(call, 1.0)
        assert inside.wait(60)
        shared += 5
        seen = shared.tolist(), doubled(shared).tolist()
        done.set()
        assert (seen, first.result()) == (([5, 5], [10, 10]), [12, 10])
        list(pool.map(call, [1.0] * 200))
    assert shared.tolist() == [206, 5]
