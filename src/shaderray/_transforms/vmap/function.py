"""`vmap`: traces a function on one example, and builds its graph again with an axis for all."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build, checks
from shaderray._array.arguments import refuse
from shaderray._array.checks import with_checks
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, new_array
from shaderray._compiler.reuse import is_reused, mark_reused
from shaderray._graph import primitives
from shaderray._graph.node import Cell, Check, Node, in_use, stand_in
from shaderray._graph.view import View, contiguous, inverse_permutation
from shaderray._numpy.custom_gradients import Follower, Rule, Tie, detached, frozen, is_differentiated, tied
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._transforms.containers import flatten, leaves_for, numeric, paths, rebuild
from shaderray._transforms.grad.backward import unbroadcast
from shaderray._transforms.results import Suspension, resume
from shaderray._transforms.vmap.rules import BATCHING, of_each, shared, with_leading_axis

__all__ = ["vmap"]


class _Example(Follower):
    """Follows what differs from one example to the next."""

    name = "vmap"
    way_out = "Choose with where rather than by a condition, or loop over the examples."

    def __init__(self, size: int) -> None:
        self._size = size
        self._inputs: dict[Node, tuple[Node, ...]] = {}  # of each node that is followed, oldest first
        self._markers: dict[Node, Tie | None] = {}
        self._batches: dict[Node, Cell] = {}  # the memories of all the examples of a node, one after another
        self._checks: dict[Check, Check] = {}

    def follows(self, node: Node) -> bool:
        return node in self._inputs

    def hides(self, node: Node) -> bool:
        return node in self._inputs or any(check.node in self._inputs for check in node.checks)

    def see(self, node: Node) -> None:
        if any(source in self._inputs for source, _ in node.inputs):
            self._inputs[node] = ()

    def see_marker(self, node: Node, tie: Tie | None) -> None:
        arrays = () if tie is None else tuple(x._cell.node for x in tie.arrays)
        if node in self._inputs or any(map(self.follows, arrays)):
            self._inputs[node], self._markers[node] = arrays, tie

    def see_draw(self) -> None:
        message = "vmap: every example would get the same random numbers; draw them outside, and map over them"
        raise self.refused(TypeError(message))

    def see_use_elsewhere(self, cell: Cell, is_write: bool) -> None:
        if self.hides(cell.node):
            message = "vmap: another thread uses an array that differs by example; do that in the function's own thread"
            raise self.refused(TypeError(message))

    def stand_in_for(self, x: Array, axis: int) -> Array:
        """Return one example of `x`, without values."""
        order = [other for other in x._view.memory_order() if other != axis]
        node = stand_in(x.dtype, tuple(x.shape[other] for other in order), x.device, "vmap")
        if node.size:
            self._inputs[node], self._batches[node] = (), build.copy_in_order(x, [axis, *order])._cell
        return new_array(Cell(node), contiguous(x.dtype, node.shape).transpose(inverse_permutation(order)))

    def repeat(self, results: Iterable[Array]) -> None:
        """Build, for all the examples, whatever `results` and their checks need."""
        finals = [in_use(x._cell).node for x in results]
        needed = {*finals, *(check.node for node in finals for check in node.checks)}
        for node, tied_to in reversed(self._inputs.items()):
            if node in needed:
                needed.update(tied_to, (source for source, _ in node.inputs), (check.node for check in node.checks))
        for node in self._inputs:
            if node in needed and node not in self._batches and self._size:
                self._batches[node] = cell = self._repeated(node).copy()._cell
                if is_reused(node):
                    mark_reused(cell.node)
                # Shared inputs may have brought checks of one example, which nothing can compute.
                cell.node.checks = tuple(check for check in cell.node.checks if check.node not in self._inputs)

    def _repeated(self, node: Node) -> Array:
        if node in self._markers:
            return self._repeated_marker(node, self._markers[node])
        if node.op in primitives.STORED and node.op not in BATCHING:
            raise NotImplementedError(f"vmap: {getattr(node.attr, 'name', node.op)} has no rule for a batch")
        rule = BATCHING.get(node.op, with_leading_axis)
        return rule(node, self._size, *(self._of_all(*edge) for edge in node.inputs))

    def _repeated_marker(self, node: Node, tie: Tie | None) -> Array:
        if tie is None:
            stopped: Array = detached(self._of_all(*node.inputs[0]))
            return stopped
        result, *arrays = (self._of_all(x._cell.node, x._view) for x in (tie.result, *tie.arrays))
        if is_differentiated(*arrays):
            if tie.rules is None:
                result = tied(tie.name, None, result, arrays)
            else:
                axes = [0 if self.follows(x._cell.node) else None for x in tie.arrays]
                rules = [rule and _batched_rule(rule, number, axes) for number, rule in enumerate(tie.rules)]
                result = tied(tie.name, rules, result, [x if a == 0 else x[0, ...] for x, a in zip(arrays, axes)])
        return result.transpose(0, *(axis + 1 for axis in tie.result._view.memory_order()))

    def _of_all(self, node: Node, view: View) -> Array:
        if node in self._inputs:
            return of_each(self._batches[node].node, self._size, view)
        return shared(node, self._size, view)

    def result_for(self, x: Array, axis: int | None) -> Array:
        """Return `x` for all the examples, along `axis`. For None it is the same for all."""
        node = in_use(x._cell).node
        if axis is None:
            result = x.copy("K")
        elif self._size:
            result = moveaxis(self._of_all(node, x._view), 0, axis).copy("K")
        else:
            return build.make(primitives.EMPTY, x.dtype, (*x.shape[:axis], 0, *x.shape[axis:]), x.device)
        if any(check.node in self._inputs for check in result._cell.node.checks):
            result = build.apply(primitives.COPY, result.dtype, result)
            result._cell.node.checks = tuple(c for c in result._cell.node.checks if c.node not in self._inputs)
        return with_checks(result, [self._for_all(check) for check in node.checks if self._size])

    def _for_all(self, check: Check) -> Check:
        if check.node not in self._inputs:
            return check
        if check not in self._checks:
            found = self._of_all(check.node, contiguous(check.node.dtype, ()))
            self._checks[check] = replace(check, node=checks.largest(found))
        return self._checks[check]


def _batched_rule(rule: Rule, number: int, axes: list[int | None]) -> Rule:
    def of_one(cotangent: Array, result: Array, *arrays: Array) -> Array:
        return unbroadcast(rule(cotangent, result, *arrays), arrays[number].shape)

    return vmap(of_one, (0, 0, *axes))


def _as_axis(axis: Any, rank: int, what: str) -> int | None:
    if axis is None:
        return None
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"vmap: the axis of {what} must be an integer or None, not {axis!r}")
    return normalize_axis_index(operator.index(axis), rank, f"vmap, {what}")


def _common_size(sizes: dict[str, int]) -> int:
    if not sizes:
        raise ValueError("vmap: no argument is mapped, and there is no axis_size")
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{size} for {what}" for what, size in sizes.items())
        raise ValueError(f"vmap: the mapped axes differ in size: {listed}")
    return next(iter(sizes.values()))


def vmap(
    fun: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_name: None = None,
    axis_size: int | None = None,
    spmd_axis_name: None = None,
) -> Callable[..., Any]:
    """Return a function that applies `fun` to each example along an axis of its arguments, all at once.

    `in_axes` and `out_axes` give that axis, or None for what the examples share: one for all, or nested like the
    positional arguments and the result. Keyword arguments are mapped along axis 0.

    >>> sr.vmap(sr.dot, in_axes=(0, None))(sr.asarray([[1, 2], [3, 4]]), sr.asarray([10, 1]))
    Array([12, 34])
    """
    if not callable(fun):
        raise TypeError(f"vmap: takes a function, not a {type(fun).__name__}")
    refuse("vmap", axis_name=axis_name, spmd_axis_name=spmd_axis_name)
    if axis_size is not None and operator.index(axis_size) < 0:
        raise ValueError(f"vmap: axis_size must not be negative, as {axis_size} is")

    @wraps(fun, updated=())
    def mapped(*args: Any, **keywords: Any) -> Any:
        (leaves, structure), positional = flatten((args, keywords)), flatten(args)[1]
        axes = leaves_for(positional, in_axes, "vmap, in_axes", is_prefix=True)
        axes += [0] * (len(leaves) - len(axes))
        names = [f"args{path}" for path in paths(positional)] + [f"kwargs{p}" for p in paths(flatten(keywords)[1])]
        device = common_device([leaf for leaf in leaves if isinstance(leaf, Array)][:1], "vmap")
        sizes = {} if axis_size is None else {"axis_size": operator.index(axis_size)}
        for number, name in enumerate(names):
            if axes[number] is not None:
                leaves[number] = x = on_device(numeric([leaves[number]], "vmap")[0], device, "vmap")
                axes[number] = _as_axis(axes[number], x.ndim, f"{name} of shape {x.shape}")
                sizes[f"{name} of shape {x.shape}"] = x.shape[axes[number]]
        with Suspension():
            results, result_structure = _map(fun, _Example(_common_size(sizes)), leaves, structure, axes, out_axes)
        resume(results)
        return rebuild(result_structure, results)

    return mapped


def _own(value: Any) -> Any:
    """Return a shared argument such that a write to it, which may differ by example, stays within the function."""
    return frozen(value) if isinstance(value, Array) else value


def _map(
    fun: Callable[..., Any], example: _Example, leaves: list[Any], structure: Any, axes: list[Any], out_axes: Any
) -> tuple[list[Array], Any]:
    given = [_own(x) if axis is None else example.stand_in_for(x, axis) for x, axis in zip(leaves, axes)]
    args, keywords = rebuild(structure, given)
    with example:
        found, result_structure = flatten(fun(*args, **keywords))
        if example.refusal is not None:  # the function caught it
            raise example.refusal
        device = common_device([x for x in given if isinstance(x, Array)][:1], "vmap")
        arrays = [on_device(leaf, device, "vmap") for leaf in numeric(found, "vmap")]
    example.repeat(arrays)
    results = []
    wanted = leaves_for(result_structure, out_axes, "vmap, out_axes", is_prefix=True)
    for x, axis, path in zip(arrays, wanted, paths(result_structure)):
        if axis is None and example.follows(in_use(x._cell).node):
            raise ValueError(f"vmap: out_axes is None for result{path}, which differs from one example to the next")
        results.append(example.result_for(x, _as_axis(axis, x.ndim + 1, f"result{path}")))
    return results, result_structure
