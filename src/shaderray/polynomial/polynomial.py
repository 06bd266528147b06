"""Series of powers of x, lowest degree first, as in `numpy.polynomial.polynomial`.

>>> sr.polynomial.polynomial.polyval([2], [1, 2, 3])
Array([17.])
"""

import typing as _typing

from numpy.polynomial import Polynomial as _Model
from numpy.polynomial.polynomial import polydomain, polyone, polyx, polyzero

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.basis import Powers as _Powers
from shaderray._numpy.polynomial.coefficients import trimcoef as _trimcoef
from shaderray._numpy.polynomial.series import Series as _Series

__all__ = [
    "Polynomial", "polyadd", "polycompanion", "polyder", "polydiv", "polydomain", "polyfit", "polyfromroots",
    "polygrid2d", "polygrid3d", "polyint", "polyline", "polymul", "polymulx", "polyone", "polypow", "polyroots",
    "polysub", "polytrim", "polyval", "polyval2d", "polyval3d", "polyvalfromroots", "polyvalnd", "polyvander",
    "polyvander2d", "polyvander3d", "polyx", "polyzero",
]  # fmt: skip

_BASIS = _Powers("poly", __name__)
_publish = _BASIS.publish

polyadd = _publish(_BASIS.add)
polycompanion = _publish(_BASIS.companion)
polyder = _publish(_BASIS.der)
polydiv = _publish(_BASIS.div)
polyfit = _publish(_BASIS.fit)
polyfromroots = _publish(_BASIS.fromroots)
polygrid2d = _publish(_BASIS.grid2d)
polygrid3d = _publish(_BASIS.grid3d)
polyint = _publish(_BASIS.int_)
polyline = _publish(_BASIS.line)
polymul = _publish(_BASIS.mul)
polymulx = _publish(_BASIS.mulx)
polypow = _publish(_BASIS.pow)
polyroots = _publish(_BASIS.roots)
polysub = _publish(_BASIS.sub)
polyval = _publish(_BASIS.val)
polyval2d = _publish(_BASIS.val2d)
polyval3d = _publish(_BASIS.val3d)
polyvalnd = _publish(_BASIS.valnd)
polyvalfromroots = _publish(_BASIS.valfromroots)
polyvander = _publish(_BASIS.vander)
polyvander2d = _publish(_BASIS.vander2d)
polyvander3d = _publish(_BASIS.vander3d)
polytrim = _trimcoef


class Polynomial(_Series):
    """A series of powers of x, with arithmetic, calculus and fitting."""

    _basis, _model, basis_name = _BASIS, _Model, _Model.basis_name
    domain, window = _Model.domain, _Model.window


if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
