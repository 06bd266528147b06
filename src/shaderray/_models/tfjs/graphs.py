"""Graph models: binds each node that an output needs to its operator, and each function of the library to a graph."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import shaderray as sr
from shaderray._models.errors import refuse_unsupported, within
from shaderray._models.graph import ModelGraph, Operation
from shaderray._models.model import Function, Port
from shaderray._models.shared.ranks import with_ranks
from shaderray._models.tfjs import dataflow
from shaderray._models.tfjs.nodes import FunctionName, Node, Type, maker_of, read_nodes, shape_of, tensor_name
from shaderray._models.tfjs.operators.ranks import RANKS
from shaderray._models.tfjs.operators.table import OPERATORS, unsupported
from shaderray._models.tfjs.signatures import options_of, require_arguments
from shaderray._models.tfjs.weights import Weights
from shaderray._models.values import Value
from shaderray._models.weights import Wiring, meeting_data

_NO_RESULTS = ("Assert", "Const", "NoOp", "Placeholder")


class _Body(NamedTuple):
    """The nodes that a model or a function needs, and its inputs and outputs."""

    nodes: Mapping[str, Node]
    conditional: Collection[str]
    inputs: Sequence[str]
    outputs: Sequence[str]


def _pruned(nodes: Mapping[str, Node], inputs: Sequence[str], outputs: Sequence[str]) -> _Body:
    conditional = dataflow.conditional(nodes)
    nodes = {
        name: node._replace(controls=tuple(value for value in node.controls if maker_of(value) in conditional))
        for name, node in nodes.items()
    }

    def makers(values: Sequence[str]) -> list[str]:
        return [maker_of(value) for value in values if value not in inputs and maker_of(value) in nodes]

    needed = dataflow.reached(makers(outputs), lambda name: makers(nodes[name].inputs + nodes[name].controls))
    return _Body({name: node for name, node in nodes.items() if name in needed}, conditional, inputs, outputs)


def _function_body(saved: Mapping[str, Any]) -> _Body:
    nodes, signature = read_nodes(saved.get("nodeDef") or []), saved["signature"]
    ops = {name: node.op for name, node in nodes.items()}
    inputs = [tensor_name(argument["name"], ops) for argument in signature.get("inputArg", [])]
    outputs = [tensor_name(saved["ret"][result["name"]], ops) for result in signature.get("outputArg", [])]
    return _pruned(nodes, inputs, outputs)


def _options(node: Node) -> dict[str, Any]:
    """Return the attributes that the node's operator takes."""
    with within(node):
        given = {name: node.attribute(name) for name in options_of(OPERATORS[node.op])}
    return {name: value for name, value in given.items() if value is not None}


def _called(body: _Body) -> Iterator[str]:
    for node in body.nodes.values():
        for value in _options(node).values() if node.op in OPERATORS else ():
            yield from (name for name in (value if type(value) is list else [value]) if type(name) is FunctionName)


