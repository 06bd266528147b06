"""`scipy.linalg` on the device, for stacks of matrices. No argument is ever overwritten."""

import typing as _typing

from numpy.linalg import LinAlgError

from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.lacking import missing_attribute as _missing_attribute
from shaderray._scipy.linalg.banded import solve_banded
from shaderray._scipy.linalg.exponential import expm
from shaderray._scipy.linalg.triangles import cho_factor, cho_solve, lu_factor, lu_solve, solve_triangular

__all__ = [
    "LinAlgError", "cho_factor", "cho_solve", "expm", "lu_factor", "lu_solve", "solve_banded", "solve_triangular",
]  # fmt: skip

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
