"""Views with overlapping elements."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.manipulation.sliding_windows import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]

if not _TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
