"""Series of Chebyshev polynomials, lowest degree first, as in `numpy.polynomial.chebyshev`.

>>> sr.polynomial.chebyshev.chebval([2], [1, 2, 3])
Array([26.])
"""

import typing as _typing

from numpy.polynomial import Chebyshev as _Model
from numpy.polynomial.chebyshev import chebdomain, chebone, chebx, chebzero

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.polynomial.basis import Chebyshevs as _Chebyshevs
from shaderray._numpy.polynomial.coefficients import mapdomain as _mapdomain
from shaderray._numpy.polynomial.coefficients import trimcoef as _trimcoef
from shaderray._numpy.polynomial.series import Series as _Series

__all__ = [
    "Chebyshev", "cheb2poly", "chebadd", "chebcompanion", "chebder", "chebdiv", "chebdomain", "chebfit",
    "chebfromroots", "chebgauss", "chebgrid2d", "chebgrid3d", "chebint", "chebinterpolate", "chebline", "chebmul",
    "chebmulx", "chebone", "chebpow", "chebpts1", "chebpts2", "chebroots", "chebsub", "chebtrim", "chebval",
    "chebval2d", "chebval3d", "chebvalnd", "chebvander", "chebvander2d", "chebvander3d", "chebweight", "chebx",
    "chebzero", "poly2cheb",
]  # fmt: skip

_BASIS = _Chebyshevs("cheb", __name__)
_publish = _BASIS.publish

chebadd = _publish(_BASIS.add)
chebcompanion = _publish(_BASIS.companion)
chebder = _publish(_BASIS.der)
chebdiv = _publish(_BASIS.div)
chebfit = _publish(_BASIS.fit)
chebfromroots = _publish(_BASIS.fromroots)
chebgauss = _publish(_BASIS.gauss)
chebgrid2d = _publish(_BASIS.grid2d)
chebgrid3d = _publish(_BASIS.grid3d)
chebint = _publish(_BASIS.int_)
chebinterpolate = _publish(_BASIS.interpolate)
chebline = _publish(_BASIS.line)
chebmul = _publish(_BASIS.mul)
chebmulx = _publish(_BASIS.mulx)
chebpow = _publish(_BASIS.pow)
chebpts1 = _publish(_BASIS.pts1)
chebpts2 = _publish(_BASIS.pts2)
chebroots = _publish(_BASIS.roots)
chebsub = _publish(_BASIS.sub)
chebval = _publish(_BASIS.val)
chebval2d = _publish(_BASIS.val2d)
chebval3d = _publish(_BASIS.val3d)
chebvalnd = _publish(_BASIS.valnd)
chebvander = _publish(_BASIS.vander)
chebvander2d = _publish(_BASIS.vander2d)
chebvander3d = _publish(_BASIS.vander3d)
chebweight = _publish(_BASIS.weight)
chebtrim = _trimcoef
cheb2poly = _publish(_BASIS.to_powers, "cheb2poly")
poly2cheb = _publish(_BASIS.from_powers, "poly2cheb")


class Chebyshev(_Series):
    """A series of Chebyshev polynomials, with arithmetic, calculus and fitting."""

    _basis, _model, basis_name = _BASIS, _Model, _Model.basis_name
    domain, window = _Model.domain, _Model.window

    @classmethod
    def interpolate(
        cls, func: _typing.Any, deg: int, domain: _typing.Any = None, args: _typing.Any = ()
    ) -> "Chebyshev":
        """Return the series that agrees with `func(x, *args)` at the Chebyshev points of the domain."""
        frame = cls(0, domain)
        return frame._with(chebinterpolate(lambda x: func(_mapdomain(x, frame.window, frame.domain), *args), deg))


if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
