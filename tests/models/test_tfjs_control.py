"""Branches and loops in both of TensorFlow's forms, with tensor lists and tensor arrays."""

import numpy as np
import pytest

import shaderray as sr

from support import counting
from tensorflowjs import assert_agree, run_in_node
from tfjs_files import GraphFile, shape, tensor

X = np.random.default_rng(0).standard_normal((4, 3)).astype("f4")
FLOAT, INT, LIST = "DT_FLOAT", "DT_INT32", "DT_VARIANT"


def switch_cond(g, condition, x, then, otherwise):
    """Branch as TensorFlow 1 does. Each branch gets its value, and a control edge for its constants."""
    switch = g("Switch", x, condition)
    sides = [g("Identity", f"{switch}:{side}") for side in (0, 1)]
    return g("Merge", *(branch(side, f"^{side}") for branch, side in zip((otherwise, then), sides)))


def switch_while(g, frame, condition, body, state, fixed=()):
    """Loop as TensorFlow 1 does. `condition` and `body` take a control edge, the state, and the `fixed` values."""
    fixed = [g("Enter", x, frame_name=frame, is_constant=True) for x in fixed]
    merges = [g("Merge", g("Enter", x, frame_name=frame), f"{frame}/next{k}") for k, x in enumerate(state)]
    goes_on = g("LoopCond", condition(f"^{merges[0]}", *merges, *fixed))
    switches = [g("Switch", merge, goes_on) for merge in merges]
    inside = [g("Identity", f"{switch}:1") for switch in switches]
    for k, x in enumerate(body(f"^{inside[0]}", *inside, *fixed)):
        g("NextIteration", x, name=f"{frame}/next{k}")
    return [g("Exit", switch) for switch in switches]


def counted(g, frame, start, count, body, state, fixed=()):
    """Loop `body(pivot, index, *state, *fixed)` so many times, and return the state."""

    def turn(pivot, index, *rest):
        return [g("Add", index, g.const(1, pivot)), *body(pivot, index, *rest[:-1])]

    return switch_while(g, frame, lambda _, i, *rest: g("Less", i, rest[-1]), turn, [start, *state], [*fixed, count])[
        1:
    ]


def branches(g):
    x = g.fed(X)
    return [
        switch_cond(g, g("Less", g("Sum", x, [0, 1]), limit), x, lambda x, _: g("Neg", x), lambda _, p: g.const(7.0, p))
        for limit in (-99.0, 99.0)
    ], [np.float32(7), -X]


def branches_on_an_input(g):
    sides = (lambda x, _: g("Neg", x)), (lambda x, _: g("Abs", x))
    return [switch_cond(g, np.array(holds), X, *sides) for holds in (True, False)], [-X, np.abs(X)]


def nested_branches_and_the_index_of_a_merge(g):
    def inner(x, pivot):
        return switch_cond(g, g.const(True, pivot), x, lambda x, _: g("Abs", x), lambda x, _: g("Neg", x))

    merge = switch_cond(g, np.array(False), X, inner, lambda x, _: g("Square", x))
    return [merge, f"{merge}:1"], [X**2, 0]


def loop_until_the_data_is_large(g):
    def is_small(pivot, x):
        return g("Less", g("Max", x, g.const([0, 1], pivot)), g.const(20.0, pivot))

    doubled = switch_while(g, "loop", is_small, lambda _, x: [g("Add", x, x)], [X])
    return doubled, [X * 2 ** np.ceil(np.log2(20 / X.max()))]


def loop_of_no_turns(g):
    return counted(g, "loop", 0, 0, lambda _, i, x: [g("Neg", x)], [X]), [X]


def loop_in_a_loop_with_a_branch(g):
    def inner(pivot, j, total, x):
        is_odd = g("Equal", g("FloorMod", j, g.const(2, pivot)), g.const(1, pivot))
        return [g("Add", total, switch_cond(g, is_odd, x, lambda x, _: x, lambda _, p: g.const(1.0, p)))]

    def outer(pivot, i, total, x):
        return counted(g, "inner", g.const(0, pivot), i, inner, [total], [x])

    return counted(g, "outer", 0, 4, outer, [np.zeros_like(X)], [X]), [2 * X + 4]


def loop_in_a_branch_that_is_not_taken(g):
    def forever(x, pivot):
        return switch_while(g, "loop", lambda p, _: g.const(True, p), lambda _, x: [g("Neg", x)], [x])[0]

    return [switch_cond(g, np.array(False), X, forever, lambda x, _: g("Abs", x))], [np.abs(X)]


