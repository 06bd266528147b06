"""Operators that are defined by other operators: a model's own functions, and those of the standard."""

from collections.abc import Iterable, Iterator, Sequence

from onnx import AttributeProto, FunctionProto, NodeProto, TypeProto, defs, helper

from shaderray._models.values import Value

# The `onnx` package holds their definitions, which need only operators of our table and fuse as well as our own would.
DEFINED = frozenset(
    """AffineGrid Attention BlackmanWindow CausalConvWithState CenterCropPad DynamicQuantizeLinear GeGLU GroupedMatMul
    HammingWindow HannWindow LinearAttention MeanVarianceNormalization NegativeLogLikelihoodLoss Pack
    RotaryEmbedding SoftmaxCrossEntropyLoss SwiGLU Unpack""".split()
)


def nodes_within(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """Yield `nodes`, and those of their subgraphs."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from nodes_within(attribute.g.node)


def instance(function: FunctionProto, call: NodeProto, defaults: Iterable[AttributeProto] = ()) -> FunctionProto:
    """Return `function` with the attributes of `call` in place of its references to them."""
    given = {attribute.name: attribute for attribute in (*defaults, *function.attribute_proto, *call.attribute)}
    result = FunctionProto()
    result.CopyFrom(function)
    for node in list(nodes_within(result.node)):
        for attribute in [attribute for attribute in node.attribute if attribute.ref_attr_name]:
            if attribute.ref_attr_name in given:
                name = attribute.name
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            else:
                node.attribute.remove(attribute)
    return result


def _type_of(value: Value) -> TypeProto:
    if value is None:
        return TypeProto()
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def definition(node: NodeProto, opset: int, values: Sequence[Value]) -> FunctionProto:
    """Return the standard's function for `node`, which may depend on the types and shapes of its inputs."""
    schema = defs.get_schema(node.op_type, opset)
    if schema.has_function:
        text = schema.get_function_with_opset_version(schema.function_opset_versions[-1])
    else:
        version = schema.context_dependent_function_opset_versions[-1]
        types = [_type_of(value).SerializeToString() for value in values]
        text = schema.get_context_dependent_function_with_opset_version(version, node.SerializeToString(), types)
    if not text:
        raise ValueError("the standard does not define it for these attributes and inputs")
    defaults = [attribute.default_value for attribute in schema.attributes.values() if attribute.default_value.name]
    return instance(FunctionProto.FromString(text), node, defaults)
