"""Chains of nodes that are better run as one."""

from collections.abc import Iterator, Sequence

from onnx import NodeProto


def stabilized(nodes: Sequence[NodeProto]) -> Iterator[NodeProto]:
    """Yield `nodes`, with Log(ReduceSum(Exp(x))) as ReduceLogSumExp.

    That is how a log-softmax is spelled out, and step by step it rounds the logarithm of a share near 1 to zero.
    """
    makers = {(node.domain, node.op_type, name): node for node in nodes for name in node.output}
    for node in nodes:
        total = makers.get(("", "ReduceSum", node.input[0])) if (node.domain, node.op_type) == ("", "Log") else None
        terms = None if total is None else makers.get(("", "Exp", total.input[0]))
        if total is None or terms is None:
            yield node
        else:
            inputs = [terms.input[0], *total.input[1:]]
            yield NodeProto(
                op_type="ReduceLogSumExp", name=node.name, input=inputs, output=node.output, attribute=total.attribute
            )
