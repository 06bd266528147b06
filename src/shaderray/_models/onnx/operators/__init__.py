"""The operators, a module a family. Importing one enters its functions in the table."""

from shaderray._models.onnx.operators import (
    attention,
    control,
    elementwise,
    fft,
    fused,
    indexing,
    norms,
    products,
    quantization,
    quantized_layers,
    random,
    recurrent,
    reductions,
    resizing,
    sampling,
    shapes,
    windows,
)
from shaderray._models.onnx.table import OPERATORS

__all__ = [
    "OPERATORS", "attention", "control", "elementwise", "fft", "fused", "indexing", "norms", "products", "quantization",
    "quantized_layers", "random", "recurrent", "reductions", "resizing", "sampling", "shapes", "windows",
]  # fmt: skip
