"""Chains of nodes that are better run as one."""

from collections.abc import Iterator, Sequence

from onnx import NodeProto

PHASE = "shaderray.Phase"  # an operator of our own

_Makers = dict[str, NodeProto]


def _maker(makers: _Makers, name: str, *ops: str) -> NodeProto | None:
    return makers[name] if name in makers and makers[name].op_type in ops else None


def _log_sum(node: NodeProto, makers: _Makers) -> NodeProto | None:
    """Log(ReduceSum(Exp(x))) spells a log-softmax, and in steps it rounds the logarithm of a share near 1 to zero."""
    total = _maker(makers, node.input[0], "ReduceSum")
    if total is None or (terms := _maker(makers, total.input[0], "Exp")) is None:
        return None
    return NodeProto(op_type="ReduceLogSumExp", input=[terms.input[0], *total.input[1:]], attribute=total.attribute)


def _is_of_spectrum(name: str, makers: _Makers) -> bool:
    seen = set()
    while name not in seen and (node := _maker(makers, name, "Gather", "Reshape", "Slice", "Squeeze", "Transpose")):
        seen.add(name)
        name = node.input[0]
    return _maker(makers, name, "DFT", "STFT") is not None


def _phase(node: NodeProto, makers: _Makers) -> NodeProto | None:
    """Atan(Div(imaginary, real)) spells a spectrum's phase. It counts on rounding noise where we give exact zeros."""
    ratio = _maker(makers, node.input[0], "Div")
    if ratio is None or not all(_is_of_spectrum(name, makers) for name in ratio.input):
        return None
    domain, op = PHASE.split(".")
    return NodeProto(domain=domain, op_type=op, input=ratio.input)


_BY_LAST_NODE = {"Atan": _phase, "Log": _log_sum}


def stabilized(nodes: Sequence[NodeProto]) -> Iterator[NodeProto]:
    """Yield `nodes`, with one that does it all in place of the last of each such chain."""
    makers = {name: node for node in nodes for name in node.output if not node.domain}
    for node in nodes:
        rule = None if node.domain else _BY_LAST_NODE.get(node.op_type)
        if rule is None or (whole := rule(node, makers)) is None:
            yield node
        else:
            whole.MergeFrom(NodeProto(name=node.name, output=node.output))
            yield whole
