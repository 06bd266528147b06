"""The reader of ONNX files, and its operators, a module a family."""
