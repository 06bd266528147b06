"""Encodes a recipe for the interpreter kernel, which describes the format."""

from collections.abc import Sequence
from math import prod
from struct import Struct
from struct import error as StructError
from typing import NamedTuple

from shaderray._graph.primitives import COPY, GATHER, MATMUL, PAD, REDUCE, SCATTER, STORED
from shaderray._graph.recipe import Form, Recipe
from shaderray._graph.view import Shape, collapse_axes, contiguous_strides
from shaderray._kernels.fold import tiny_levels
from shaderray._kernels.interpreter import MOST_AXES, MOST_OPERANDS, MOST_WORDS, counts_word
from shaderray._runtime.opcodes import Opcodes

_MOST_EFFORT = 56_000  # of a launch: software drivers end a thread at 65,535 loop turns

_QUAD, _SIZE = Struct("4i").pack, Struct("if8x").pack


class Instruction(NamedTuple):
    owner: Opcodes  # which has given it its number
    words: bytes  # all but the places of its result and operands; empty if the interpreter cannot run it
    number: int = 0  # of its opcode
    load: float = 0.0  # the share of a launch that it takes
    is_everyday: bool = False


def encode(recipe: Recipe, codes: Opcodes, largest: int, region: Form | None = None) -> Instruction:
    """Encode an operation whose result is dense; or a map or a scatter that writes a `region`.

    The operands of a gather or a scatter are in the interpreter's order, the indices first.
    """
    op, join, dtype, shape, forms = recipe.op, None, recipe.dtype, recipe.shape, list(recipe.forms)
    result = contiguous_strides(shape) if region is None else region[2]
    indexed: list[tuple[int, int]] = []  # sizes and strides
    if op == REDUCE and (recipe.attr.op, dtype.kind) != ("multiply", "c"):  # which the kernels order otherwise
        op, join, shape = COPY, recipe.attr.op, forms[0][1]
    elif op == MATMUL:
        (_, _, a), (_, sizes, b), (rows, inner, columns) = *forms, recipe.attr
        batch = len(shape) - rows - columns
        op, join, shape = "multiply", "add", shape + sizes[batch : batch + inner]
        a = a[: batch + rows] + (0,) * columns + a[batch + rows :]
        b = b[:batch] + (0,) * rows + b[batch + inner :] + b[batch : batch + inner]
        forms = [(dtype, shape, a), (dtype, shape, b)]
    elif op in (GATHER, SCATTER):
        count, (_, sizes, strides) = len(forms) - 1, region or forms[-1]
        indexed = [(size, stride if size > 1 else 0) for size, stride in zip(sizes[:count], strides)]
        if op == GATHER:
            forms[-1] = dtype, shape, strides[count:]
        else:
            result = strides[count:]
    elif op in STORED or op == PAD:
        return Instruction(codes, b"")
    size = prod(shape)
    if (
        not 0 < size <= largest
        or len(forms) > MOST_OPERANDS
        or any((n | abs(step) * dtype.itemsize) >> 31 for n, step in indexed)
    ):
        return Instruction(codes, b"")

    code, terms = codes[op, join, dtype, *[form[0] for form in forms]], size // recipe.size
    levels = tiny_levels(terms)
    rounds = -(-(recipe.size << levels) // codes.target.threads)
    places = [(dtype, shape, result + (0,) * (len(shape) - len(result))), *forms]
    try:
        inner_axes, quads = _axes(shape, places)
    except StructError:  # a stride of 2 GiB or more
        return Instruction(codes, b"")
    if indexed:
        quads.append(
            _QUAD(
                *[word for length, step in indexed for word in (length, step * dtype.itemsize)],
                *[0, 0] * (2 - len(indexed)),
            )
        )
    load = max(
        4 * (len(quads) + 3 + len(forms)) / MOST_WORDS, code.effort * ((size >> 8) + (8 if join else 1)) / _MOST_EFFORT
    )
    if load > 1 or inner_axes > MOST_AXES:
        return Instruction(codes, b"")
    head = _QUAD(code.layout, recipe.size, terms, counts_word(inner_axes, levels, rounds, 1 + len(quads)))
    return Instruction(codes, b"".join([head, *quads]), code.number, load, code.is_everyday)


def _axes(shape: Shape, places: Sequence[Form]) -> tuple[int, list[bytes]]:
    """Return the number of inner axes, and the quads of all."""
    sizes, axes = collapse_axes(shape, [form[2] for form in places]) if len(shape) > 1 else (shape, (0,))
    unused = [0] * (4 - len(places))
    quads: list[bytes] = []
    for size, axis in zip(sizes[::-1], axes[::-1]):
        step = size > 1  # or else its stride may be of any size
        quads += _SIZE(size, 1 / size), _QUAD(*[form[2][axis] * form[0].itemsize * step for form in places], *unused)
    return max(len(sizes) - 1, 0), [*quads[:-2], quads[-1]] if quads else [bytes(16)]
