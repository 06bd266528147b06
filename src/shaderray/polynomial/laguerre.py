"""Series of Laguerre polynomials, lowest degree first, as in `numpy.polynomial.laguerre`.

>>> sr.polynomial.laguerre.lagval([2], [1, 2, 3])
Array([-4.])
"""

import typing as _typing

from numpy.polynomial import Laguerre as _Model
from numpy.polynomial.laguerre import lagdomain, lagone, lagx, lagzero

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.basis import Basis as _Basis
from shaderray._numpy.polynomial.coefficients import trimcoef as _trimcoef
from shaderray._numpy.polynomial.series import Series as _Series

__all__ = [
    "Laguerre", "lag2poly", "lagadd", "lagcompanion", "lagder", "lagdiv", "lagdomain", "lagfit", "lagfromroots",
    "laggauss", "laggrid2d", "laggrid3d", "lagint", "lagline", "lagmul", "lagmulx", "lagone", "lagpow", "lagroots",
    "lagsub", "lagtrim", "lagval", "lagval2d", "lagval3d", "lagvalnd", "lagvander", "lagvander2d", "lagvander3d",
    "lagweight", "lagx", "lagzero", "poly2lag",
]  # fmt: skip

_BASIS = _Basis("lag", __name__)
_publish = _BASIS.publish

lagadd = _publish(_BASIS.add)
lagcompanion = _publish(_BASIS.companion)
lagder = _publish(_BASIS.der)
lagdiv = _publish(_BASIS.div)
lagfit = _publish(_BASIS.fit)
lagfromroots = _publish(_BASIS.fromroots)
laggauss = _publish(_BASIS.gauss)
laggrid2d = _publish(_BASIS.grid2d)
laggrid3d = _publish(_BASIS.grid3d)
lagint = _publish(_BASIS.int_)
lagline = _publish(_BASIS.line)
lagmul = _publish(_BASIS.mul)
lagmulx = _publish(_BASIS.mulx)
lagpow = _publish(_BASIS.pow)
lagroots = _publish(_BASIS.roots)
lagsub = _publish(_BASIS.sub)
lagval = _publish(_BASIS.val)
lagval2d = _publish(_BASIS.val2d)
lagval3d = _publish(_BASIS.val3d)
lagvalnd = _publish(_BASIS.valnd)
lagvander = _publish(_BASIS.vander)
lagvander2d = _publish(_BASIS.vander2d)
lagvander3d = _publish(_BASIS.vander3d)
lagweight = _publish(_BASIS.weight)
lagtrim = _trimcoef
lag2poly = _publish(_BASIS.to_powers, "lag2poly")
poly2lag = _publish(_BASIS.from_powers, "poly2lag")


class Laguerre(_Series):
    """A series of Laguerre polynomials, with arithmetic, calculus and fitting."""

    _basis, _model, basis_name = _BASIS, _Model, _Model.basis_name
    domain, window = _Model.domain, _Model.window


if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
