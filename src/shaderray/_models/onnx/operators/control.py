"""Branches, loops, and the sequences and optional values that pass through them. A sequence is a list."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np

import shaderray as sr
from shaderray import Array
from shaderray._graph.dtypes import DType
from shaderray._models.onnx.operators.shapes import split
from shaderray._models.onnx.table import Number, operator
from shaderray._models.values import Value, known, known_item

Body: TypeAlias = Callable[..., tuple[Value, ...]]


@operator("If")
def branch(condition: Number, *, then_branch: Body, else_branch: Body) -> tuple[Value, ...]:
    return then_branch() if condition else else_branch()


def _columns(rows: Sequence[Sequence[Value]], wanted: int) -> list[Sequence[Value]]:
    if wanted and not rows:
        raise NotImplementedError("gathering the outputs of a loop that never runs is unsupported")
    return list(zip(*rows))


@operator("Loop")
def loop(limit: Number, condition: Value, *state: Value, body: Body, outputs: int) -> tuple[Value, ...]:
    if limit is None and condition is None:
        raise ValueError("with neither a count nor a condition it never ends")
    going, rows = np.array(True) if condition is None else condition, []
    for turn in count() if limit is None else range(limit):
        if condition is not None and not known_item(going):
            break
        going, *results = body(np.array(turn, np.int64), going, *state)
        state = tuple(results[: len(state)])
        rows.append(results[len(state) :])
    return *state, *map(sr.stack, _columns(rows, outputs - len(state)))


@operator("Scan", since=9)
def scan(
    *values: Array,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    outputs: int,
) -> tuple[Value, ...]:
    state, zeros, rows = values[:-num_scan_inputs], [0] * (len(values) + outputs), []
    scanned = zip(values[len(state) :], scan_input_axes or zeros, scan_input_directions or zeros)
    for items in zip(*(sr.moveaxis(x, axis, 0)[:: -1 if back else 1] for x, axis, back in scanned), strict=True):
        results = body(*state, *items)
        state = results[: len(state)]
        rows.append(results[len(state) :])
    stacked = zip(_columns(rows, outputs - len(state)), scan_output_axes or zeros, scan_output_directions or zeros)
    return *state, *(sr.stack(column[:: -1 if back else 1], axis) for column, axis, back in stacked)


@operator("SequenceConstruct", "SequenceEmpty")
def sequence(*items: Value, dtype: DType | None = None) -> list[Value]:
    return list(items)


@operator("SequenceAt")
def sequence_at(items: list[Value], position: Number) -> Value:
    return items[position]


@operator("SequenceLength")
def sequence_length(items: list[Value]) -> Value:
    return np.int64(len(items))


@operator("SequenceInsert")
def sequence_insert(items: list[Value], item: Value, position: Number = None) -> list[Value]:
    position = len(items) if position is None else position
    if abs(position) > len(items):
        raise IndexError(f"a sequence of {len(items)} has no position {position}")
    return [*items[:position], item, *items[position:]]


@operator("SequenceErase")
def sequence_erase(items: list[Value], position: Number = None) -> list[Value]:
    rest = list(items)
    del rest[-1 if position is None else position]
    return rest


@operator("SplitToSequence")
def split_to_sequence(x: Array, sizes: Value = None, *, axis: int = 0, keepdims: int = 1) -> list[Array]:
    if sizes is None and not keepdims:
        return list(sr.unstack(x, axis=axis))
    sizes = 1 if sizes is None else known(sizes)
    if isinstance(sizes, int):
        sizes = [min(sizes, x.shape[axis] - start) for start in range(0, x.shape[axis], sizes)]
    return list(split(x, sizes, axis=axis, outputs=len(sizes)))


@operator("ConcatFromSequence")
def concat_from_sequence(items: list[Value], *, axis: int, new_axis: int = 0) -> Array:
    return sr.stack(items, axis) if new_axis else sr.concatenate(items, axis)


@operator("Optional")
def optional(value: Value = None, *, type: Any = None) -> Value:
    return value


@operator("OptionalHasElement")
def has_element(value: Value = None) -> Value:
    return np.bool(value is not None)


@operator("OptionalGetElement")
def get_element(value: Value) -> Value:
    if value is None:
        raise ValueError("the optional value is empty")
    return value