def scan_with_tensor_arrays(g):
    source, target = (g("TensorArrayV3", 4, dtype=FLOAT, element_shape=shape(3)) for _ in range(2))
    filled = g("TensorArrayScatterV3", source, [3, 2, 1, 0], X, f"{source}:1")

    def body(_, i, total, flow, source, filled, target):
        total = g("Add", total, g("TensorArrayReadV3", source, i, filled, dtype=FLOAT))
        return total, g("TensorArrayWriteV3", target, i, total, flow)

    _, flow = counted(g, "loop", 0, 4, body, [[0.0] * 3, f"{target}:1"], [source, filled, target])
    indices = g("Range", 0, g("TensorArraySizeV3", target, flow), 1, Tidx=INT)
    return [g("TensorArrayGatherV3", target, indices, flow, dtype=FLOAT)], [X[::-1].cumsum(0)]


def tensor_array_that_grows(g):
    array = g("TensorArrayV3", 0, dtype=FLOAT, dynamic_size=True)
    flow = g("TensorArraySplitV3", array, X, [1, 3], f"{array}:1")
    joined = g("TensorArrayConcatV3", array, g("TensorArrayWriteV3", array, 2, X[:2], flow))
    g("TensorArrayCloseV3", array, f"^{joined}")
    return [joined, f"{joined}:1"], [np.vstack([X, X[:2]]), [1, 3, 2]]


def branches_as_functions(g):
    then = g.function([FLOAT], lambda f, x: [f("Neg", x), f("Mul", x, 2.0)])
    otherwise = g.function([FLOAT], lambda f, x: [f("Abs", x), x])
    taken = g("If", np.array(True), X, then_branch=then, else_branch=otherwise)
    other = g("StatelessIf", np.array(False), X, then_branch=then, else_branch=otherwise)
    return [taken, f"{taken}:1", other], [-X, 2 * X, np.abs(X)]


def cases_and_calls(g):
    choices = [g.function([FLOAT], lambda f, x, op=op: [f(op, x)]) for op in ("Neg", "Abs", "Square")]
    top = g.function([FLOAT], lambda f, x: [f("TopKV2", x, 1) + ":indices:0", f("Unpack", x) + ":output:2"])
    call = g("StatefulPartitionedCall", g("PartitionedCall", X, f=choices[0]), f=top)
    chosen = [g("Case", np.array(1), X, branches=choices), g("StatelessCase", -1, X, branches=choices)]
    return [*chosen, call, f"{call}:1"], [np.abs(X), X**2, X.argmin(1)[:, None], -X[2]]


def scan_with_tensor_lists(g):
    def body(f, i, total, source, target):
        total = f("Add", total, f("TensorListGetItem", source, i, [3], element_dtype=FLOAT))
        return [f("Add", i, 1), total, source, f("TensorListSetItem", target, i, total, element_dtype=FLOAT)]

    types = [INT, FLOAT, LIST, LIST]
    condition = g.function(types, lambda f, i, _, source, __: [f("Less", i, f("TensorListLength", source))])
    lists = g("TensorListFromTensor", X, [3], element_dtype=FLOAT), g("TensorListReserve", [3], 4, element_dtype=FLOAT)
    loop = g("While", 0, [0.0] * 3, *lists, cond=condition, body=g.function(types, body))
    return [g("TensorListStack", f"{loop}:3", [3], element_dtype=FLOAT)], [X.cumsum(0)]


def loop_as_functions(g):
    condition = g.function([INT, FLOAT], lambda f, i, _: [f("Less", i, 3)])
    body = g.function([INT, FLOAT], lambda f, i, x: [f("Add", i, 1), f("Add", x, x)])
    return [g("StatelessWhile", np.array(0), X, cond=condition, body=body) + ":1"], [8 * X]


def lists_are_values(g):
    """A list that was written to is still there as it was, and an item that was never set is zeros."""
    old = g("TensorListReserve", [-1], 2, element_dtype=FLOAT)
    new = g("TensorListSetItem", old, 1, X[0])
    return [g("TensorListStack", old, [3]), g("TensorListStack", new, -1)], [np.zeros((2, 3)), [[0, 0, 0], X[0]]]


def list_as_a_stack(g):
    empty = g("EmptyTensorList", [3], -1, element_dtype=FLOAT)
    popped = g("TensorListPopBack", g("TensorListPushBack", g("TensorListPushBack", empty, X[0]), X[1]), [3])
    return [f"{popped}:1", g("TensorListStack", popped, [3]), g("TensorListStack", empty, [3])], [X[1], X[:1], X[:0]]


