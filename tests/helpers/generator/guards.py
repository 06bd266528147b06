"""Keeps random programs to what has one right answer. Each guard returns its argument, and only NumPy runs it."""

import numpy as np

MOST_ELEMENTS = 1 << 18


class Undefined(Exception):
    """The answer would depend on rounding or on the platform, or would be too large."""


def require(condition):
    if not condition:
        raise Undefined


def _magnitudes(x):
    """Return those of the finite parts."""
    parts = np.abs(np.stack([x.real, x.imag]) if x.dtype.kind == "c" else x)
    return parts[np.isfinite(parts)]


def summable(x, terms):
    """So many terms of `x` add up to the same bits in any order."""
    if x.dtype.kind in "fc":
        sizes = _magnitudes(x)
        require(float(sizes.max(initial=0)) * terms <= 2.0 ** min(np.finfo(x.dtype).nmant, 30))
        require((sizes == np.rint(sizes)).all())
    return x


def small(x, most):
    """It holds whole numbers up to `most`, and perhaps some that are not finite."""
    require(_magnitudes(summable(x, 1) if x.dtype.kind in "fc" else x.astype(float)).max(initial=0) <= most)
    return x


def finite(x):
    require(np.isfinite(x).all())
    return x


def castable(x):
    """It has a value as an int32."""
    require(x.dtype.kind != "f" or float(np.abs(x).max(initial=0)) < 2**31)
    return x


def factor(x):
    """Its products are the same whether they are fused or not."""
    return small(x, 2000) if x.dtype.kind == "c" else x


def normal(x):
    """Neither it nor a product of a few such numbers is subnormal, which may be flushed."""
    if x.dtype.kind in "fc":
        sizes = _magnitudes(x)
        require(not ((sizes > 0) & (sizes < 2.0**-24)).any())
    return x


GUARDS = {guard.__name__: guard for guard in (summable, small, finite, castable, factor)}
