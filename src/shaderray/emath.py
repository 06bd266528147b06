"""Functions whose results become complex outside their real domain, as in `numpy.emath`."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.math.complex_domain import arccos, arcsin, arctanh, log, log2, log10, logn, power, sqrt

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__, "numpy.lib.scimath")
