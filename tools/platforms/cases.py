"""Programs that reach each family of kernels in its largest forms, and each math function."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np

import shaderray as sr


class Case(NamedTuple):
    title: str
    function: Callable  # of the library and an array
    shape: tuple[int, ...]
    dtype: str

    @property
    def name(self):
        return f"{self.title} {np.dtype(self.dtype)}"

    @property
    def is_double(self):
        return self.dtype in ("f8", "c16")

    def operand(self):
        real, imag = np.random.default_rng(0).standard_normal((2, *self.shape))
        return {"c": real + 1j * imag, "f": real, "i": real * 1e4}[self.dtype[0]].astype(self.dtype)

    def expected(self):
        with np.errstate(all="ignore"):
            return np.asarray(self.function(np, self.operand()))

    def fault(self, found):
        """Return what is wrong with a result, if anything. This looks for gross errors, and not for accuracy."""
        expected = self.expected()
        if (found.dtype, found.shape) != (expected.dtype, expected.shape):
            return f"{found.dtype}{found.shape}, not {expected.dtype}{expected.shape}"
        if expected.dtype.kind in "fc":
            share = 1000 * np.finfo(expected.dtype).eps
            typical = np.median(np.abs(expected[np.isfinite(expected)]))
            is_right = np.isclose(found, expected, rtol=share, atol=share * typical, equal_nan=True)
        else:
            is_right = found == expected
        return None if is_right.all() else f"{(~is_right).sum()} of {is_right.size} values are wrong"


def _softmax(xp, x):
    grown = xp.exp(x - x.max(axis=-1, keepdims=True))
    return grown / grown.sum(axis=-1, keepdims=True)


def _definite(xp, x):
    return x + x.conj().mT + 4 * x.shape[-1] * xp.eye(x.shape[-1], dtype=x.dtype, device=x.device)


def _scatter(xp, x):
    total = xp.zeros(64, x.dtype, device=x.device)
    xp.add.at(total, (x * 100).astype("i4") & 63, abs(x))
    return total


def _scipy(xp, module):
    return import_module(f"scipy.{module}" if xp is np else f"shaderray.scipy.{module}")


def _by_lu(xp, x):
    linalg = _scipy(xp, "linalg")
    return linalg.lu_solve(linalg.lu_factor(_definite(xp, x)), x)


def _smoothed(xp, x):
    return _scipy(xp, "signal").lfilter(*np.array([[1, 0.5, 0], [1, -0.5, 0.25]], x.dtype), x)


def _drawing(law):
    """The streams are our own, so the reference is the cpu device's."""

    def draw(xp, x):
        given = sr.asarray(x, device="cpu") if xp is np else x
        return getattr(sr.random.default_rng(0), law)(abs(given) * 9)

    return draw


def _factorisations(size, *stack):
    shape = (*stack, size, size)
    return [
        (f"solve {size}", lambda xp, x: xp.linalg.solve(_definite(xp, x), x), shape, "f4 f8 c8"),
        (f"cholesky {size}", lambda xp, x: xp.linalg.cholesky(_definite(xp, x)), shape, "f4 f8"),
        (f"qr {size}", lambda xp, x: abs(xp.linalg.qr(_definite(xp, x))[0]) + 1, shape, "f4 f8"),
        (f"eigh {size}", lambda xp, x: xp.linalg.eigh(_definite(xp, x))[0], shape, "f4 f8"),
        (f"svd {size}", lambda xp, x: xp.linalg.svd(x)[1], shape, "f4 f8"),
    ]


def _each_dtype(rows):
    return [Case(title, function, shape, dtype) for title, function, shape, dtypes in rows for dtype in dtypes.split()]


