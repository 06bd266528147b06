"""What the accelerator knows of NumPy's functions, methods and ufuncs. Whatever is not here runs in NumPy.

Left out on purpose are those whose result NumPy does not fix, such as the signs of eigenvectors or the order of a
partition, and those that call back into Python.
"""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from shaderray._accel import costs
from shaderray._accel.costs import Estimate, elementwise, factorisation, lookups, passes
from shaderray._accel.operands import each_result
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array
from shaderray._array.ufuncs import BY_NAME

_BY_KEYWORD = ((sys.maxsize, "out"),)
_FIRST, _OTHERS = slice(1), slice(1, None)
_SINGLE = str.maketrans("dD", "fF")


class Kind(Enum):
    ELEMENTWISE = auto()  # even a small result stays on the device
    COMPUTING = auto()
    WRITING = auto()  # into its first argument
    VIEWING = auto()  # runs wherever the memory is
    READING = auto()  # on the host, and keeps nothing
    LAYOUT = auto()  # needs no values
    UNKNOWN = auto()  # on the host, and may write or keep any operand


@dataclass(frozen=True, slots=True)
class Routine:
    name: str
    kind: Kind
    host: Callable[..., Any]
    device: Callable[..., Any] | None = None
    estimate: Estimate = passes()  # noqa: RUF009
    outputs: tuple[tuple[int, str], ...] = _BY_KEYWORD  # the positions and names of what it may fill

    def written(self, args: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
        found: list[Any] = []
        for position, name in self.outputs:
            out = args[position] if len(args) > position else keywords.get(name)
            found += out if type(out) is tuple else [out]
        if self.kind is Kind.WRITING:
            found += args[:1] or keywords.values()
        return [x for x in found if isinstance(x, np.ndarray | list)]


def _each(names: str, kind: Kind, estimate: Estimate | None = None) -> dict[str, tuple[Kind, Estimate]]:
    return dict.fromkeys(names.split(), (kind, estimate or passes()))


def _computing(names: str, estimate: Estimate) -> dict[str, tuple[Kind, Estimate]]:
    return _each(names, Kind.COMPUTING, estimate)


_IN_DOUBLE = {
    **_computing("linalg.cholesky", factorisation(0.5, 0.15, is_double=True)),
    **_computing("linalg.solve linalg.det linalg.slogdet", factorisation(1, 0.3, is_double=True)),
    **_computing("linalg.inv", factorisation(3, 0.4, is_double=True)),
}

# Functions by their path below `numpy`. A method shares the entry of the function of its name.
FUNCTIONS = {
    **_each(
        "where clip round around fix astype copy conj conjugate isneginf isposinf", Kind.ELEMENTWISE, elementwise()
    ),
    **_each("ones_like full_like", Kind.ELEMENTWISE, elementwise()),
    **_each("angle sinc isclose i0", Kind.ELEMENTWISE, elementwise(10, 3)),
    **_computing("ones full", costs.filling),
    **_computing("sum prod max min amax amin any all mean argmax argmin count_nonzero ptp vdot", passes(0.6, waits=1)),
    **_computing("minmax", passes(0.8, 4, waits=2)),
    **_computing("array_equal linalg.norm linalg.vector_norm", passes(1, 4, waits=1)),
    **_computing("var std average trapezoid allclose", passes(4, 4, waits=1)),
    **_computing("nansum nanprod nanmax nanmin nanmean nanvar nanstd nanargmax nanargmin", passes(4, 8, waits=1)),
    **_computing("cumsum cumprod cumulative_sum cumulative_prod nancumsum nancumprod", passes(3)),
    **_computing("concatenate concat stack hstack vstack dstack column_stack append block", passes(launches=3)),
    **_computing("flatten roll pad tile repeat diff tril triu fft.fftshift fft.ifftshift", passes(1.5, 4)),
    **_computing("gradient cross linalg.cross select choose polyval unwrap", passes(4, 12)),
    **_computing("nonzero flatnonzero argwhere extract compress bincount", passes(3, 6, waits=2)),
    **_computing("take_along_axis", lookups(_OTHERS, 4, 3, waits=1)),
    **_computing("take", costs.gathering),
    **_computing("searchsorted", lookups(_OTHERS, 20, 6)),
    **_computing("digitize interp", lookups(_FIRST, 20, 6)),
    **_computing("isin", passes(20, 6)),
    **_computing("histogram histogram2d histogramdd", passes(12, 20, waits=3)),
    **_computing("sort", passes(12, 8)),
    **_computing("argsort lexsort", passes(50, 10)),
    **_computing("median percentile quantile unique unique_counts unique_inverse", passes(12, 20, waits=2)),
    **_computing("outer kron linalg.outer", costs.outer),
    **_computing("dot matmul linalg.matmul inner tensordot linalg.tensordot", costs.product),
    **_computing("einsum", costs.contraction),
    **_computing("cov corrcoef", costs.gram),
    **_computing("convolve correlate", costs.convolution),
    **_computing("linalg.matrix_power", factorisation(2, 0)),
    **_IN_DOUBLE,
    **_computing(
        " ".join(f"fft.{i}{r}fft{n}" for i in ("", "i") for r in ("", "r") for n in ("", 2, "n")), costs.fourier
    ),
    **_each("copyto fill putmask", Kind.WRITING, elementwise()),
    **_each("put put_along_axis", Kind.WRITING, lookups(_OTHERS, 2, 6, waits=1)),
    **_each("place", Kind.WRITING, passes(0.5, 4, waits=1)),
    **_each("fill_diagonal", Kind.WRITING, costs.diagonal),
    **_each(
        "reshape ravel transpose permute_dims matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims flip "
        "fliplr flipud rot90 diag diagonal broadcast_to atleast_1d atleast_2d atleast_3d real imag view split "
        "array_split hsplit vsplit dsplit unstack trace lib.stride_tricks.sliding_window_view",
        Kind.VIEWING,
    ),
    **_each(
        "item tolist tobytes tofile dump dumps save savez savez_compressed savetxt array2string array_repr array_str "
        "argpartition top_k delete insert polyfit nanmedian nanpercentile nanquantile linalg.eig linalg.eigh "
        "linalg.eigvals linalg.eigvalsh linalg.svd linalg.svdvals linalg.qr linalg.lstsq linalg.pinv linalg.cond",
        Kind.READING,
    ),
    **_each("shape ndim size result_type can_cast iscomplexobj isrealobj zeros_like empty_like", Kind.LAYOUT),
}
_IN_PLACE_METHODS = {"sort": (Kind.WRITING, FUNCTIONS["sort"][1])}
_UNKNOWN = Kind.UNKNOWN, passes()

# NumPy's effort for an element of each ufunc that takes more than an addition.
_EFFORTS = {
    **dict.fromkeys("sqrt divide reciprocal".split(), 1.5),
    **dict.fromkeys("exp exp2 expm1 log log2 log10 log1p tanh power float_power".split(), 5),
    **dict.fromkeys("sin cos tan arcsin arccos arctan sinh cosh arcsinh arccosh arctanh cbrt".split(), 8),
    **dict.fromkeys("arctan2 hypot logaddexp logaddexp2 remainder fmod floor_divide divmod gcd lcm".split(), 10),
}
_UFUNC_METHODS = {
    "reduce": (Kind.COMPUTING, passes(0.6, waits=1)),
    "accumulate": (Kind.COMPUTING, passes(3)),
    "reduceat": (Kind.COMPUTING, passes(2, 6, waits=1)),
    "outer": (Kind.COMPUTING, costs.outer),
    "at": (Kind.WRITING, lookups(_OTHERS, 2, 4, waits=1)),
}


def routine_for(name: str, entry: tuple[Kind, Estimate], host: Callable[..., Any], ours: Any) -> Routine:
    kind, estimate = entry
    if ours is None or kind in (Kind.READING, Kind.LAYOUT, Kind.UNKNOWN):
        return Routine(name, kind if kind in (Kind.READING, Kind.LAYOUT) else Kind.UNKNOWN, host)
    positional = [p.name for p in inspect.signature(ours).parameters.values() if p.kind < p.VAR_POSITIONAL]
    names = ("distances", "indices") if "distances" in positional else ("out", "output")
    outputs = [(position, out) for position, out in enumerate(positional) if out in names]
    return Routine(name, kind, host, ours, estimate, tuple(outputs) or _BY_KEYWORD)


@cache
def of_function(function: Callable[..., Any]) -> Routine:
    path = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    ours: Any = sys.modules["shaderray"]
    for name in path.split("."):
        ours = getattr(ours, name, None)
    host = getattr(function, "_implementation", function)  # which does not dispatch again
    routine = routine_for(path, FUNCTIONS.get(path, _UNKNOWN), host, ours)
    return replace(routine, device=_in_double(ours)) if path in _IN_DOUBLE else routine


def _in_double(ours: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy factors single precision in double, which shows in every digit where the matrix is ill-conditioned."""

    def call(*args: Any, **keywords: Any) -> Any:
        matrix, *others = arrays = as_arrays(ours.__name__, *args)
        if matrix.dtype.char not in "fF":
            return ours(*arrays, **keywords)
        found = ours(matrix.astype(np.promote_types(matrix.dtype, "d")), *others, **keywords)
        if any(x.dtype.char not in "fF" for x in arrays):
            return found
        return each_result(found, lambda x: x.astype(x.dtype.char.translate(_SINGLE)), Array)

    return call


@cache
def of_method(name: str) -> Routine:
    entry = _IN_PLACE_METHODS.get(name) or FUNCTIONS.get(name, _UNKNOWN)
    return routine_for(name, entry, getattr(np.ndarray, name), getattr(sys.modules["shaderray"].Array, name, None))


def of_ufunc(ufunc: np.ufunc, method: str) -> Routine:
    """One that is not NumPy's own may be made anew in each turn of a loop, so it is not remembered."""
    if vars(np).get(ufunc.__name__) is ufunc and ufunc.__name__ in BY_NAME:
        return _of_numpys_ufunc(ufunc, method)
    if method == "__call__" and getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc:
        ours = getattr(import_module("shaderray.scipy.special"), ufunc.__name__, None)
        if ours is not None:
            return Routine(ufunc.__name__, Kind.ELEMENTWISE, ufunc, _in_dtype_of(ufunc, ours), elementwise(20, 2))
    return Routine(ufunc.__name__, Kind.UNKNOWN, getattr(ufunc, method))


def _in_dtype_of(ufunc: np.ufunc, ours: Callable[..., Any]) -> Callable[..., Any]:
    """SciPy's versions choose different loops for the same operands."""

    def call(*args: Any, **keywords: Any) -> Any:
        kinds = [getattr(x, "dtype", type(x)) for x in args]
        return ours(*args, **{"dtype": ufunc.resolve_dtypes((*kinds, None))[-1], **keywords})

    return call


@cache
def _of_numpys_ufunc(ufunc: np.ufunc, method: str) -> Routine:
    name = ufunc.__name__
    if method != "__call__":
        kind, estimate = _UFUNC_METHODS[method]
        return Routine(f"{name}.{method}", kind, getattr(ufunc, method), getattr(BY_NAME[name], method), estimate)
    if ufunc.signature:
        return Routine(name, Kind.COMPUTING, ufunc, BY_NAME[name], costs.product if name == "matmul" else passes())
    return Routine(name, Kind.ELEMENTWISE, ufunc, BY_NAME[name], elementwise(_EFFORTS.get(name, 1)))


def of_operator(function: Callable[..., Any], ufunc: np.ufunc, is_in_place: bool = False) -> Routine:
    """Python's own operator serves both sides, so other libraries' operands get their turn as they do in NumPy."""
    routine = _of_numpys_ufunc(ufunc, "__call__")
    return replace(routine, host=function, device=function, kind=Kind.WRITING if is_in_place else routine.kind)
