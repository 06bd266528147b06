"""The pending nodes that are known to be wanted more than once, so that the next plan through one stores it.

A plan marks what it fused while something else still needed it. Functions and transforms mark what they know will be.
"""

from collections.abc import Container, Iterable
from operator import call
from weakref import ref

from shaderray._graph.node import Node

_marked: set[ref[Node]] = set()


def mark_reused(node: Node) -> None:
    _marked.add(ref(node, _marked.discard))


def forget_reuse(node: Node) -> None:
    _marked.discard(ref(node))


def is_reused(node: Node) -> bool:
    return ref(node) in _marked


def reused_among(nodes: Iterable[Node]) -> Container[Node | None]:
    return {*map(call, _marked.intersection(map(ref, nodes)))} if _marked else ()
