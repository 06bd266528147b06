"""Writes small models in TensorFlow.js's format."""

import base64
import json

import numpy as np

TYPES = {"f": "DT_FLOAT", "i": "DT_INT32", "b": "DT_BOOL", "c": "DT_COMPLEX64"}


def tensor(value):
    """Return an array of one of the format's four dtypes."""
    value = np.asarray(value)
    return value.astype({"f": "f4", "i": "i4", "b": "?", "c": "c8"}[value.dtype.kind])


def shape(*sizes):
    return {"shape": {"dim": [{"size": str(size)} for size in sizes]}}


def attribute(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        items = [attribute(item) for item in value]
        return {"list": {kind: [item[kind] for item in items] for kind in (items[0] if items else ())}}
    if isinstance(value, str):
        return {"type": value} if value.startswith("DT_") else {"s": base64.b64encode(value.encode()).decode()}
    return {bool: {"b": value}, int: {"i": str(value)}, float: {"f": value}}[type(value)]


def save_model(folder, saved, weights):
    weights = {name: tensor(x) for name, x in weights.items()}
    declared = [{"name": name, "shape": x.shape, "dtype": x.dtype.name} for name, x in weights.items()]
    manifest = [{"paths": ["weights.bin"], "weights": declared}]
    folder.mkdir(exist_ok=True)
    (folder / "weights.bin").write_bytes(b"".join(x.tobytes() for x in weights.values()))
    (folder / "model.json").write_text(json.dumps({**saved, "weightsManifest": manifest}))
    return folder / "model.json"


class GraphFile:
    """A graph, or a function in one. A node's input is a tensor's name, an array to feed, or any other constant."""

    def __init__(self, prefix=""):
        self.prefix, self.nodes, self.functions, self.weights, self.inputs = prefix, [], [], {}, {}

    def __call__(self, op, *inputs, name=None, **attributes):
        inputs = [x if isinstance(x, str) else self.fed(x) if type(x) is np.ndarray else self.const(x) for x in inputs]
        name = name or f"{self.prefix}{op}_{len(self.nodes)}"
        attributes = {key: attribute(value) for key, value in attributes.items()}
        self.nodes.append({"name": name, "op": op, "input": inputs, "attr": attributes})
        return name

    def fed(self, value):
        name = self("Placeholder", dtype=TYPES[value.dtype.kind], shape=shape(*value.shape))
        self.inputs[name] = tensor(value)
        return name

    def const(self, value, *controls):
        name = self("Const", *controls, dtype=TYPES[tensor(value).dtype.kind])
        self.weights[name] = tensor(value)
        return name

    def function(self, types, body):
        """Add `body(graph, *arguments)`, which returns a list of tensors, to the library. Return it as an attribute."""
        name = f"{self.prefix}f{len(self.functions)}"
        self.functions.append(saved := {})
        inner, arguments = GraphFile(f"{name}/"), [f"{name}/argument{k}" for k in range(len(types))]
        results = {f"result{k}": inner("Identity", x) + ":output:0" for k, x in enumerate(body(inner, *arguments))}
        signature = {
            "name": name,
            "inputArg": [{"name": argument, "type": kind} for argument, kind in zip(arguments, types)],
            "outputArg": [{"name": result} for result in results],
        }
        saved.update(signature=signature, nodeDef=inner.nodes, ret=results)
        self.functions += inner.functions
        self.weights |= inner.weights
        return {"func": {"name": name}}

    def save(self, folder, *outputs):
        """Write the model, and return the job that runs it under Node."""
        names = [self("Identity", output, name=f"output{k}") for k, output in enumerate(outputs)]
        saved = {
            "format": "graph-model",
            "modelTopology": {"node": self.nodes, "library": {"function": self.functions}, "versions": {}},
            "signature": {"outputs": {name: {"name": f"{name}:0"} for name in names}},
        }
        return {"file": save_model(folder, saved, self.weights), "inputs": self.inputs, "outputs": names}
