"""Finishes pending work in NumPy, when its device has no memory left to do so."""

from operator import attrgetter

from shaderray._compiler.snapshot import pending_nodes
from shaderray._devices import registry
from shaderray._graph.node import Cell, Node
from shaderray._graph.primitives import SCALAR
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import contiguous
from shaderray._runtime.transfers import download, upload

MOVING = "moving an array"


def on_cpu(cell: Cell) -> Cell:
    """Return a cell of the same values on the cpu device, which runs every primitive in NumPy."""
    cpu = registry.resolve("cpu")
    twins: dict[Node, Node] = {}

    def twin(node: Node) -> Node:
        if node not in twins:
            if node.op == SCALAR:
                twins[node] = Node(SCALAR, node.dtype, node.shape, cpu, attr=node.attr)
                twins[node].buffer = node.buffer
            else:
                data = download(Cell(node), contiguous(node.dtype, node.shape), MOVING, Purpose.HANDING_OVER)
                twins[node] = upload(cpu, data, node.dtype, MOVING)
        return twins[node]

    with cell.node.device._backend.lock:
        for node in sorted(pending_nodes([cell.node]), key=attrgetter("serial")):
            inputs = tuple((twin(source), view) for source, view in node.inputs)
            twins[node] = Node(node.op, node.dtype, node.shape, cpu, inputs, node.attr)
        return Cell(twin(cell.node))
