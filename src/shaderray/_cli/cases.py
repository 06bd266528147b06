"""What `shaderray check` runs: every kernel and emulation, on values that drivers are known to get wrong."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import shaderray as sr
from shaderray._graph import dtypes
from shaderray.scipy import linalg, ndimage

_SHAPE = 128, 67  # too large for the interpreter, which has cases of its own
_SIZE = _SHAPE[0] * _SHAPE[1]
_CASTS = (
    ("float64", "float32"), ("float32", "float16"), ("int32", "float32"), ("uint32", "float32"), ("int64", "float32"),
    ("uint64", "float64"),
)  # fmt: skip


class Case(NamedTuple):
    name: str
    program: Callable[..., Any]  # takes the library, and then the inputs
    inputs: tuple[NDArray[Any], ...]
    ulp: float = 0  # with any, the reference is computed in a higher precision
    is_overall: bool = False  # they are units of the largest element's last place, and not of each one's own


def _bits(dtype: Any, seed: int = 0) -> NDArray[Any]:
    """Return any bit patterns at all."""
    x = np.frombuffer(np.random.default_rng(seed).bytes(_SIZE * np.dtype(dtype).itemsize), dtype)
    return x.view(np.uint8) > 127 if dtype == dtypes.BOOL else x


def _numbers(dtype: Any, seed: int = 0, digits: int = 6) -> NDArray[Any]:
    """Return floats of many sizes, and the special ones."""
    rng = np.random.default_rng(seed)
    x = (rng.standard_normal(_SIZE) * 10 ** rng.uniform(-digits, digits, _SIZE)).astype(dtype)
    x[rng.permutation(_SIZE)[:200]] = np.resize([0.0, -0.0, np.inf, -np.inf, np.nan], 200)
    return x


def _moves(xp: Any, x: Any) -> Any:
    moved = xp.pad(x.reshape(_SHAPE)[1:, ::-2], 3, "reflect")[[5, -1, 0, 5] * 54]
    moved[3:5, 1::3] = x[:13]
    return moved


def _integers(xp: Any, a: Any, b: Any) -> Any:
    small = b >> (a & 63)
    return (a * b - a) ^ (a // small) ^ (a % small) ^ (a < b)


def _normal(*shape: int, dtype: Any = "float32") -> NDArray[Any]:
    real, imag = np.random.default_rng(0).standard_normal((2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


def _scatter(xp: Any, x: Any) -> Any:
    places = x & 255
    x[places] = x[::-1].copy()
    return x


def _elementwise() -> Iterator[Case]:
    for dtype in dtypes.ALL:
        yield Case(f"move {dtype}", _moves, (_bits(dtype),))
    yield Case("arithmetic bool", lambda xp, a, b: (a < b) ^ ~a, (_bits("bool"), _bits("bool", 1)))
    for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"):
        yield Case(f"arithmetic {name}", _integers, (_bits(name), _bits(name, 1)))
    for name in ("float16", "float32", "float64"):
        pair = _numbers(name, 0, 2), _numbers(name, 1, 2)
        yield Case(f"rounding {name}", lambda xp, a, b: ((a + b) - b) * a - (a - a) + (a * 0), pair)
        yield Case(f"compare {name}", lambda xp, a, b: (a < b) ^ (a != a) ^ xp.isinf(b), (_bits(name), _bits(name, 1)))
    for name in ("complex64", "complex128"):
        yield Case(f"arithmetic {name}", lambda xp, z: z * z - z, (_normal(_SIZE, dtype=name),), 4, True)
    for source, wanted in _CASTS:
        yield Case(f"cast {source} to {wanted}", lambda xp, x, wanted=wanted: x.astype(wanted), (_bits(source),))
    yield Case(
        "floor float64 to int64", lambda xp, x: xp.floor(x).astype("int64"), (_normal(_SIZE, dtype="f8") * 1e11,)
    )
    for name, digits in (("float32", 17), ("float64", 150)):
        pair = _numbers(name, 0, digits), _numbers(name, 1, digits)
        yield Case(f"divide {name}", lambda xp, a, b: a / b, pair, 1)
        yield Case(f"sqrt {name}", lambda xp, x: xp.sqrt(x), pair[:1], 1)
        for function in ("sin", "log"):
            yield Case(f"{function} {name}", lambda xp, x, f=function: getattr(xp, f)(x), pair[:1], 4)
        for function in ("exp", "tanh"):
            yield Case(f"{function} {name}", lambda xp, x, f=function: getattr(xp, f)(x), (_numbers(name, 0, 1),), 4)
    yield Case("power float32", lambda xp, a: a**2.5, (_numbers("float32"),), 4)


def _update(xp: Any, x: Any) -> Any:
    x[3:-2] += x[5:]
    return x


def _scatter_few(xp: Any, x: Any) -> Any:
    x[[5, 900, 7]] = x[:3] + 1
    return x


def _add_at(xp: Any, places: Any, values: Any) -> Any:
    totals = xp.zeros(256, values.dtype)
    xp.add.at(totals, places, values)
    return totals


def _small_steps(xp: Any, x: Any) -> Any:
    """A GPU interprets these: first at a read, and then as a streak."""
    x = xp.asarray(np.asarray(x * 3 + 1))
    for turn in range(50):
        x[1:] = xp.maximum(x[:-1] - turn, x[1:] * 3)
    return x[x & 63] + x.sum(dtype=x.dtype)


def _of_own_kernel(xp: Any, x: Any) -> Any:
    if xp is np or x.device._backend.target.language != "wgsl":
        return x * 3 + 1
    return sr.kernel("(x: i32) -> i32", "3 * x + 1")(x)


def _permutation(xp: Any) -> Any:
    """The stream is our own, so the reference is the cpu device's."""
    with sr.default_device("cpu") if xp is np else nullcontext():
        return xp.asarray(sr.random.default_rng(0).permutation(3 * _SIZE))


