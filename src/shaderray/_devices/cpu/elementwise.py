"""The elementwise operations on the cpu device. Each is NumPy's ufunc of its name, unless it is listed here."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._devices.cpu import long_products, precise, shader_code
from shaderray._graph import primitives
from shaderray._shader.math import draws, rejection, special, threefry, unbiased

Host: TypeAlias = NDArray[Any]


def _cast(x: Host, out: Host) -> None:
    np.copyto(out, x.real if x.dtype.kind == "c" and out.dtype.kind not in "bc" else x, casting="unsafe")


def _power(base: Host, exponent: Host, out: Host) -> None:
    # NumPy would raise here for a negative integer exponent; a check reports that when the result is read.
    np.power(base, np.maximum(exponent, 0) if out.dtype.kind == "i" else exponent, out=out)


def _complex(real: Host, imag: Host, out: Host) -> None:
    out.real, out.imag = real, imag


def _multiply(a: Host, b: Host, out: Host) -> None:
    if out.dtype.kind == "c":  # NumPy fuses these products on some processors, and the shaders never do
        _complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real, out)
    else:
        np.multiply(a, b, out=out)


def _if_used(cotangent: Host, term: Host, out: Host) -> None:
    np.copyto(out, np.where((cotangent == 0) & np.isnan(term), 0, term))


def _times(a: Host, b: Host, out: Host) -> None:
    _multiply(a, b, product := np.empty_like(out))
    _if_used(np.logical_and(a, b), product, out)


def _ranked_place(descends: bool, place: Host, x: Host, out: Host) -> None:
    if x.dtype.kind == "f":
        size = np.abs(x).view(f"i{x.itemsize}").astype(np.int64)
        number = np.where(x < 0, -size, size)
    else:
        number = x.astype(np.int64)
    rank = number + (0 if x.dtype.kind in "bu" else 1 << 31)
    rank = np.where(np.isnan(x), 0, 0xFFFFFFFF - rank if descends else rank)
    np.copyto(out, rank << 32 | place, casting="unsafe")


def _order_statistic(rank: Host, *values: Host, out: Host) -> None:
    np.copyto(out, np.take_along_axis(np.sort(np.stack(values, -1)), rank[..., None], -1)[..., 0])


def _unless_complex(function: np.ufunc, of_complex: Callable[..., None]) -> Callable[..., None]:
    return lambda *args, out: (of_complex if out.dtype.kind == "c" else function)(*args, out=out)


def _fitted(table: dict[int, tuple[float, ...]], x: Host, out: Host) -> None:
    np.copyto(out, np.polyval(np.array(table[8 * x.itemsize], x.dtype), x))


_RULES: dict[str, Callable[..., None]] = {
    primitives.COPY: _cast,
    primitives.CAST: _cast,
    primitives.WHERE: lambda *args, out: np.copyto(out, np.where(*args)),
    primitives.COMPLEX: _complex,
    primitives.IF_USED: _if_used,
    primitives.ORDER_STATISTIC: _order_statistic,
    primitives.TIMES: _times,
    primitives.FROM_BFLOAT16: lambda x, out: np.copyto(out, (x.astype(np.uint32) << 16).view(np.float32)),
    primitives.TALLY: lambda mask, x, out: _complex(np.where(mask, x, 0), mask, out),
    primitives.TALLIED_MEAN: lambda z, out: np.divide(z.real, z.imag, out=out),
    **{name: partial(_ranked_place, op == "maximum") for op, name in primitives.RANKED_PLACES.items()},
    "multiply": _multiply,
    "divide": _unless_complex(np.divide, precise.divide),
    "power": _power,
    "exp2": _unless_complex(np.exp2, precise.exp2),
    "logaddexp": partial(precise.log_sum, np.logaddexp),
    "logaddexp2": partial(precise.log_sum, np.logaddexp2),
    "gammaln_negative": precise.gammaln_negative,
    "real": lambda z, out: np.copyto(out, z.real),
    "imag": lambda z, out: np.copyto(out, z.imag),
    "scale": lambda power, x, out: np.ldexp(x, power, out=out),
    "mantissa": lambda x, out: np.copyto(out, np.frexp(x)[0]),
    "exponent": lambda x, out: np.copyto(out, np.where(np.isfinite(x), np.frexp(x)[1], 0)),  # musl leaves it unset
    "lengthen": long_products.lengthen,
    "shorten": long_products.shorten,
    "whole_power": lambda exponent, z, out: np.power(z, exponent.astype(z.dtype), out=out),
    "modest_power": precise.power,  # which serves every exponent
    "complete_power": lambda found, z, w, out: np.copyto(out, found),
    "threefry": lambda *args, out: np.copyto(out, threefry.block_in_numpy(*args)),
    "random_fraction": lambda bits, out: np.copyto(out, draws.fraction_in_numpy(bits, out.dtype, False)),
    "random_positive_fraction": lambda bits, out: np.copyto(out, draws.fraction_in_numpy(bits, out.dtype, True)),
    "cos_within_turn": np.cos,
    "random_below": lambda *args, out: np.copyto(out, unbiased.below_in_numpy(*args)),
    **{name: partial(shader_code.run, build) for name, build in rejection.OPERATIONS.items()},
    **{name: partial(_fitted, table) for name, table in special.POLYNOMIALS.items()},
    **{name: partial(shader_code.run_on_floats, build) for name, build in special.LOOPS.items()},
}


def evaluate(op: str, out: Host, *args: Host) -> None:
    (_RULES[op] if op in _RULES else getattr(np, op))(*args, out=out)
