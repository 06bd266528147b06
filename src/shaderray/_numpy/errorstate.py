"""NumPy's settings for floating-point errors. Devices report none, so these govern only NumPy's own arrays."""

from typing import Any

import numpy as np

__all__ = ["errstate", "geterr", "seterr"]


def errstate(**kwargs: Any) -> np.errstate:
    """Accepted, with no effect on our arrays: they give infinity or NaN, and never warn or raise.

    >>> with sr.errstate(divide="raise"):
    ...     1 / sr.zeros(1)
    Array([inf])
    """
    return np.errstate(**kwargs)


def seterr(all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None) -> Any:
    """Change NumPy's settings and return the old ones. As with `errstate`, there is no effect on our arrays.

    >>> sr.seterr() == sr.geterr()
    True
    """
    return np.seterr(all, divide, over, under, invalid)


def geterr() -> Any:
    """Return NumPy's settings, which have no effect on our arrays.

    >>> sorted(sr.geterr())
    ['divide', 'invalid', 'over', 'under']
    """
    return np.geterr()
