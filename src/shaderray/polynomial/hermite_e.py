"""Series of the probabilists' Hermite polynomials, lowest degree first, as in `numpy.polynomial.hermite_e`.

>>> sr.polynomial.hermite_e.hermeval([2], [1, 2, 3])
Array([14.])
"""

import typing as _typing

from numpy.polynomial import HermiteE as _Model
from numpy.polynomial.hermite_e import hermedomain, hermeone, hermex, hermezero

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.basis import Basis as _Basis
from shaderray._numpy.polynomial.coefficients import trimcoef as _trimcoef
from shaderray._numpy.polynomial.series import Series as _Series

__all__ = [
    "HermiteE", "herme2poly", "hermeadd", "hermecompanion", "hermeder", "hermediv", "hermedomain", "hermefit",
    "hermefromroots", "hermegauss", "hermegrid2d", "hermegrid3d", "hermeint", "hermeline", "hermemul", "hermemulx",
    "hermeone", "hermepow", "hermeroots", "hermesub", "hermetrim", "hermeval", "hermeval2d", "hermeval3d", "hermevalnd",
    "hermevander", "hermevander2d", "hermevander3d", "hermeweight", "hermex", "hermezero", "poly2herme",
]  # fmt: skip

_BASIS = _Basis("herme", __name__)
_publish = _BASIS.publish

hermeadd = _publish(_BASIS.add)
hermecompanion = _publish(_BASIS.companion)
hermeder = _publish(_BASIS.der)
hermediv = _publish(_BASIS.div)
hermefit = _publish(_BASIS.fit)
hermefromroots = _publish(_BASIS.fromroots)
hermegauss = _publish(_BASIS.gauss)
hermegrid2d = _publish(_BASIS.grid2d)
hermegrid3d = _publish(_BASIS.grid3d)
hermeint = _publish(_BASIS.int_)
hermeline = _publish(_BASIS.line)
hermemul = _publish(_BASIS.mul)
hermemulx = _publish(_BASIS.mulx)
hermepow = _publish(_BASIS.pow)
hermeroots = _publish(_BASIS.roots)
hermesub = _publish(_BASIS.sub)
hermeval = _publish(_BASIS.val)
hermeval2d = _publish(_BASIS.val2d)
hermeval3d = _publish(_BASIS.val3d)
hermevalnd = _publish(_BASIS.valnd)
hermevander = _publish(_BASIS.vander)
hermevander2d = _publish(_BASIS.vander2d)
hermevander3d = _publish(_BASIS.vander3d)
hermeweight = _publish(_BASIS.weight)
hermetrim = _trimcoef
herme2poly = _publish(_BASIS.to_powers, "herme2poly")
poly2herme = _publish(_BASIS.from_powers, "poly2herme")


class HermiteE(_Series):
    """A series of the probabilists' Hermite polynomials, with arithmetic, calculus and fitting."""

    _basis, _model, basis_name = _BASIS, _Model, _Model.basis_name
    domain, window = _Model.domain, _Model.window


if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
