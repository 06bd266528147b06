"""Special functions, with the names and signatures of `scipy.special`."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._scipy.special.functions import erf, erfc, erfinv, expit, gammaln, logit, ndtr, xlogy
from shaderray._scipy.special.softmax import logsumexp, softmax

__all__ = ["erf", "erfc", "erfinv", "expit", "gammaln", "logit", "logsumexp", "ndtr", "softmax", "xlogy"]

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__, "scipy.special")
