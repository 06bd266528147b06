"""Views with overlapping elements."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.manipulation.sliding_windows import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
