"""The part of `numpy.lib` that shaderray has."""

import typing as _typing

from numpy.lib import NumpyVersion, array_utils, format, mixins, npyio

from shaderray import emath as scimath
from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray.lib import stride_tricks

__all__ = ["NumpyVersion", "array_utils", "format", "mixins", "npyio", "scimath", "stride_tricks"]

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