_ARRAYS = _each_dtype(
    [
        ("map", lambda xp, x: xp.maximum(x, x[::-1]) * 3 - abs(x) // 7, (100_000,), "f4 f8 i8"),
        ("choice of a sign", lambda xp, x: xp.where(x < 1, xp.copysign(x[::-1], x), x), (20_000,), "f4"),
        ("transpose", lambda xp, x: x.T + 1, (512, 512), "f4"),
        ("scatter", _scatter, (20_000,), "f4 f8"),
        ("sum of rows", lambda xp, x: abs(x).sum(axis=1), (1024, 4096), "f4 f8 i8"),
        ("max of columns", lambda xp, x: (x - 9).max(axis=0), (4096, 1024), "f4 f8"),
        ("argmax", lambda xp, x: x.argmax(axis=1), (64, 5000), "f4"),
        ("softmax", _softmax, (512, 8192), "f4"),
        ("softmax", _softmax, (64, 1024), "f8"),
        ("cumsum", lambda xp, x: xp.cumsum(x, dtype=x.dtype), (1 << 22,), "i4"),
        ("cumsum of rows", lambda xp, x: abs(x).cumsum(axis=1), (64, 4096), "f4 f8 i8"),
        ("sort", lambda xp, x: xp.sort(x), (100_000,), "f4 f8"),
        ("sort of rows", lambda xp, x: xp.sort(x), (64, 1000), "f4"),
        ("argsort", lambda xp, x: xp.argsort(x, stable=True), (50_000,), "f4 f8"),
        ("matmul", lambda xp, x: x @ x.T, (1280, 128), "f4 i4"),
        ("matmul and tanh", lambda xp, x: xp.tanh(x.T @ x / 64 + 1), (64, 1280), "f4"),
        ("matmul 256", lambda xp, x: x @ x, (256, 256), "f4 f8 c8"),
        ("matmul 1024", lambda xp, x: x @ x[::-1].T, (1024, 64), "f8 c8 c16"),
        ("matmul of few rows", lambda xp, x: x[:16] @ x.T, (2048, 256), "f4"),
        ("convolve", lambda xp, x: xp.convolve(x, x[:200]), (50_000,), "f4 c8"),
        ("matmul by a vector", lambda xp, x: x @ x[0], (512, 1024), "f4"),
        *[(f"fft {n}", lambda xp, x: xp.fft.fft(x), (32, n), "c8") for n in (930, 1000, 1009, 3599, 8192)],
        ("fft 4096", lambda xp, x: xp.fft.fft(x), (8, 4096), "c8 c16"),
        ("fft 65536", lambda xp, x: xp.fft.fft(x), (1 << 16,), "c8"),
        *[(f"fft {n}", lambda xp, x: xp.fft.fft(x), (24, n), "c8 c16") for n in (13 * 11 * 7, 13 * 11 * 7 * 3)],
        ("rfft", lambda xp, x: xp.fft.irfft(xp.fft.rfft(x)), (8, 8192), "f4"),
        ("rfft2", lambda xp, x: xp.fft.rfft2(x), (256, 256), "f4"),
    ]
)
FAMILIES = _ARRAYS + _each_dtype(row for at in ((4, 300), (6, 300), (24, 3), (300,)) for row in _factorisations(*at))
FAMILIES += _each_dtype(
    [
        ("lu_solve", _by_lu, (300, 300), "f4 f8"),
        ("median_filter", lambda xp, x: _scipy(xp, "ndimage").median_filter(x, 5), (200, 200), "f4"),
        ("distances", lambda xp, x: _scipy(xp, "ndimage").distance_transform_cdt(x > -2), (200, 200), "f4"),
        ("lfilter", _smoothed, (4, 20_000), "f4"),
        ("gammainc", lambda xp, x: _scipy(xp, "special").gammainc(abs(x) + 1, abs(x[::-1])), (20_000,), "f4"),
        ("jv", lambda xp, x: _scipy(xp, "special").jv(abs(x), abs(x[::-1]) * 9), (20_000,), "f4"),
        ("yv 3", lambda xp, x: _scipy(xp, "special").yv(3, abs(x) * 9 + 1), (20_000,), "f4"),
        *[(law, _drawing(law), (20_000,), "f8") for law in ("poisson", "standard_gamma")],
    ]
)
# Under a trace, the plain form of a factorisation takes many launches for each column.
EXPORTED = _ARRAYS + [case for case in _each_dtype(_factorisations(4, 300)) if case.dtype == "f4"]

_REAL = """divide sqrt cbrt exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 power hypot remainder floor_divide
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh floor"""
_COMPLEX = "divide absolute sqrt exp expm1 log log1p power sin tan arcsin arccos arctan tanh arccosh"


def _applying(name):
    return lambda xp, x: getattr(xp, name)(*(x, x[::-1])[: getattr(sr, name).nin])


FUNCTIONS = _each_dtype(
    (name, _applying(name), (20_000,), dtypes)
    for names, dtypes in ((_REAL, "f4 f8"), (_COMPLEX, "c8 c16"))
    for name in names.split()
)


def _small_steps(xp, x):
    """A hundred small operations in a row, which a GPU hands to the interpreter."""
    for _ in range(12):
        x = xp.where(x > x.max() / 2, xp.sqrt(abs(x)), x * 0.5 - x.sum() / 999) + xp.tanh(x[::-1]) / 9
    return x + xp.exp(xp.sin(x)) + x.astype("i4").astype(x.dtype)


INTERPRETED = _each_dtype([("interpreter", _small_steps, (300,), "f4 f8")])
