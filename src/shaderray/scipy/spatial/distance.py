"""`scipy.spatial.distance` on the device."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.spatial.condensed import squareform
from shaderray._scipy.spatial.distance import cdist, pdist

__all__ = ["cdist", "pdist", "squareform"]

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
