"""ONNX's element types and tensors."""

from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from shaderray._array.ndarray import Array
from shaderray._graph import dtypes
from shaderray._models.errors import within
from shaderray._models.files import Span, beside, element_count, read_spans
from shaderray._models.onnx.wire import OWN_FILE
from shaderray._models.shared.packing import from_bfloat16, unpacked

_DTYPES = {helper.np_dtype_to_tensor_dtype(dtype): dtype for dtype in dtypes.ALL}
# The types that only an initializer may have, with their bits and whether they are signed.
PACKED = {TensorProto.BFLOAT16: (16, True), TensorProto.INT4: (4, True), TensorProto.UINT4: (4, False)}


def type_name(code: int) -> str:
    return str(TensorProto.DataType.Name(code).lower() if code in TensorProto.DataType.values() else code)


def dtype_of(code: int) -> dtypes.DType:
    if code not in _DTYPES:
        raise NotImplementedError(f"type {type_name(code)}")
    return _DTYPES[code]


def _external(tensor: TensorProto, model: Path, kind: object, size: int) -> NDArray[np.uint8]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    if (length := int(entries.get("length", size))) != size:
        raise ValueError(f"{kind} of shape {tuple(tensor.dims)} needs {size:,} bytes, but it has {length:,}")
    if not entries.keys() & {OWN_FILE, "location"}:
        raise ValueError("its external data has no location")
    path = model if OWN_FILE in entries else beside(model, entries["location"])
    return read_spans([Span(path, int(entries.get("offset", 0)), size)])


def read_tensor(tensor: TensorProto, model: Path) -> NDArray[Any]:
    with within(f"the tensor {tensor.name!r}"):
        dtype, shape = dtype_of(tensor.data_type), tuple(tensor.dims)
        size = element_count(shape) * dtype.itemsize
        if tensor.data_location != TensorProto.EXTERNAL:
            return np.asarray(numpy_helper.to_array(tensor))
        return _external(tensor, model, dtype, size).view(dtype).reshape(shape)


def _integers(bits: int, is_signed: bool, shape: tuple[int, ...], words: Array) -> Array:
    return unpacked(words, bits, prod(shape), is_signed).astype(np.int8).reshape(shape)


def read_packed(tensor: TensorProto, model: Path) -> tuple[NDArray[Any], Callable[[Array], Array]]:
    """Return the memory of a tensor of one of the `PACKED` types, and what makes float32 or int8 of that."""
    with within(f"the tensor {tensor.name!r}"):
        name, shape, (bits, is_signed) = type_name(tensor.data_type), tuple(tensor.dims), PACKED[tensor.data_type]
        size = -(-element_count(shape) * bits // 8)
        if tensor.data_location == TensorProto.EXTERNAL:
            data = _external(tensor, model, name, size)
        else:
            data = np.frombuffer(
                tensor.raw_data or numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data, "u1"
            )
        if data.size != size:
            raise ValueError(f"{name} of shape {shape} needs {size:,} bytes, but it has {data.size:,}")
    if tensor.data_type == TensorProto.BFLOAT16:
        return data.view(np.uint16).reshape(shape), from_bfloat16
    return (np.pad(data, (0, -size % 4)) if size % 4 else data).view(np.uint32), partial(
        _integers, bits, is_signed, shape
    )