class _Builder:
    def __init__(self, main: _Body, library: Sequence[Mapping[str, Any]], weights: Weights) -> None:
        saved = {function["signature"]["name"]: function for function in library}
        self._weights, self.bodies = weights, dict[str, _Body]()
        self._graphs: dict[str, ModelGraph | None] = {}

        def callees(name: str) -> Iterator[str]:
            with within(f"the function {name!r}"):
                if name not in saved:
                    raise ValueError("the library lacks it")
                self.bodies[name] = _function_body(saved[name])
            return _called(self.bodies[name])

        dataflow.reached(_called(main), callees)

    def graph(self, body: _Body) -> ModelGraph:
        outputs: dict[str, list[str]] = defaultdict(list)
        for value in (*body.outputs, *(value for node in body.nodes.values() for value in node.inputs)):
            names, position = outputs[maker_of(value)], int(value.rpartition(":")[2])
            names += [""] * (position + 1 - len(names))
            names[position] = "" if value in body.inputs else value
        wiring = [Wiring(node.op, node.inputs, outputs[name]) for name, node in body.nodes.items()]
        meets_data = meeting_data(wiring, body.inputs)
        read = partial(self._weights.read, is_learned=lambda name: meets_data(f"{name}:0"))
        constants: dict[str, Value] = {}
        steps: dict[str, Operation] = {}
        for name, node in body.nodes.items():
            if node.op == "Const" and not node.controls:
                constants[f"{name}:0"] = read(name)
            else:
                if node.op == "Const":  # in a branch, where it may be dead
                    constants[f"{name}:weight"] = read(name)
                step = self._step(node, tuple(outputs[name]))
                steps[name] = dataflow.guarded(step, node) if name in body.conditional else step
        return ModelGraph(dataflow.with_loops(steps, body.nodes, constants), constants, body.inputs, body.outputs)

    def _step(self, node: Node, outputs: tuple[str, ...]) -> Operation:
        if node.op == "Const":
            return Operation(str(node), OPERATORS["Identity"], (f"{node.name}:weight",), outputs)
        function, saved = OPERATORS[node.op], _options(node)
        with within(node):
            options = {name: self._resolved(value) for name, value in saved.items()}
            if "rng" in options_of(function):
                seeds = [node.attribute(name, 0) % 2**64 for name in ("seed", "seed2")]
                options["rng"] = sr.random.default_rng(seeds if any(seeds) else None)
            require_arguments(function, len(node.inputs), options)
        call = with_ranks(RANKS.get(node.op), partial(function, **options))
        return Operation(str(node), call, node.inputs, outputs, folds=options == saved)

    def _resolved(self, value: Any) -> Any:
        """Return an attribute with a graph for each function that it names."""
        if type(value) is not FunctionName:
            return [self._resolved(item) for item in value] if type(value) is list else value
        if value not in self._graphs:
            self._graphs[value] = None
            with within(f"the function {value!r}"):
                self._graphs[value] = self.graph(self.bodies[value])
        if self._graphs[value] is None:
            raise ValueError(f"the graph has a cycle: the function {value!r} calls itself")
        return self._graphs[value]


@within("signature")
def _ports(declared: Mapping[str, Mapping[str, Any]], nodes: Mapping[str, Node]) -> list[tuple[str, Port]]:
    """Return each tensor of one side of a signature, and its port."""
    ports, names = [], [key.removesuffix(":0") for key in declared]
    for (key, entry), name in zip(declared.items(), names):
        tensor = tensor_name(entry["name"], {})
        if maker_of(tensor) not in nodes:
            raise ValueError(f"{entry['name']!r} is no node of the graph")
        node = nodes[maker_of(tensor)]
        shape, kind = shape_of(entry.get("tensorShape")), Type.of(entry.get("dtype", 0))
        if node.op == "Placeholder":  # a signature may hold just the sizes that the model was traced with
            shape, kind = node.attribute("shape", shape), node.attribute("dtype", kind)
        dtype = kind.dtype if kind.is_numeric else None
        ports.append((tensor, Port(name if names.count(name) == 1 else key, shape, dtype)))
    return ports


def _run(graph: ModelGraph, *arguments: Value) -> Sequence[Value]:
    results = graph(*arguments)
    for name, result in zip(graph.outputs, results):
        if result is dataflow.DEAD:
            raise ValueError(f"the output {name!r} lies in a branch that was not taken")
    return results


def graph_model(
    topology: Mapping[str, Any], signature: Mapping[str, Any], weights: Weights
) -> tuple[list[Port], list[Port], Function]:
    nodes = read_nodes(topology["node"])
    read = {maker_of(value) for node in nodes.values() for value in (*node.inputs, *node.controls)}
    ends = {name: {"name": name} for name, node in nodes.items() if name not in read and node.op not in _NO_RESULTS}
    outputs = _ports(signature.get("outputs") or ends, nodes)
    if not outputs:
        raise ValueError("the graph has no output: it is empty, or it ends in a cycle")
    placeholders = {name: {"name": name} for name, node in nodes.items() if node.op == "Placeholder"}
    inputs = dict(_ports(signature.get("inputs") or placeholders, nodes))
    wanted = [tensor for tensor, _ in outputs]
    inputs |= _ports(
        {name: placeholders[name] for name in _pruned(nodes, [*inputs], wanted).nodes if name in placeholders}, nodes
    )
    main = _pruned(nodes, [*inputs], wanted)
    builder = _Builder(main, (topology.get("library") or {}).get("function") or [], weights)
    used = [node for body in (main, *builder.bodies.values()) for node in body.nodes.values()]
    used += [nodes[name] for name in map(maker_of, inputs) if name in placeholders]
    refuse_unsupported(name for node in used for name in unsupported(node))
    return [*inputs.values()], [port for _, port in outputs], partial(_run, builder.graph(main))
