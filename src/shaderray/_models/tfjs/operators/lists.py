"""Tensor lists and tensor arrays. Both are immutable values here: an array travels as its `flow`, not its handle."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import shaderray as sr
from shaderray._graph.dtypes import DType
from shaderray._models.tfjs.nodes import Type
from shaderray._models.tfjs.operators.shapes import split_v
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value, folded, known, known_item, known_list

_Shape = Sequence[int | None] | None


@dataclass(frozen=True)
class TensorList:
    dtype: DType
    shape: _Shape  # of an item, as far as it was declared
    length: int = 0
    grows: bool = False
    items: Mapping[int, Value] = field(default_factory=dict)  # one that was never set is zeros

    def written(self, indices: Sequence[int], values: Iterable[Value]) -> "TensorList":
        length = max([self.length, *(index + 1 for index in indices if self.grows)])
        longer = replace(self, length=length, items={**self.items, **dict(zip(indices, values, strict=True))})
        longer.require(indices)
        return longer

    def require(self, indices: Iterable[int]) -> None:
        for index in indices:
            if not 0 <= index < self.length:
                raise IndexError(f"index {index} is out of range for a list of {self.length} tensors")

    def item_shape(self, hint: _Shape) -> tuple[Any, ...]:
        shapes = [shape for shape in (self.shape, hint) if shape is not None]
        shapes += [next(iter(self.items.values())).shape] if self.items else []
        sizes = tuple(next((size for size in axis if size is not None), None) for axis in zip(*shapes, strict=True))
        if not shapes or None in sizes:
            raise ValueError("an item of a list is read, but none was set and their shape is not declared")
        return sizes

    def read(self, index: int, hint: _Shape = None) -> Value:
        self.require([index])
        return self.items[index] if index in self.items else np.zeros(self.item_shape(hint), self.dtype)

    def stacked(self, indices: Sequence[int], hint: _Shape) -> Value:
        if not indices:
            return np.zeros((0, *self.item_shape(hint)), self.dtype)
        return folded(lambda *items: sr.stack(items), [self.read(index, hint) for index in indices])[0]

    def joined(self, hint: _Shape) -> tuple[Value, Value]:
        """Return the items end to end, and the length of each."""
        items = [self.read(index, hint) for index in range(self.length)]
        lengths = np.array([len(item) for item in items], np.int32)
        if not items:
            return np.zeros(self.item_shape((0, *(hint or self.shape or ())[1:])), self.dtype), lengths
        return folded(lambda *items: sr.concatenate(items), items)[0], lengths

    def resized(self, length: int) -> "TensorList":
        if length < 0:
            raise ValueError(f"a list cannot have {length} items")
        return replace(self, length=length, items={k: item for k, item in self.items.items() if k < length})


def _declared(shape: Value) -> _Shape:
    """Return a shape that is given as a tensor: -1 is an unknown size, and as a scalar an unknown rank."""
    return None if shape is None or not shape.ndim else [None if size < 0 else size for size in known(shape)]


def _pieces(x: Value, lengths: Value) -> Sequence[Value]:
    return folded(split_v, [x, lengths, np.array(0)]) if lengths.size else ()


def _list_of(items: Sequence[Value], dtype: DType, shape: _Shape) -> TensorList:
    return TensorList(dtype, shape, len(items), items=dict(enumerate(items)))


def _rows(x: Value) -> list[Value]:
    return [x[k, ...] for k in range(len(x))]


def reserve(shape: Value, count: Value, *, element_dtype: Type) -> TensorList:
    return TensorList(element_dtype.dtype, _declared(shape)).resized(known_item(count))


def set_item(items: TensorList, index: Value, x: Value, *, resize_if_index_out_of_bounds: bool = False) -> TensorList:
    return replace(items, grows=resize_if_index_out_of_bounds).written([known_item(index)], [x])


def scatter_into(items: TensorList, x: Value, indices: Value) -> TensorList:
    return replace(items, grows=True).written(known_list(indices), _rows(x))


def scatter(x: Value, indices: Value, shape: Value, count: Value = None) -> TensorList:
    return scatter_into(TensorList(x.dtype, _declared(shape), max(known_item(count, 0), 0)), x, indices)


def pop_back(items: TensorList, shape: Value) -> tuple[TensorList, Value]:
    last = items.read(items.length - 1, _declared(shape))
    return items.resized(items.length - 1), last


def new_array(
    size: Value, *, dtype: Type, element_shape: _Shape = None, dynamic_size: bool = False
) -> tuple[None, TensorList]:
    return None, TensorList(dtype.dtype, element_shape, grows=dynamic_size).resized(known_item(size))


OPERATORS: dict[str, Operator] = {
    "EmptyTensorList": lambda shape, _, *, element_dtype: TensorList(element_dtype.dtype, _declared(shape)),
    "TensorListConcat": lambda items, *, element_shape=None: items.joined(element_shape),
    "TensorListConcatV2": lambda items, shape, _: items.joined(_declared(shape)),
    "TensorListFromTensor": lambda x, _: _list_of(_rows(x), x.dtype, x.shape[1:]),
    "TensorListGather": lambda items, indices, shape: items.stacked(known_list(indices), _declared(shape)),
    "TensorListGetItem": lambda items, index, shape: items.read(known_item(index), _declared(shape)),
    "TensorListLength": lambda items: np.int32(items.length),
    "TensorListPopBack": pop_back,
    "TensorListPushBack": lambda items, x: replace(items, grows=True).written([items.length], [x]),
    "TensorListReserve": reserve,
    "TensorListResize": lambda items, size: items.resized(known_item(size)),
    "TensorListScatter": scatter,
    "TensorListScatterIntoExistingList": scatter_into,
    "TensorListScatterV2": scatter,
    "TensorListSetItem": set_item,
    "TensorListSplit": lambda x, shape, lengths: _list_of(_pieces(x, lengths), x.dtype, _declared(shape)),
    "TensorListStack": lambda items, shape: items.stacked(range(items.length), _declared(shape)),
    "TensorArrayV3": new_array,
    "TensorArrayCloseV3": lambda _: (),
    "TensorArrayConcatV3": lambda _, flow: flow.joined(None),
    "TensorArrayGatherV3": lambda _, indices, flow, *, element_shape=None: flow.stacked(known(indices), element_shape),
    "TensorArrayReadV3": lambda _, index, flow: flow.read(known_item(index)),
    "TensorArrayScatterV3": lambda _, indices, x, flow: flow.written(known_list(indices), _rows(x)),
    "TensorArraySizeV3": lambda _, flow: np.int32(flow.length),
    "TensorArraySplitV3": lambda _, x, lengths, flow: flow.written(range(len(lengths)), _pieces(x, lengths)),
    "TensorArrayWriteV3": lambda _, index, x, flow: flow.written([known_item(index)], [x]),
}
