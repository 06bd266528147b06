"""The QR factorisation in SciPy's modes, which are not NumPy's."""

from typing import Any

from shaderray._array.ndarray import ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.creation.diagonals import triu
from shaderray._numpy.custom_gradients import is_differentiated
from shaderray._numpy.linalg.qr import qr as numpys_qr
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._scipy.lacking import lacking
from shaderray._scipy.linalg.arguments import matrices

_NUMPYS_MODES = {"full": "complete", "qr": "complete", "economic": "reduced", "r": "r", "raw": "raw"}


def qr(
    a: ArrayLike,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Any, ...]:
    """Return a square `Q`, and `R`, with `Q @ R == a`. `mode` may be "economic", "r" or "raw"; each gives a tuple.

    >>> sr.scipy.linalg.qr([[3.0], [4.0]])[1].tolist()
    [[-5.0], [0.0]]
    """
    if mode not in _NUMPYS_MODES:
        raise ValueError(f"qr: mode must be 'full', 'economic', 'r' or 'raw', not {mode!r}")
    if decide(pivoting):
        raise lacking("qr", "pivoting")
    x = matrices("qr", a, check_finite)
    (m, n), numpys_mode = x.shape[-2:], _NUMPYS_MODES[mode]
    if is_differentiated(x) and (mode == "raw" or (numpys_mode == "complete" and m > n)):
        raise NotImplementedError(f"qr: mode={mode!r} has no gradient for shape {x.shape}; use 'economic'")
    found: Any = numpys_qr(x, numpys_mode)
    if mode == "raw":
        packed = found[0].mT
        return (packed, found[1]), triu(packed[..., :n, :])
    if mode == "r":
        return (concatenate([found, zeros((*x.shape[:-2], max(m - n, 0), n), x.dtype, device=x.device)], axis=-2),)
    return tuple(found)
