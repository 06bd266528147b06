"""`scipy.sparse` on the device: arrays of two dimensions, in three formats. Their `get` returns SciPy's."""

import typing as _typing

from shaderray._array.missing_names import lazy_modules as _lazy_modules
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.sparse.arrays import coo_array, csc_array, csr_array, issparse, sparray
from shaderray._scipy.sparse.blocks import block_array, hstack, vstack
from shaderray._scipy.sparse.construction import diags_array, eye_array, kron, kronsum

__all__ = [
    "block_array", "coo_array", "csc_array", "csr_array", "diags_array", "eye_array", "hstack", "issparse", "kron",
    "kronsum", "sparray", "vstack",
]  # fmt: skip

_name_publicly(globals(), __name__)

if _typing.TYPE_CHECKING:
    from shaderray.scipy.sparse import linalg as linalg
else:
    __getattr__, __dir__ = _lazy_modules(__name__, ("linalg",))
