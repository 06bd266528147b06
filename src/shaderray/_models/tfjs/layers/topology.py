"""Sequential and functional models, as Keras 2, Keras 3 and TensorFlow.js save them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import shaderray as sr
from shaderray._models.errors import refuse_unsupported, within
from shaderray._models.graph import ModelGraph, Operation
from shaderray._models.model import Function, Port
from shaderray._models.tfjs.layers.building import Builder, Scope, Shelf
from shaderray._models.tfjs.layers.options import Dialect, Rehearsal, unmasked
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.tfjs.weights import Weights
from shaderray._models.values import Value

_Saved: TypeAlias = Mapping[str, Any]
_MODELS = ("Functional", "Model", "Sequential")
_BY_POSITION = ("query", "value", "key", "initial_state")  # tensors that a call may give by keyword, in our order


class _Tensor(NamedTuple):
    layer: str
    call: int
    position: int


class _Call(NamedTuple):
    inputs: list[_Tensor]
    named: dict[str, _Tensor]
    options: dict[str, Any]


class _Wiring(NamedTuple):
    layers: dict[str, _Saved]
    calls: dict[str, list[_Call]]
    inputs: list[_Tensor]
    outputs: list[_Tensor]


def _is_reference(saved: Any) -> bool:
    return isinstance(saved, list) and [type(item) for item in saved[:3]] == [str, int, int]


def _tensors(saved: Any) -> Iterator[_Tensor]:
    """Yield the tensors in a nest of lists and dicts."""
    if _is_reference(saved):
        yield _Tensor(*saved[:3])
    elif isinstance(saved, list | dict):
        for item in saved.values() if isinstance(saved, dict) else saved:
            yield from _tensors(item)


def _holds_constants(arguments: Any) -> bool:
    if _is_reference(arguments):
        return bool(arguments[1] < 0)
    if isinstance(arguments, list):
        return any(map(_holds_constants, arguments))
    return not (isinstance(arguments, dict) and arguments.get("class_name") == "__keras_tensor__")


def _call(saved: Any) -> _Call:
    if isinstance(saved, dict) and "args" in saved:
        arguments, keywords = saved["args"], saved.get("kwargs") or {}
    else:  # each reference ends in the keywords
        arguments = [saved] if _is_reference(saved) else list(saved.values() if isinstance(saved, dict) else saved)
        keywords = next(iter(arguments[0][3:]), None) or {}
    given = {name: list(_tensors(value)) for name, value in keywords.items()}
    inputs = [*_tensors(arguments), *(tensor for name in _BY_POSITION for tensor in given.get(name, ()))]
    named = {name: tensors[0] for name, tensors in given.items() if tensors and name not in _BY_POSITION}
    options = {name: value for name, value in keywords.items() if not given[name] and name != "mask"}
    options["takes_a_list"] = any(isinstance(argument, list) for argument in arguments)
    if _holds_constants(arguments) or named.keys() - {"attention_mask", "mask"}:
        options["constants"] = True
    return _Call(inputs, named, options)


@within("the list of layers")
def _wiring(saved: _Saved) -> _Wiring:
    config = saved["config"]
    listed = config if isinstance(config, list) else config["layers"]
    names = [str(layer.get("name") or layer["config"].get("name") or k) for k, layer in enumerate(listed)]
    if not listed or len(set(names)) < len(names):
        raise ValueError(f"a model needs layers with different names, not {names[:20]}")
    layers = dict(zip(names, listed))
    if saved["class_name"] != "Sequential":
        calls = {name: [_call(call) for call in layer.get("inbound_nodes", [])] for name, layer in layers.items()}
        return _Wiring(layers, calls, list(_tensors(config["input_layers"])), list(_tensors(config["output_layers"])))
    if listed[0]["class_name"] != "InputLayer":
        declared = {"batch_input_shape": None if isinstance(config, list) else config.get("build_input_shape")}
        if listed[0]["class_name"] in _MODELS:
            inner = _wiring(listed[0])
            declared = {**inner.layers[inner.inputs[0].layer]["config"]}
        declared |= {key: value for key, value in listed[0]["config"].items() if value is not None}
        layers = {f"{names[0]}_input": {"class_name": "InputLayer", "config": declared}, **layers}
    chain = [_Tensor(name, 0, 0) for name in layers]
    calls = {tensor.layer: [_Call([before], {}, {})] for before, tensor in pairwise(chain)}
    return _Wiring(layers, calls, chain[:1], chain[-1:])


def _name(tensor: _Tensor) -> str:
    return f"{tensor.layer}:{tensor.call}:{tensor.position}"


def _apply(function: Operator, names: Sequence[str], *values: Value) -> Value:
    count = len(values) - len(names)
    return function(*values[:count], **dict(zip(names, values[count:])))


def _graph(builder: Builder, wiring: _Wiring, scope: Scope) -> ModelGraph:
    read = defaultdict[str, dict[int, set[int]]](lambda: defaultdict(set))
    calls = [call for each in wiring.calls.values() for call in each]
    for tensor in (*wiring.outputs, *(tensor for call in calls for tensor in (*call.inputs, *call.named.values()))):
        read[tensor.layer][tensor.call].add(tensor.position)
    steps = []
    for name, each in wiring.calls.items():
        saved = wiring.layers[name]
        # The calls of a model within a model are counted from 0 by some versions, and from 1 by others.
        for number, call in zip(sorted(read[name]) if len(read[name]) == len(each) else range(len(each)), each):
            with within(label := f"{saved['class_name']} {name!r}"):
                function = partial(_apply, builder.layer(saved, scope, call.options), list(call.named))
            inputs = tuple(map(_name, (*call.inputs, *call.named.values())))
            positions = range(min(max(read[name][number], default=0), 2**10) + 1)
            steps.append(Operation(label, function, inputs, tuple(_name(_Tensor(name, number, k)) for k in positions)))
    return ModelGraph(steps, {}, [*map(_name, wiring.inputs)], [*map(_name, wiring.outputs)])


def _inner_model(builder: Builder, saved: _Saved, scope: Scope) -> Operator | None:
    if saved["class_name"] not in _MODELS:
        return None
    name = saved["config"].get("name") if isinstance(saved["config"], dict) else None
    graph = _graph(builder, _wiring(saved), Scope((), (*scope.hints, f"/{name}/")))
    return graph if len(graph.outputs) > 1 else lambda *inputs: graph(*inputs)[0]


def _input_port(name: str, config: _Saved) -> Port:
    shape, dtype = config.get("batch_input_shape") or config.get("batch_shape"), config.get("dtype")
    if dtype == "string":
        refuse_unsupported(["InputLayer of strings"])
    if shape is not None and not all(size is None or (type(size) is int and size >= 0) for size in shape):
        raise ValueError(f"the input {name!r} has the shape {shape}")
    carrier = "bool" if dtype == "bool" else "int32" if isinstance(dtype, str) and "int" in dtype else "float32"
    return Port(name, None if shape is None else tuple(shape), np.dtype(carrier))


def _run(graph: ModelGraph, *arguments: Value) -> list[Value]:
    return [unmasked(result) for result in graph(*arguments)]


def _output_ports(names: Sequence[str], inputs: Sequence[Port], function: Function) -> list[Port]:
    """Find the shapes that the file does not hold by trying two of each free size: what differs then is free too."""
    shapes, trials = [port.shape for port in inputs if port.shape is not None], []
    # A model of fixed sizes that cannot run is malformed. Another may just not suit the sizes that we try.
    excused = (ValueError, IndexError) if any(None in shape[1:] for shape in shapes) else ()
    for batch in (1, 2) if len(shapes) == len(inputs) else ():
        tried = [[size or (256 * batch if axis else batch) for axis, size in enumerate(shape)] for shape in shapes]
        with Rehearsal(), suppress(*excused):
            trials.append(function(*(sr.zeros(shape, port.dtype) for shape, port in zip(tried, inputs))))
    if len(trials) < 2:
        return [Port(name, None, None) for name in names]
    return [
        Port(name, tuple(size if size == other else None for size, other in zip(a.shape, b.shape)), a.dtype)
        for name, a, b in zip(names, *trials)
    ]


def layers_model(topology: _Saved, weights: Weights) -> tuple[list[Port], list[Port], Function]:
    version, saved = str(topology.get("keras_version")), topology.get("model_config", topology)
    dialect: Dialect = "tfjs" if version.startswith("tfjs") else "keras3" if version.startswith("3.") else "keras2"
    if saved["class_name"] not in _MODELS:
        refuse_unsupported([str(saved["class_name"])])
    wiring, survey, shelf = _wiring(saved), Builder(dialect, None, _inner_model), Shelf(weights)
    _graph(survey, wiring, Scope())
    refuse_unsupported(survey.lacking)
    function = partial(_run, _graph(Builder(dialect, shelf, _inner_model), wiring, Scope()))
    shelf.require_none_left()
    inputs = [_input_port(tensor.layer, wiring.layers[tensor.layer]["config"]) for tensor in wiring.inputs]
    layers = [tensor.layer for tensor in wiring.outputs]
    names = [name + f":{layers[:k].count(name)}" * (name in layers[:k]) for k, name in enumerate(layers)]
    return inputs, _output_ports(names, inputs, function), function
