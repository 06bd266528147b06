"""Special functions, with the names and signatures of `scipy.special`."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._scipy.special.bessel import i0, i0e, i1, i1e, j0, j1, k0, k0e, k1, k1e, y0, y1
from shaderray._scipy.special.bessel_orders import iv, ive, jv, jve, kn, kv, kve, yn, yv, yve
from shaderray._scipy.special.beta import beta, betaln, poch
from shaderray._scipy.special.entropy import entr, kl_div, rel_entr
from shaderray._scipy.special.error_functions import erf, erfc, erfcinv, erfcx, erfinv, log_ndtr, ndtr, ndtri
from shaderray._scipy.special.gamma import gamma, gammaln, gammasgn, loggamma, multigammaln, rgamma
from shaderray._scipy.special.incomplete import betainc, betaincc, gammainc, gammaincc
from shaderray._scipy.special.logistic import expit, logit, xlogy
from shaderray._scipy.special.near_zero import expm1, log1p
from shaderray._scipy.special.polygamma import polygamma, psi
from shaderray._scipy.special.quantiles import betainccinv, betaincinv, gammainccinv, gammaincinv
from shaderray._scipy.special.softmax import log_softmax, logsumexp, softmax

digamma, jn = psi, jv

__all__ = [
    "beta", "betainc", "betaincc", "betainccinv", "betaincinv", "betaln", "digamma", "entr", "erf", "erfc", "erfcinv",
    "erfcx", "erfinv", "expit", "expm1", "gamma", "gammainc", "gammaincc", "gammainccinv", "gammaincinv", "gammaln",
    "gammasgn", "i0", "i0e", "i1", "i1e", "iv", "ive", "j0", "j1", "jn", "jv", "jve", "k0", "k0e", "k1", "k1e",
    "kl_div", "kn", "kv", "kve", "log1p", "log_ndtr", "log_softmax", "loggamma", "logit", "logsumexp", "multigammaln",
    "ndtr", "ndtri", "poch", "polygamma", "psi", "rel_entr", "rgamma", "softmax", "xlogy", "y0", "y1", "yn", "yv",
    "yve",
]  # fmt: skip

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__, "scipy.special")
