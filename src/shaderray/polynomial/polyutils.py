"""Helpers for coefficients and domains, as in `numpy.polynomial.polyutils`."""

import typing as _typing

from numpy.polynomial.polyutils import format_float

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.coefficients import as_series, getdomain, mapdomain, mapparms, trimcoef, trimseq
from shaderray._pickled import name_publicly as _name_publicly

__all__ = ["as_series", "format_float", "getdomain", "mapdomain", "mapparms", "trimcoef", "trimseq"]

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