def _medians(xp: Any, x: Any) -> Any:
    if xp is np:
        return np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(x, 4, "wrap"), 9))[:, 4]
    return ndimage.median_filter(x, 9, mode="wrap")


def _distances(xp: Any, mask: Any) -> Any:
    if xp is np:
        return abs(np.argwhere(~mask)[..., None, None] - np.indices(mask.shape)).sum(axis=1).min(axis=0).astype("int32")
    return ndimage.distance_transform_cdt(mask, "taxicab")


def _families() -> Iterator[Case]:
    whole, long = _bits("int32"), np.tile(_bits("int32"), 9)
    small = (whole % 9).astype("float32").reshape(_SHAPE)  # their sums and products are exact
    yield Case("update", _update, (whole,))
    yield Case("transpose", lambda xp, x: x.T - x, (np.resize(whole, (150, 150)),))
    yield Case("sum of rows", lambda xp, x: xp.sum(x.reshape(4, -1), axis=1, dtype="int32"), (whole,))
    yield Case("sum of columns", lambda xp, x: x.sum(axis=0), (small,))
    yield Case("sum of short rows", lambda xp, x: xp.sum(x.reshape(-1, 2), axis=1, dtype="int32"), (long,))
    for name in ("float32", "float64"):
        yield Case(f"sum {name}", lambda xp, x: x.sum(), (abs(_normal(long.size, dtype=name)),), 16)
    yield Case("argmax int64", lambda xp, x: x.argmax(), (_bits("int64"),))
    yield Case("centred rows", lambda xp, x: x - x.max(axis=1, keepdims=True), (small,))
    yield Case("cumsum", lambda xp, x: xp.cumsum(x, dtype="int32"), (long,))
    yield Case("mask", lambda xp, x: x[x > 0], (whole,))
    yield Case("sort", lambda xp, x: xp.sort(x), (whole,))
    yield Case("argsort of rows", lambda xp, x: xp.argsort(x, stable=True), (small,))
    yield Case("searchsorted", lambda xp, a, x: xp.searchsorted(a, x), (np.sort(whole[:999]), whole))
    yield Case("scatter", _scatter, (whole,))
    yield Case("scatter of a few", _scatter_few, (whole,))
    yield Case("add.at int32", _add_at, (whole & 255, whole))
    yield Case("add.at float32", _add_at, (whole & 255, small.ravel()))
    for name in ("float32", "float64"):
        yield Case(f"matmul {name}", lambda xp, x: x @ x.T, (small.astype(name),))
    for rows, length in ((20, 1024), (600, 30), (200, 47)):
        yield Case(f"fft of {length}", lambda xp, z: xp.fft.fft(z), (_normal(rows, length, dtype="c8"),), 16, True)
    yield Case("rfft of 60", lambda xp, x: xp.fft.rfft(x), (_normal(150, 60),), 16, True)
    yield Case("convolve", lambda xp, x, w: xp.convolve(x, w), ((long % 9).astype("float32"), small[0]))
    yield Case("median filter", _medians, (_normal(_SIZE),))
    yield Case("distance transform", _distances, (whole.reshape(_SHAPE) % 199 != 0,))
    yield Case("random permutation", _permutation, ())
    yield Case("small steps", _small_steps, (whole[:64],))
    yield Case("sr.kernel", _of_own_kernel, (whole,))


def _qr(xp: Any, a: Any) -> Any:
    q, r = xp.linalg.qr(a)
    return xp.stack([q @ r, abs(r)])


def _eigh(xp: Any, a: Any) -> Any:
    values, vectors = xp.linalg.eigh(a)
    return xp.concatenate([(vectors * values[..., None, :] @ vectors.mT).ravel(), values.ravel()])


def _svd(xp: Any, a: Any) -> Any:
    u, values, vh = xp.linalg.svd(a)
    return xp.concatenate([(u * values[..., None, :] @ vh).ravel(), values.ravel()])


def _lu(xp: Any, a: Any) -> Any:
    swapped = a[:, ::-1]
    return np.linalg.solve(swapped, a) if xp is np else linalg.lu_solve(linalg.lu_factor(swapped), a)


def _factorisations() -> Iterator[Case]:
    """Matrices are factored by a thread, by a team or by blocks, according to their size."""
    programs = {"solve": lambda xp, a: xp.linalg.solve(a, a.mT + 1), "cholesky": lambda xp, a: xp.linalg.cholesky(a)}
    a = _normal(1, 70, 70)
    yield Case("lu_factor 70 by 70", _lu, (a + np.eye(70, dtype=a.dtype) * 40,), 128, True)
    for name, program in (programs | {"qr": _qr, "eigh": _eigh, "svd": _svd}).items():
        for count, n in [(20, 3), *[(3, 12)] * (name in ("eigh", "svd")), (1, 70)]:
            a = _normal(count, n, n)
            positive = a + a.mT + np.eye(n, dtype=a.dtype) * (4 * n**0.5 + 4)
            yield Case(f"{name} {n} by {n}", program, (positive,), 128, True)


def cases() -> list[Case]:
    return [*_elementwise(), *_families(), *_factorisations()]
