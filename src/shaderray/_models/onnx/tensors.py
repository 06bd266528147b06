"""ONNX's element types and tensors."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from shaderray._graph import dtypes
from shaderray._models.errors import within
from shaderray._models.files import Span, beside, element_count, read_spans
from shaderray._models.onnx.wire import OWN_FILE

_DTYPES = {helper.np_dtype_to_tensor_dtype(dtype): dtype for dtype in dtypes.ALL}


def dtype_of(code: int) -> dtypes.DType:
    if code not in _DTYPES:
        name = TensorProto.DataType.Name(code).lower() if code in TensorProto.DataType.values() else code
        raise NotImplementedError(f"type {name}")
    return _DTYPES[code]


def read_tensor(tensor: TensorProto, model: Path) -> NDArray[Any]:
    with within(f"the tensor {tensor.name!r}"):
        dtype, shape = dtype_of(tensor.data_type), tuple(tensor.dims)
        size = element_count(shape) * dtype.itemsize
        if tensor.data_location != TensorProto.EXTERNAL:
            return np.asarray(numpy_helper.to_array(tensor))
        entries = {entry.key: entry.value for entry in tensor.external_data}
        if (length := int(entries.get("length", size))) != size:
            raise ValueError(f"{dtype} of shape {shape} needs {size:,} bytes, but it has {length:,}")
        if not entries.keys() & {OWN_FILE, "location"}:
            raise ValueError("its external data has no location")
        path = model if OWN_FILE in entries else beside(model, entries["location"])
        return read_spans([Span(path, int(entries.get("offset", 0)), size)]).view(dtype).reshape(shape)
