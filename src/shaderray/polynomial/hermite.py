"""Series of the physicists' Hermite polynomials, lowest degree first, as in `numpy.polynomial.hermite`.

>>> sr.polynomial.hermite.hermval([2], [1, 2, 3])
Array([51.])
"""

import typing as _typing

from numpy.polynomial import Hermite as _Model
from numpy.polynomial.hermite import hermdomain, hermone, hermx, hermzero

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.basis import Basis as _Basis
from shaderray._numpy.polynomial.coefficients import trimcoef as _trimcoef
from shaderray._numpy.polynomial.series import Series as _Series

__all__ = [
    "Hermite", "herm2poly", "hermadd", "hermcompanion", "hermder", "hermdiv", "hermdomain", "hermfit", "hermfromroots",
    "hermgauss", "hermgrid2d", "hermgrid3d", "hermint", "hermline", "hermmul", "hermmulx", "hermone", "hermpow",
    "hermroots", "hermsub", "hermtrim", "hermval", "hermval2d", "hermval3d", "hermvalnd", "hermvander", "hermvander2d",
    "hermvander3d", "hermweight", "hermx", "hermzero", "poly2herm",
]  # fmt: skip

_BASIS = _Basis("herm", __name__)
_publish = _BASIS.publish

hermadd = _publish(_BASIS.add)
hermcompanion = _publish(_BASIS.companion)
hermder = _publish(_BASIS.der)
hermdiv = _publish(_BASIS.div)
hermfit = _publish(_BASIS.fit)
hermfromroots = _publish(_BASIS.fromroots)
hermgauss = _publish(_BASIS.gauss)
hermgrid2d = _publish(_BASIS.grid2d)
hermgrid3d = _publish(_BASIS.grid3d)
hermint = _publish(_BASIS.int_)
hermline = _publish(_BASIS.line)
hermmul = _publish(_BASIS.mul)
hermmulx = _publish(_BASIS.mulx)
hermpow = _publish(_BASIS.pow)
hermroots = _publish(_BASIS.roots)
hermsub = _publish(_BASIS.sub)
hermval = _publish(_BASIS.val)
hermval2d = _publish(_BASIS.val2d)
hermval3d = _publish(_BASIS.val3d)
hermvalnd = _publish(_BASIS.valnd)
hermvander = _publish(_BASIS.vander)
hermvander2d = _publish(_BASIS.vander2d)
hermvander3d = _publish(_BASIS.vander3d)
hermweight = _publish(_BASIS.weight)
hermtrim = _trimcoef
herm2poly = _publish(_BASIS.to_powers, "herm2poly")
poly2herm = _publish(_BASIS.from_powers, "poly2herm")


class Hermite(_Series):
    """A series of the physicists' Hermite polynomials, with arithmetic, calculus and fitting."""

    _basis, _model, basis_name = _BASIS, _Model, _Model.basis_name
    domain, window = _Model.domain, _Model.window


if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
