"""The operators, a module a family. Importing one enters its functions in the table."""

from shaderray._models.onnx.operators import (
    control,
    elementwise,
    fft,
    indexing,
    norms,
    products,
    quantization,
    recurrent,
    reductions,
    resizing,
    sampling,
    shapes,
    windows,
)
from shaderray._models.onnx.table import OPERATORS

__all__ = [
    "OPERATORS", "control", "elementwise", "fft", "indexing", "norms", "products", "quantization", "recurrent",
    "reductions", "resizing", "sampling", "shapes", "windows",
]  # fmt: skip
