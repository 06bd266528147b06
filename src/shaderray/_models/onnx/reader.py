"""Reads an ONNX file into a Model."""

from collections.abc import Iterator
from pathlib import Path

from onnx import ValueInfoProto, defs

from shaderray._models.errors import refuse_unsupported
from shaderray._models.model import Model, Port
from shaderray._models.onnx.tensors import dtype_of
from shaderray._models.onnx.translation import Scope, lacking_type, opset_of, wiring
from shaderray._models.onnx.wire import parse
from shaderray._models.weights import meeting_data


def _lacking(value: ValueInfoProto) -> Iterator[str]:
    if (kind := value.type.WhichOneof("value")) not in (None, "tensor_type"):
        yield f"inputs or outputs of {kind.replace('_', ' ')}"
    elif value.type.tensor_type.elem_type:
        yield from lacking_type(value.type.tensor_type.elem_type)


def _port(value: ValueInfoProto) -> Port:
    tensor = value.type.tensor_type
    # Some exporters write a size that may vary as -1.
    sizes = [
        x.dim_value if x.HasField("dim_value") and x.dim_value >= 0 else x.dim_param or None for x in tensor.shape.dim
    ]
    shape = tuple(sizes) if tensor.HasField("shape") else None
    return Port(value.name, shape, dtype_of(tensor.elem_type) if tensor.elem_type else None)


def read(path: Path) -> Model:
    model = parse(path)
    graph, opset = model.graph, opset_of(model.opset_import)
    if opset > defs.onnx_opset_version():
        raise NotImplementedError(
            f"opset {opset} is unsupported: the onnx package knows up to {defs.onnx_opset_version()}, so upgrade it"
        )
    scope = Scope(path, opset, {(x.domain, x.name, x.overload): x for x in model.functions})
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]  # old exporters list the weights too
    refuse_unsupported([*scope.lacking_in(graph), *(name for x in (*inputs, *graph.output) for name in _lacking(x))])
    names = [value.name for value in inputs]
    constants = scope.initializers(graph, meeting_data(wiring(graph), names))
    function = scope.graph(graph, names, constants)
    return Model(path, list(map(_port, inputs)), list(map(_port, graph.output)), function, constants.values())
