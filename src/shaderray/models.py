"""Runs TensorFlow.js and ONNX models."""

from shaderray._models.public import load

__all__ = ["load"]
