"""`_shader/math/long_products.py` in NumPy, with the same layout. An export computes its constants by these."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Host: TypeAlias = NDArray[Any]


def _unit(x: Host) -> int:
    return int(np.finfo(x.dtype).maxexp) // 2


def _units(pairs: Host) -> Host:
    return pairs.imag.view(f"i{pairs.itemsize // 2}").astype(np.int32)


def lengthen(x: Host, out: Host, units: Any = 0) -> None:
    more = (np.frexp(x)[1] - 1 + _unit(x) // 2) // _unit(x)
    out.real, out.imag.view(f"i{x.itemsize}")[...] = np.ldexp(x, -more * _unit(x)), units + more


def shorten(pairs: Host, out: Host) -> None:
    np.ldexp(pairs.real, _units(pairs).clip(-8, 8) * _unit(out), out=out)


def scan(pairs: Host) -> Host:
    """Return the running product along the last axis, doubling its reach at each turn."""
    found = pairs.copy()
    for reach in (1 << level for level in range((pairs.shape[-1] - 1).bit_length())):
        earlier, later = found[..., :-reach], found[..., reach:]
        lengthen(earlier.real * later.real, later, _units(earlier) + _units(later))
    return found
