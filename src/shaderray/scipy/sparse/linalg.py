"""`scipy.sparse.linalg` on the device: iterative solvers, which wait for it only now and then."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.sparse.linalg.conjugate_gradients import bicgstab, cg
from shaderray._scipy.sparse.linalg.gmres import gmres
from shaderray._scipy.sparse.linalg.least_squares import lsqr
from shaderray._scipy.sparse.linalg.operators import LinearOperator, aslinearoperator
from shaderray._scipy.sparse.linalg.replays import Replays as _Replays
from shaderray._scipy.sparse.linalg.spectra import ArpackNoConvergence, eigsh, svds
from shaderray._transforms.jit.function import jit as _jit

__all__ = [
    "ArpackNoConvergence", "LinearOperator", "aslinearoperator", "bicgstab", "cg", "eigsh", "gmres", "lsqr", "svds",
]  # fmt: skip

_Replays.jit = _jit

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
