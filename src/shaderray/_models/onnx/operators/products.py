"""Matrix products."""

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.table import operator


@operator("MatMul")
def matmul(a: Array, b: Array) -> Array:
    return a @ b


@operator("Gemm")
def gemm(
    a: Array, b: Array, c: Array | None = None, *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Array:
    result = widened(a.mT if transA and a.ndim > 1 else a) @ widened(b.T if transB else b)
    result = result if alpha == 1 else result * alpha
    if c is not None and beta:
        result = result + sr.broadcast_to(c if beta == 1 else widened(c) * beta, result.shape)
    return result.astype(a.dtype, copy=False)


@operator("Einsum")
def einsum(*arrays: Array, equation: str) -> Array:
    return sr.einsum(equation, *arrays, optimize=len(arrays) > 2)


@operator("Det")
def determinant(x: Array) -> Array:
    return sr.linalg.det(widened(x)).astype(x.dtype, copy=False)
