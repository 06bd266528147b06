"""`scipy.linalg` on the device, for stacks of matrices. No argument is ever overwritten."""

import typing as _typing

from numpy.linalg import LinAlgError

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.linalg.banded import solve_banded
from shaderray._scipy.linalg.exponential import expm
from shaderray._scipy.linalg.hermitian import eigh, eigvalsh
from shaderray._scipy.linalg.norms import norm
from shaderray._scipy.linalg.qr import qr
from shaderray._scipy.linalg.singular_values import lstsq, pinv, svd, svdvals
from shaderray._scipy.linalg.structured import block_diag, toeplitz
from shaderray._scipy.linalg.systems import det, inv, solve
from shaderray._scipy.linalg.triangles import cho_factor, cho_solve, cholesky, lu, lu_factor, lu_solve, solve_triangular

__all__ = [
    "LinAlgError", "block_diag", "cho_factor", "cho_solve", "cholesky", "det", "eigh", "eigvalsh", "expm", "inv",
    "lstsq", "lu", "lu_factor", "lu_solve", "norm", "pinv", "qr", "solve", "solve_banded", "solve_triangular", "svd",
    "svdvals", "toeplitz",
]  # fmt: skip

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
