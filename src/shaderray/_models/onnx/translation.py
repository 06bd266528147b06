"""From ONNX's nodes to steps. `lacking` goes first, so that a model is refused before any weight is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, OperatorSetIdProto, TensorProto, defs, helper

from shaderray._models.errors import refuse_unsupported, within
from shaderray._models.graph import ModelGraph, Operation
from shaderray._models.onnx.functions import DEFINED, definition, instance, nodes_within
from shaderray._models.onnx.operators import OPERATORS
from shaderray._models.onnx.ranks import RANKS
from shaderray._models.onnx.rewriting import stabilized
from shaderray._models.onnx.tensors import PACKED, dtype_of, read_packed, read_tensor, type_name
from shaderray._models.shared.ranks import with_ranks
from shaderray._models.values import Value, placed
from shaderray._models.weights import Wiring, constant

_STANDARD = ("", "ai.onnx")
_EARLY = {"LayerNormalization": 17}  # onnxruntime writes it in the opsets before that too
_CONVS = ("Conv", "FusedConv")
# 4-bit integers arrive as int8. An operator that has to know their own range, as QuantizeLinear does, is refused.
_TAKE_4_BITS = ("Cast", "DequantizeLinear", "GatherBlockQuantized")


def opset_of(imports: Iterable[OperatorSetIdProto], default: int = 0) -> int:
    return next((entry.version for entry in imports if entry.domain in _STANDARD), default)


def lacking_type(code: int) -> Iterator[str]:
    try:
        dtype_of(code)
    except NotImplementedError as error:
        yield f"tensors of {error}"


def _name(node: NodeProto) -> str:
    """Return the key of a node's operator in the tables."""
    return str(node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}")


def _label(node: NodeProto) -> str:
    return f"{node.op_type} {node.name or next(iter(node.output), '')!r}"


def _plain(attribute: AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRINGS:
        return [item.decode() for item in value]
    return value.decode() if attribute.type == AttributeProto.STRING else value


def _subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == AttributeProto.GRAPH]


def _captured(graphs: Iterable[GraphProto]) -> list[str]:
    """Return the names that subgraphs take from the graphs around them."""
    found: list[str] = []
    for graph in graphs:
        own = {"", *(x.name for x in (*graph.input, *graph.initializer)), *(x for n in graph.node for x in n.output)}
        used = [name for node in graph.node for name in (*node.input, *_captured(_subgraphs(node)))]
        found += [name for name in (*used, *(x.name for x in graph.output)) if name not in own]
    return list(dict.fromkeys(found))


def wiring(graph: GraphProto) -> list[Wiring]:
    return [Wiring(node.op_type, [*node.input, *_captured(_subgraphs(node))], node.output) for node in graph.node]


def _require_form(node: NodeProto, schema: defs.OpSchema) -> None:
    if not schema.min_input <= len(node.input) <= schema.max_input:
        raise ValueError(f"it cannot take {len(node.input)} inputs")
    for formal, name in zip(schema.inputs, node.input):
        if not name and formal.option == defs.OpSchema.FormalParameterOption.Single:
            raise ValueError(f"its input {formal.name} is missing")
    given = {attribute.name: attribute.type for attribute in node.attribute}
    if unknown := given.keys() - schema.attributes.keys():
        raise NotImplementedError(f"attribute {min(unknown)}")
    for name, attribute in schema.attributes.items():
        if given.get(name, None if attribute.required else int(attribute.type)) != int(attribute.type):
            raise ValueError(f"its attribute {name} must be given as {attribute.type.name.lower()}")


def _with_subgraphs(function: Callable[..., Any], count: int, graphs: dict[str, ModelGraph], *values: Value) -> Any:
    """Call `function` on the first `count` values. The others are captured, and go first to each subgraph."""
    return function({name: partial(graph, *values[count:]) for name, graph in graphs.items()})(*values[:count])


def _called(graph: ModelGraph, *values: Value) -> tuple[Value, ...]:
    return graph(*values, *[None] * (len(graph.inputs) - len(values)))


