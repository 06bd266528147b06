"""The weights of a model. A step reads each anew in every call, so it can be replaced, or kept packed until then."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import shaderray as sr
from shaderray import Array
from shaderray._devices.registry import resolve, using
from shaderray._models.values import Value, is_small

_replacements: ContextVar[Mapping[str, Array]] = ContextVar("replacements")


@dataclass(frozen=True, eq=False)
class Weight:
    """With no name it is none of `model.weights`. What `unpack` returns is pending, and fuses into its reader."""

    name: str
    stored: Array
    unpack: Callable[[Array], Array] | None = None

    def original(self) -> Array:
        return self.stored if self.unpack is None else self.unpack(self.stored)


def constant(
    name: str,
    data: NDArray[Any],
    unpack: Callable[[Array], Array] | None = None,
    is_learned: Callable[[str], bool] | None = None,
) -> Value:
    """Return a tensor of a file as a weight, or as a plain value.

    Its floats get its name only with `is_learned`, which also tells whether a small one is to leave the host.
    """
    with using(resolve("cpu")):  # which is lazy, so only a small one is unpacked here
        values = data if unpack is None else unpack(sr.empty(data.shape, data.dtype))
        small = None if not is_small(values) else data if unpack is None else np.asarray(unpack(sr.asarray(data)))
    is_named = is_learned is not None and values.dtype.kind in "fc"
    if small is not None:
        return Weight(name, sr.asarray(small)) if is_named and is_learned and small.ndim and is_learned(name) else small
    return Weight(name * is_named, sr.asarray(data), unpack) if is_named or unpack else sr.asarray(data)


def present(value: Value) -> Value:
    """Return the array that a weight stands for in this call, and any other value as it is."""
    if type(value) is not Weight:
        return value
    replaced = _replacements.get({})
    return replaced[value.name] if value.name in replaced else value.original()


@contextmanager
def replacing(weights: Mapping[str, Array]) -> Iterator[None]:
    token = _replacements.set(weights)
    try:
        yield
    finally:
        _replacements.reset(token)


class Wiring(NamedTuple):
    """A node of either format."""

    op: str
    inputs: Sequence[str]
    outputs: Sequence[str]


_MEASURING = {"Rank", "Shape", "ShapeN", "Size"}
_MOVING = {"Cast", "ExpandDims", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}
_LEARNING = frozenset(
    """Add AddV2 Attention BatchMatMul BatchMatMulV2 BatchNormalization BiasAdd BiasGelu Concat ConcatV2 Conv Conv2D
    Conv2DBackpropInput Conv3D ConvTranspose DepthwiseConv2dNative Div Einsum EmbedLayerNormalization FastGelu
    FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 FusedConv FusedDepthwiseConv2dNative FusedGemm FusedMatMul GRU
    Gather GatherV2 Gemm GroupNormalization InstanceNormalization LSTM LayerNormalization MatMul MatMulNBits Mul
    MultiHeadAttention PRelu Prelu RMSNormalization RNN RealDiv SimplifiedLayerNormalization SkipLayerNormalization
    SkipSimplifiedLayerNormalization Sub _FusedConv2D _FusedMatMul""".split()
)


def meeting_data(nodes: Iterable[Wiring], inputs: Iterable[str]) -> Callable[[str], bool]:
    """Return a test of whether only layers read a constant, beside values that come from the elements of `inputs`.

    That tells a short bias from the scales of a resize, whose values the host needs.
    """
    readers = defaultdict(list)
    for node in nodes:
        for name in filter(None, node.inputs):
            readers[name].append(node)

    def reached(starts: Iterable[str], passes: Callable[[str], bool]) -> set[str]:
        found, queue = set(starts), list(starts)
        for name in queue:
            new = {output for node in readers[name] if passes(node.op) for output in node.outputs} - found
            found |= new
            queue += new
        return found

    data = reached(list(inputs), lambda op: op not in _MEASURING)

    def test(constant: str) -> bool:
        names = reached([constant], _MOVING.__contains__)
        ends = [node for name in names for node in readers[name] if node.op not in _MOVING]
        return bool(ends) and all(node.op in _LEARNING and not data.isdisjoint(node.inputs) for node in ends)

    return test
