"""Writes ONNX files for tests, and runs them in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import shaderray as sr

onnxruntime.set_default_logger_severity(4)


def parsed(text, opset=18, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    return model


def saved(model, folder, **options):
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


def one_node(operator, x, *constants, opset=18, outputs=1, domain="", **attributes):
    """Return a model of one input. A constant that is None is left out, as is each "-" in a string of `outputs`."""
    names = ["" if value is None else f"c{n}" for n, value in enumerate(constants)]
    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in zip(names, constants) if name]
    marks = outputs if isinstance(outputs, str) else "y" * outputs
    results = ["" if mark == "-" else f"y{n}" for n, mark in enumerate(marks)]
    node = helper.make_node(operator, ["x", *names], results, domain=domain, **attributes)
    given = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
    graph = helper.make_graph(
        [node], "g", [given], [helper.make_empty_tensor_value_info(name) for name in results if name], weights
    )
    imports = [helper.make_opsetid("", opset), *[helper.make_opsetid(domain, 1)] * bool(domain)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def assert_as_onnxruntime(path, *inputs, tolerance=1e-5):
    """Return the model, having compared each output within `tolerance` of its largest magnitude."""
    model, session = sr.models.load(path), onnxruntime.InferenceSession(path)
    named = {port.name: x for port, x in zip(model.inputs, inputs, strict=True)}
    for found, wanted in zip(model(named).values(), session.run(None, named), strict=True):
        limit = tolerance * np.abs(wanted).max(initial=0) if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(np.asarray(found), wanted, rtol=0, atol=limit, strict=True)
    return model