class Scope(NamedTuple):
    """What gives a node its meaning."""

    path: Path
    opset: int
    functions: dict[tuple[str, str, str], FunctionProto]
    callers: tuple[FunctionProto, ...] = ()

    def _inside(self, function: FunctionProto) -> Self:
        return self._replace(opset=opset_of(function.opset_import, self.opset), callers=(*self.callers, function))

    def _own_function(self, node: NodeProto) -> FunctionProto | None:
        function = self.functions.get((node.domain, node.op_type, node.overload))
        if any(function is caller for caller in self.callers):
            raise ValueError(f"the graph has a cycle: the function {node.op_type!r} calls itself")
        return function

    def lacking_in(self, graph: GraphProto) -> Iterator[str]:
        """Yield the operators, forms of them and types that `graph` needs and we lack."""
        yield from ["sparse tensors"] * len(graph.sparse_initializer)
        for tensor in graph.initializer:
            yield from lacking_type(tensor.data_type) if tensor.data_type not in PACKED else ()
        narrow = {
            x.name: x.data_type for x in graph.initializer if x.data_type in (TensorProto.INT4, TensorProto.UINT4)
        }
        for node in nodes_within(graph.node) if narrow else ():
            if node.op_type not in _TAKE_4_BITS:
                yield from (f"{node.op_type} (type {type_name(narrow[x])})" for x in node.input if x in narrow)
        yield from self._lacking(graph.node)

    def _lacking(self, nodes: Iterable[NodeProto]) -> Iterator[str]:
        for node in nodes:
            if (function := self._own_function(node)) is not None:
                yield from self._inside(function)._lacking(instance(function, node).node)
            elif _name(node) not in OPERATORS and _name(node) not in DEFINED:
                yield _name(node)
            else:
                with within(_label(node)):
                    try:
                        self._require_supported(node)
                    except NotImplementedError as error:
                        yield f"{_name(node)} ({error})"
            for graph in _subgraphs(node):
                yield from self.lacking_in(graph)

    def _require_supported(self, node: NodeProto) -> None:
        operator, opset = OPERATORS.get(_name(node)), max(self.opset, _EARLY.get(node.op_type, 0))
        if operator is not None and operator.is_vendors:
            operator.require_form(node.input, node.output, [attribute.name for attribute in node.attribute])
        elif not defs.has(node.op_type, opset) or (operator is not None and self.opset < operator.since):
            raise NotImplementedError(f"opset {self.opset}")
        else:
            _require_form(node, defs.get_schema(node.op_type, opset))
        attributes = {attribute.name: _plain(attribute) for attribute in node.attribute}
        for name, value in attributes.items():
            if isinstance(value, TensorProto) or name in ("output_datatype", "output_type", "softmax_precision"):
                dtype_of(getattr(value, "data_type", value))
        if operator is not None:
            operator.checked(attributes)

    def initializers(self, graph: GraphProto, is_learned: Callable[[str], bool] | None = None) -> dict[str, Value]:
        """With `is_learned`, which judges those of a few elements, the floats are named weights."""
        kernels = {node.input[1] for node in nodes_within(graph.node) if node.op_type in _CONVS and node.input[1:]}
        used = {*(name for node in nodes_within(graph.node) for name in node.input), *(x.name for x in graph.output)}
        found = {}
        for tensor in graph.initializer:
            name, is_packed = tensor.name, tensor.data_type in PACKED
            data, unpack = read_packed(tensor, self.path) if is_packed else (read_tensor(tensor, self.path), None)
            if name in kernels and data.ndim > 2:  # convolution reads fastest with the output channels side by side
                data = np.moveaxis(np.moveaxis(data, (0, 1), (-1, -2)).copy(), (-1, -2), (0, 1))
            found[name] = constant(name, data, unpack, is_learned if name in used else None)
        return found

    def graph(self, graph: GraphProto, inputs: Sequence[str], constants: dict[str, Value] | None = None) -> ModelGraph:
        constants = self.initializers(graph) if constants is None else constants
        return ModelGraph(self._steps(graph.node), constants, inputs, [x.name for x in graph.output])

    def _steps(self, nodes: Sequence[NodeProto]) -> list[Operation]:
        return list(map(self._step, stabilized(nodes)))

    def _function(self, function: FunctionProto, call: NodeProto) -> Callable[..., Any]:
        outputs = [own if wanted else "" for own, wanted in zip(function.output, call.output)]
        steps = self._inside(function)._steps(function.node)
        return partial(_called, ModelGraph(steps, {}, function.input, outputs))

    def _as_defined(self, node: NodeProto, *values: Value) -> Any:
        function = definition(node, self.opset, values)
        refuse_unsupported(self._inside(function)._lacking(function.node))
        return self._function(function, node)(*values)

    def _step(self, node: NodeProto) -> Operation:
        label, inputs, outputs = _label(node), tuple(node.input), tuple(node.output)
        with within(label):
            if (function := self._own_function(node)) is not None:
                return Operation(label, self._function(instance(function, node), node), inputs, outputs, False)
            rule = RANKS.get(_name(node))
            if _name(node) in DEFINED:
                return Operation(label, with_ranks(rule, partial(self._as_defined, node)), inputs, outputs, False)
            attributes = {attribute.name: _plain(attribute) for attribute in node.attribute}
            tensors = {name: x for name, x in attributes.items() if isinstance(x, TensorProto)}
            attributes |= {name: placed(read_tensor(x, self.path)) for name, x in tensors.items()}
            operator = OPERATORS[_name(node)]
            bind = partial(operator.bound, opset=self.opset, outputs=len(outputs))
            if not (subgraphs := {name: x for name, x in attributes.items() if isinstance(x, GraphProto)}):
                return Operation(label, with_ranks(rule, bind(attributes)), inputs, outputs, not operator.draws)
            captured = _captured(subgraphs.values())
            graphs = {name: self.graph(x, [*captured, *(i.name for i in x.input)]) for name, x in subgraphs.items()}
            call = partial(_with_subgraphs, lambda bodies: bind(attributes | bodies), len(inputs), graphs)
            return Operation(label, call, (*inputs, *captured), outputs, False)
