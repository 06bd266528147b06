"""Series in six bases, as in `numpy.polynomial`. The coefficients lie on the device.

>>> sr.polynomial.Polynomial([1, 2, 3]).deriv()([0, 1])
Array([2., 8.])
"""

import typing as _typing

from numpy.polynomial import set_default_printstyle

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.series import Series as _Series
from shaderray._pickled import name_publicly as _name_publicly
from shaderray.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial
from shaderray.polynomial import polyutils as polyutils
from shaderray.polynomial.chebyshev import Chebyshev
from shaderray.polynomial.hermite import Hermite
from shaderray.polynomial.hermite_e import HermiteE
from shaderray.polynomial.laguerre import Laguerre
from shaderray.polynomial.legendre import Legendre
from shaderray.polynomial.polynomial import Polynomial

__all__ = [
    "Chebyshev", "Hermite", "HermiteE", "Laguerre", "Legendre", "Polynomial", "chebyshev", "hermite", "hermite_e",
    "laguerre", "legendre", "polynomial", "set_default_printstyle",
]  # fmt: skip

_name_publicly(dict(vars(_Series)), __name__, "Polynomial.")  # the methods that all the classes inherit

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
