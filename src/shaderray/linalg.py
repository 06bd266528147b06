"""Linear algebra on stacks of matrices, as in `numpy.linalg`. `eig` and `eigvals` compute on the host."""

import typing as _typing

from numpy.linalg import LinAlgError

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.linalg.array_api import cross, diagonal, matmul, outer, tensordot, trace, vecdot
from shaderray._numpy.linalg.chains import matrix_power, multi_dot, tensorinv, tensorsolve
from shaderray._numpy.linalg.lu_cholesky import cholesky, det, inv, slogdet, solve
from shaderray._numpy.linalg.norms import cond, matrix_norm, norm, vector_norm
from shaderray._numpy.linalg.qr import qr
from shaderray._numpy.linalg.svd_eig import eig, eigh, eigvals, eigvalsh, lstsq, matrix_rank, pinv, svd, svdvals
from shaderray._numpy.manipulation.shapes import matrix_transpose

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv",
    "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer",
    "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
