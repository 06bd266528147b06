"""The reader of ONNX files, and its operators, a module a family."""

from importlib.util import find_spec

if not find_spec("onnx"):
    raise ModuleNotFoundError("ONNX models need the onnx package: pip install 'shaderray[onnx]'", name="onnx")
