"""The nodes of a TensorFlow graph, read from the JSON form of its protocol buffers."""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shaderray._graph.dtypes import DType

# In TensorFlow's order, as old files give a type by its number.
_TYPES = (
    "INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16 QINT16 "
    "QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64"
).split()
_NARROW = {"HALF": "float16", "UINT8": "uint8", "INT8": "int8", "UINT16": "uint16", "INT16": "int16"}
_CARRIERS = {
    **dict.fromkeys(("FLOAT", "DOUBLE", "HALF"), "float32"),
    **dict.fromkeys(("INT32", "INT64", "UINT8", "INT8", "UINT16", "INT16"), "int32"),
    **dict.fromkeys(("COMPLEX64", "COMPLEX128"), "complex64"),
    "BOOL": "bool",
}

# Inside a function, an output goes by its name. These are the names that stand for other outputs than the first.
_LATER_OUTPUTS = {
    "ListDiff": ("idx",),
    "MaxPoolWithArgmax": ("argmax",),
    "Merge": ("value_index",),
    "NonMaxSuppressionV4": ("valid_outputs",),
    "NonMaxSuppressionV5": ("selected_scores", "valid_outputs"),
    "SparseFillEmptyRows": ("output_values", "empty_row_indicator", "reverse_index_map"),
    "SparseReshape": ("output_shape",),
    "Switch": ("output_true",),
    "TensorArrayV3": ("flow",),
    "TensorListPopBack": ("tensor",),
    **dict.fromkeys(("TopK", "TopKV2"), ("indices",)),
    **dict.fromkeys(("Unique", "UniqueV2"), ("idx",)),
    **dict.fromkeys(("TensorArrayConcatV3", "TensorListConcat", "TensorListConcatV2"), ("lengths",)),
    **dict.fromkeys(
        ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
        ("batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"),
    ),
}
_MOST_OUTPUTS = 2**16


class Type(NamedTuple):
    """A TensorFlow type. The format stores four dtypes, and computes in them: int32 stands for int64 and uint8 too."""

    name: str

    @classmethod
    def of(cls, saved: str | int) -> "Type":
        return cls(_TYPES[int(saved)] if saved in range(len(_TYPES)) else str(saved).removeprefix("DT_"))

    @property
    def is_numeric(self) -> bool:
        return self.name in _CARRIERS

    @property
    def dtype(self) -> DType:
        if not self.is_numeric:
            raise NotImplementedError(f"arrays cannot be of the type DT_{self.name}")
        return np.dtype(_CARRIERS[self.name])

    @property
    def narrowest(self) -> DType:
        """The dtype that rounds or wraps a value as a cast to this type does."""
        return np.dtype(_NARROW.get(self.name, self.dtype))


class FunctionName(str):
    """An attribute that refers to a function of the graph's library."""


def shape_of(saved: Mapping[str, Any] | None) -> tuple[int | None, ...] | None:
    if saved is None or saved.get("unknownRank"):
        return None
    sizes = (int(dim.get("size", 0)) for dim in saved.get("dim", []))
    return tuple(None if size < 0 else size for size in sizes)


def _text(saved: str | list[int]) -> str:
    return (b64decode(saved, validate=True) if isinstance(saved, str) else bytes(iter(saved))).decode()


_KINDS: dict[str, Callable[[Any], Any]] = {
    "b": bool,
    "f": float,
    "func": lambda saved: FunctionName(saved["name"]),
    "i": int,
    "list": lambda saved: [_KINDS[kind](item) for kind, items in saved.items() for item in items],
    "s": _text,
    "shape": shape_of,
    "type": Type.of,
}


class Node(NamedTuple):
    """A tensor is called "node:position". That a node has run is a value too, "^node"."""

    name: str
    op: str
    inputs: tuple[str, ...]
    controls: tuple[str, ...]
    attributes: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.op} {self.name!r}"

    def attribute(self, name: str, default: Any = None) -> Any:
        saved = self.attributes.get(name, {})
        return next((decode(saved[kind]) for kind, decode in _KINDS.items() if kind in saved), default)


def maker_of(value: str) -> str:
    return value[1:] if value.startswith("^") else value.rpartition(":")[0]


def tensor_name(reference: str, ops: Mapping[str, str]) -> str:
    """Return the one name for "node", "node:1" or "node:output:1". `ops` holds the operator of each node."""
    node, *rest = reference.split(":")
    position, later = int(rest[-1]) if rest else 0, _LATER_OUTPUTS.get(ops.get(node, ""), ())
    if len(rest) == 2 and rest[0] in later:
        position += 1 + later.index(rest[0])
    if not 0 <= position < _MOST_OUTPUTS:
        raise ValueError(f"no operator has the output {reference!r}")
    return f"{node}:{position}"


def _is_node(saved: Any) -> bool:
    if not isinstance(saved, dict) or not isinstance(references := saved.get("input") or [], list):
        return False
    has_names = all(isinstance(text, str) for text in (saved.get("name"), saved.get("op"), *references))
    return has_names and isinstance(saved.get("attr") or {}, dict)


def read_nodes(saved: Sequence[Mapping[str, Any]]) -> dict[str, Node]:
    for node in saved:
        if not _is_node(node):
            raise ValueError(f"a node needs a name, an op and a list of names for its input, unlike {node!s:.200}")
    ops, nodes = {node["name"]: node["op"] for node in saved}, {}
    for node in saved:
        references = node.get("input") or []
        if node["name"] in nodes:
            raise ValueError(f"two nodes are called {node['name']!r}")
        inputs = tuple(tensor_name(name, ops) for name in references if not name.startswith("^"))
        controls = tuple(name for name in references if name.startswith("^"))
        nodes[node["name"]] = Node(node["name"], node["op"], inputs, controls, node.get("attr") or {})
    return nodes