def lists_scattered_and_joined(g):
    spread = g("TensorListScatterV2", X[:2], [2, 0], [3], 4), g("TensorListScatter", X[:2], [1, 0], [3])
    more = g("TensorListResize", g("TensorListScatterIntoExistingList", spread[1], X[2:], [3, 0]), 2)
    pieces = g("TensorListSplit", X, [-1, 3], [3, 1])
    outputs = [g("TensorListGather", spread[0], [0, 2, 3], [3]), g("TensorListStack", more, [3])]
    outputs += [g("TensorListConcat", pieces), g("TensorListConcatV2", pieces, [-1, 3], [3, 1]) + ":1"]
    return outputs, [[X[1], X[0], [0, 0, 0]], X[[3, 0]], X, [3, 1]]


def control_edges_outside_branches_mean_nothing(g):
    checked = g("NoOp", "^" + g("Assert", np.array(True), X))
    return [g("Neg", g.const([1.0]), f"^{checked}")], [[-1.0]]


# TensorFlow.js runs these too, which shows that the files mean what we take them to.
IN_BOTH = [
    branches_as_functions,
    branches_on_an_input,
    loop_of_no_turns,
    loop_until_the_data_is_large,
    scan_with_tensor_arrays,
    loop_as_functions,
]
OTHERS = [
    branches,
    cases_and_calls,
    control_edges_outside_branches_mean_nothing,
    list_as_a_stack,
    lists_are_values,
    lists_scattered_and_joined,
    loop_in_a_branch_that_is_not_taken,
    loop_in_a_loop_with_a_branch,
    nested_branches_and_the_index_of_a_merge,
    scan_with_tensor_lists,
    tensor_array_that_grows,
]


def saved(build, folder):
    graph = GraphFile()
    outputs, expected = build(graph)
    return graph.save(folder, *outputs), [tensor(x) for x in expected]


@pytest.mark.sampled
@pytest.mark.parametrize("build", IN_BOTH + OTHERS)
def test_control_flow(device, tmp_path, build):
    job, expected = saved(build, tmp_path)
    model = sr.models.load(tmp_path)
    for _ in range(2):
        assert_agree(model(job["inputs"]), expected)


def test_tensorflowjs_agrees(tmp_path):
    jobs, expected = zip(*(saved(build, tmp_path / build.__name__) for build in IN_BOTH))
    for build, theirs, right in zip(IN_BOTH, run_in_node(jobs), expected):
        assert not isinstance(theirs, str), theirs
        assert_agree({f"{build.__name__} {k}": x for k, x in enumerate(theirs)}, right)


@pytest.mark.sampled
@pytest.mark.parametrize("build", [scan_with_tensor_arrays, scan_with_tensor_lists])
def test_a_loop_that_only_counts_downloads_nothing_and_has_a_gradient(shader_device, tmp_path, build):
    saved(build, tmp_path)
    model, x = sr.models.load(tmp_path), sr.asarray(X)
    with counting() as moved:
        sr.compute(*sr.jit(model)(x).values())
    assert moved.bytes_downloaded == 0
    weights = np.repeat([[4.0], [3], [2], [1]], 3, 1)[:: -1 if build is scan_with_tensor_arrays else 1]
    assert sr.grad(lambda x: model(x)["output0"].sum())(x).tolist() == weights.tolist()


def test_a_branch_follows_the_data_of_each_call(device, tmp_path):
    saved(branches, tmp_path)
    model = sr.models.load(tmp_path)
    assert [model(X + shift)["output1"].shape for shift in (0, 50, 0)] == [X.shape, (), X.shape]


def test_an_index_beyond_a_list_raises(tmp_path):
    g = GraphFile()
    g.save(tmp_path, g("TensorListGetItem", g("TensorListFromTensor", X, [3]), 4, [3]))
    with pytest.raises(IndexError, match=r"TensorListGetItem.*index 4 is out of range for a list of 4"):
        sr.models.load(tmp_path, device="cpu")(X)


def test_an_output_in_a_branch_that_was_not_taken_raises(tmp_path):
    g = GraphFile()
    g.save(tmp_path, g("Switch", X, True))
    with pytest.raises(ValueError, match="'output0:0' lies in a branch that was not taken"):
        sr.models.load(tmp_path, device="cpu")(X)
