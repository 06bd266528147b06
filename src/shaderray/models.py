"""Runs TensorFlow.js and ONNX models."""

from shaderray._models.loading import load

__all__ = ["load"]
