"""`scipy.special` on the device. The functions are those of `shaderray.special`."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray.special import *  # noqa: F403
from shaderray.special import __all__ as __all__

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
