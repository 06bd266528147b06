"""Series of Legendre polynomials, lowest degree first, as in `numpy.polynomial.legendre`.

>>> sr.polynomial.legendre.legval([2], [1, 2, 3])
Array([21.5])
"""

import typing as _typing

from numpy.polynomial import Legendre as _Model
from numpy.polynomial.legendre import legdomain, legone, legx, legzero

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.basis import Basis as _Basis
from shaderray._numpy.polynomial.coefficients import trimcoef as _trimcoef
from shaderray._numpy.polynomial.series import Series as _Series

__all__ = [
    "Legendre", "leg2poly", "legadd", "legcompanion", "legder", "legdiv", "legdomain", "legfit", "legfromroots",
    "leggauss", "leggrid2d", "leggrid3d", "legint", "legline", "legmul", "legmulx", "legone", "legpow", "legroots",
    "legsub", "legtrim", "legval", "legval2d", "legval3d", "legvalnd", "legvander", "legvander2d", "legvander3d",
    "legweight", "legx", "legzero", "poly2leg",
]  # fmt: skip

_BASIS = _Basis("leg", __name__)
_publish = _BASIS.publish

legadd = _publish(_BASIS.add)
legcompanion = _publish(_BASIS.companion)
legder = _publish(_BASIS.der)
legdiv = _publish(_BASIS.div)
legfit = _publish(_BASIS.fit)
legfromroots = _publish(_BASIS.fromroots)
leggauss = _publish(_BASIS.gauss)
leggrid2d = _publish(_BASIS.grid2d)
leggrid3d = _publish(_BASIS.grid3d)
legint = _publish(_BASIS.int_)
legline = _publish(_BASIS.line)
legmul = _publish(_BASIS.mul)
legmulx = _publish(_BASIS.mulx)
legpow = _publish(_BASIS.pow)
legroots = _publish(_BASIS.roots)
legsub = _publish(_BASIS.sub)
legval = _publish(_BASIS.val)
legval2d = _publish(_BASIS.val2d)
legval3d = _publish(_BASIS.val3d)
legvalnd = _publish(_BASIS.valnd)
legvander = _publish(_BASIS.vander)
legvander2d = _publish(_BASIS.vander2d)
legvander3d = _publish(_BASIS.vander3d)
legweight = _publish(_BASIS.weight)
legtrim = _trimcoef
leg2poly = _publish(_BASIS.to_powers, "leg2poly")
poly2leg = _publish(_BASIS.from_powers, "poly2leg")


class Legendre(_Series):
    """A series of Legendre polynomials, with arithmetic, calculus and fitting."""

    _basis, _model, basis_name = _BASIS, _Model, _Model.basis_name
    domain, window = _Model.domain, _Model.window


if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
