"""NumPy's `log1p` and `expm1` with SciPy's dtypes, by which narrow integers and float16 give float32."""

from shaderray._array.ndarray import Array
from shaderray._numpy.math import transcendental
from shaderray._scipy.special.ufuncs import special


@special(takes_complex=True)
def log1p(x: Array) -> Array:
    """Return `log(1 + x)`, accurately near zero.

    >>> round(sr.special.log1p(1e-20).item() * 1e20, 9)
    1.0
    """
    return transcendental.log1p(x)


@special(takes_complex=True)
def expm1(x: Array) -> Array:
    """Return `exp(x) - 1`, accurately near zero.

    >>> round(sr.special.expm1(1e-20).item() * 1e20, 9)
    1.0
    """
    return transcendental.expm1(x)
