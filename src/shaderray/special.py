"""Special functions, with the names and signatures of `scipy.special`."""

from shaderray._numpy.special.functions import erf, erfc, erfinv, expit, gammaln, logit, ndtr, xlogy
from shaderray._numpy.special.normalizing import logsumexp, softmax

__all__ = ["erf", "erfc", "erfinv", "expit", "gammaln", "logit", "logsumexp", "ndtr", "softmax", "xlogy"]
