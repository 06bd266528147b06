"""`scipy.spatial.distance` on the device."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._scipy.spatial.distance import cdist

__all__ = ["cdist"]

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
