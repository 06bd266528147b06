"""Stand-ins for those functions of NumPy's where large arrays begin or that are worth an upload, and for libraries'.

All others are NumPy's own objects, and reach the accelerator by NumPy's dispatch when they are given its arrays.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, update_wrapper
from math import prod
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy import ndarray

from shaderray._accel import costs, lines, scipy_catalog
from shaderray._accel.adoption import adopt
from shaderray._accel.array import AcceleratedArray
from shaderray._accel.catalog import Kind, Routine
from shaderray._accel.operands import Operands, each_result
from shaderray._accel.placement import run


class Proxy:
    """Calls the real function, and takes over its large results. It compares, hashes and pickles as the real one."""

    def __init__(self, real: Any, path: str) -> None:
        self._real, self._path = real, path
        update_wrapper(self, real, updated=())

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return _adopted(self._real(*args, **keywords), args)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __repr__(self) -> str:
        return repr(self._real)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._real

    def __hash__(self) -> int:
        return hash(self._real)

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (self._path,)

    def __instancecheck__(self, instance: Any) -> bool:
        return isinstance(instance, self._real)


def _adopted(result: Any, args: Sequence[Any]) -> Any:
    if type(result) is ndarray and result.size < costs.LARGE:
        return result
    return each_result(result, lambda x: x if any(x is given for given in args) else adopt(x), ndarray)


class Grid(Proxy):
    """For `mgrid` and its kin, which are indexed."""

    def __getitem__(self, index: Any) -> Any:
        return _adopted(self._real[index], ())


class Blank(Proxy):
    """For those whose result need not be uploaded."""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        result = self._real(*args, **keywords)
        return adopt(result, is_blank=True) if type(result) is ndarray and result.size >= costs.LARGE else result


class Lending(Proxy):
    """For compiled functions that neither dispatch nor convert what they write to."""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return call_lending(self._real, args, keywords) if args or keywords else self._real()


def call_lending(function: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """A list stays as it is, since it may be the thing to shuffle."""
    if AcceleratedArray in map(type, args) or (keywords and AcceleratedArray in map(type, keywords.values())):
        return run(Routine(function.__name__, Kind.UNKNOWN, function), args, keywords)
    result = function(*args, **keywords)
    return _adopted(result, args) if type(result) is ndarray else result


class Handing(Proxy):
    """For a library's function, which gets NumPy's own arrays: it may pass them to compiled code unconverted."""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        args = tuple(map(unwrapped, args))
        keywords = {name: unwrapped(value) for name, value in keywords.items()}
        if Operands(args, keywords).ours:
            return run(Routine(self._path, Kind.UNKNOWN, self._real), args, keywords)
        return _adopted(lines.current().call(self._real, args, keywords), args)


class Solving(Handing):
    """For an iterative solver. A large sparse matrix is uploaded for the length of the call."""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if args and getattr(args[0], "nnz", 0) >= costs.LARGE and keywords.get("callback") is None:
            return run(scipy_catalog.of_solver(self._path, self._real, args[0]), args[1:], keywords)
        return super().__call__(*args, **keywords)


class Factoring(Handing):
    """For `splu` and its kin, whose result is a compiled solver."""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        found = super().__call__(*args, **keywords)
        if callable(found):
            return Handing(found, self._path)
        solver = Proxy(found, self._path)
        vars(solver)["solve"] = Handing(found.solve, self._path)
        return solver


def unwrapped(value: Any) -> Any:
    return value._real if issubclass(type(value), Proxy) else value


class Converting(Proxy):
    """For `array` and `asarray`, which would make NumPy's array of ours."""

    def __init__(self, real: Any, path: str, order: str = "K", copy: bool | None = None) -> None:
        super().__init__(real, path)
        self._order, self._copy, self._is_bare = order, copy, order == "K" and not copy

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        first = args[0] if args else None
        if type(first) is AcceleratedArray and len(args) == 1 and not keywords and self._is_bare:
            return first
        kind = type(first[0]) if (type(first) is list or type(first) is tuple) and first else type(first)
        if kind is AcceleratedArray and len(args) < 3 and keywords.keys() <= {"dtype", "order", "copy", "subok"}:
            self._real(np.empty(0), *args[1:], **{**keywords, "copy": None} if "copy" in keywords else keywords)
            dtype = args[1] if len(args) > 1 else keywords.get("dtype")
            found = self._of_ours(first, dtype, keywords.get("order") or self._order, keywords.get("copy", self._copy))
            if found is not None:
                return found
        result = self._real(*args, **keywords)
        is_new = type(result) is ndarray and result.size >= costs.LARGE and result is not first and result.base is None
        return adopt(result) if is_new else result

    def _of_ours(self, x: Any, dtype: Any, order: str, copy: Any) -> Any:
        if copy not in (None, True):
            is_same = type(x) is AcceleratedArray and order == "K" and (dtype is None or dtype == x._view.dtype)
            return x if is_same else None
        if isinstance(x, list | tuple):
            if any(type(row) is not AcceleratedArray or row._view[:2] != x[0]._view[:2] for row in x):
                return None
            x, order, copy = np.stack(x), "F" if order == "F" else "C", None
        return x.astype(x.dtype if dtype is None else dtype, order, copy=bool(copy)) if x.ndim else None


class Placing(Proxy):
    """For those that may be worth the device even on NumPy's own arrays. `measure` sizes up the arguments."""

    def __init__(
        self, real: Any, path: str, find: Callable[[], Routine], measure: Callable[[Sequence[Any]], int]
    ) -> None:
        super().__init__(real, path)
        self._find, self._measure = find, measure

    @cached_property
    def _routine(self) -> Routine:
        return self._find()

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if args and self._measure(args) >= costs.LARGE:
            return run(self._routine, args, keywords)
        return _adopted(self._real(*args, **keywords), args)


def largest(args: Sequence[Any]) -> int:
    return args[0].size if len(args) == 1 and type(args[0]) is ndarray else max(map(_size, args))


def product(args: Sequence[Any]) -> int:
    return prod(map(_size, args[:2]))


def of_shape(args: Sequence[Any]) -> int:
    lengths = args[0] if type(args[0]) in (tuple, list) else args[:1]
    return prod([int(length) if isinstance(length, int | np.integer) else 0 for length in lengths])


def _size(x: Any) -> int:
    """Our arrays count as large, wherever they are. Factors come in a tuple."""
    x = x[0] if type(x) is tuple and x else x
    return x.size if type(x) is ndarray else max(x.size, costs.LARGE) if type(x) is AcceleratedArray else 0
