"""Every operator by its name, and the forms of them that we lack."""

from collections.abc import Iterator

from shaderray._models.errors import within
from shaderray._models.tfjs.nodes import Node
from shaderray._models.tfjs.operators import (
    control,
    creation,
    elementwise,
    images,
    indexing,
    lists,
    networks,
    reductions,
    shapes,
)

_FAMILIES = (control, creation, elementwise, images, indexing, lists, networks, reductions, shapes)
OPERATORS = {name: function for family in _FAMILIES for name, function in family.OPERATORS.items()}


def unsupported(node: Node) -> Iterator[str]:
    """Yield what we lack to run `node`."""
    with within(node):
        if node.op not in OPERATORS and node.op not in ("Const", "Placeholder"):
            yield node.op
            return
        for kind in filter(None, map(node.attribute, ("dtype", "DstT"))):
            if not kind.is_numeric:
                yield f"{node.op} of DT_{kind.name}"
        yield from (f"{node.op} with {part}" for part in node.attribute("fused_ops", []) if part not in networks.FUSED)
        if node.attribute("data_format", "NHWC") not in ("NHWC", "NCHW", "NDHWC", "NCDHW"):
            yield f"{node.op} in {node.attribute('data_format')}"
