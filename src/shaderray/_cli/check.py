"""`shaderray check`: a self-test against NumPy, aimed at what drivers are known to get wrong."""

import platform
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import shaderray as sr
from shaderray._cli.info import open_to_report
from shaderray._devices import registry
from shaderray._graph import dtypes

_SIZE = 64 * 67


class _Case(NamedTuple):
    name: str
    program: Callable[..., Any]  # takes the library, and then the inputs
    inputs: tuple[NDArray[Any], ...]
    ulp: float = 0  # with any, the reference is computed in a higher precision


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
    moved = xp.pad(x.reshape(64, 67)[1:, ::-2], 3, "reflect")[[5, -1, 0, 5] * 9]
    moved[3:5, 1::3] = x[:13]
    return moved


def _integers(xp: Any, a: Any, b: Any) -> Any:
    small = b >> (a & 63)
    return (a * b - a) ^ (a // small) ^ (a % small) ^ (a < b)


def _scatter(xp: Any, x: Any) -> Any:
    places = x & 255
    x[places] = x[::-1].copy()
    return x


def _cases() -> Iterator[_Case]:
    for dtype in dtypes.ALL:
        yield _Case(f"move {dtype}", _moves, (_bits(dtype),))
    for name in ("int8", "int32", "int64", "uint64"):
        yield _Case(f"arithmetic {name}", _integers, (_bits(name), _bits(name, 1)))
    for name in ("float16", "float32", "float64"):
        pair = _numbers(name, 0, 2), _numbers(name, 1, 2)
        yield _Case(f"rounding {name}", lambda xp, a, b: ((a + b) - b) * a - (a - a) + (a * 0), pair)
        yield _Case(f"compare {name}", lambda xp, a, b: (a < b) ^ (a != a) ^ xp.isinf(b), (_bits(name), _bits(name, 1)))
    for source, wanted in (("float64", "float32"), ("float32", "float16"), ("int64", "float32"), ("uint64", "float64")):
        yield _Case(f"cast {source} to {wanted}", lambda xp, x, wanted=wanted: x.astype(wanted), (_bits(source),))
    for name, digits in (("float32", 17), ("float64", 150)):
        pair = _numbers(name, 0, digits), _numbers(name, 1, digits)
        yield _Case(f"divide {name}", lambda xp, a, b: a / b, pair, 1)
        yield _Case(f"sqrt {name}", lambda xp, x: xp.sqrt(x), pair[:1], 1)
        for function in ("sin", "log"):
            yield _Case(f"{function} {name}", lambda xp, x, f=function: getattr(xp, f)(x), pair[:1], 4)
        for function in ("exp", "tanh"):
            yield _Case(f"{function} {name}", lambda xp, x, f=function: getattr(xp, f)(x), (_numbers(name, 0, 1),), 4)
    yield _Case("power float32", lambda xp, a: a**2.5, (_numbers("float32"),), 4)
    whole = _bits("int32")
    yield _Case("sum", lambda xp, x: xp.sum(x.reshape(4, -1), axis=1, dtype="int32"), (whole,))
    yield _Case("cumsum", lambda xp, x: xp.cumsum(x, dtype="int32"), (whole,))
    yield _Case("sort", lambda xp, x: xp.sort(x), (whole,))
    yield _Case("scatter", _scatter, (whole,))
    yield _Case("matmul", lambda xp, x: x @ x.T, ((whole % 9).astype("float32").reshape(64, 67),))


def _fault(case: _Case) -> str | None:
    """Return what is wrong with the device's result, if anything."""
    found = np.asarray(case.program(sr, *map(sr.asarray, case.inputs))).ravel()
    exact = case.program(np, *(x.astype(np.longdouble if case.ulp else x.dtype) for x in case.inputs)).ravel()
    rounded = exact.astype(found.dtype)
    is_right = (found.view(f"V{found.itemsize}") == rounded.view(f"V{found.itemsize}")) | (
        (found != found) & (rounded != rounded)
    )
    if case.ulp:
        is_right |= np.abs(found - exact) <= case.ulp * np.spacing(np.abs(rounded))
    if is_right.all():
        return None
    at = int(np.argmin(is_right))
    given = ", ".join(repr(x.flat[at]) for x in case.inputs if x.size == found.size)
    return f"{(~is_right).sum()} of {found.size} wrong; at {at} ({given}): {found[at]!r}, not {rounded[at]!r}"


def check(name: str | None) -> int:
    start, failures = time.perf_counter(), 0
    with warnings.catch_warnings(action="ignore"), registry.using(registry.resolve(name)) as device:
        packages = f"shaderray {sr.__version__}, NumPy {np.__version__}, wgpu {version('wgpu')}"
        print(f"{packages}\nPython {platform.python_version()}, {platform.platform()}\n{open_to_report(device)}\n")
        cases = list(_cases())
        for case in cases:
            print(f"{case.name:26}", end="", flush=True)  # first, in case the driver takes the process down
            try:
                fault = _fault(case)
            except Exception as error:
                fault = f"{type(error).__name__}: {error}"
            print("ok" if fault is None else f"FAILED: {fault}")
            failures += fault is not None
    print(f"\n{len(cases) - failures} of {len(cases)} checks passed in {time.perf_counter() - start:.0f} s")
    return 1 if failures else 0
