"""`jit` itself: static arguments, methods, and the cache of traces."""

import inspect
import operator
import sys
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial, update_wrapper
from threading import Thread
from types import MethodType
from typing import Any, ParamSpec, TypeVar, overload

from shaderray._array.ndarray import Array
from shaderray._devices.registry import resolve
from shaderray._errors import DeviceError, warn_performance
from shaderray._graph.node import Cell
from shaderray._graph.tracing import running, stack
from shaderray._runtime.cache import Cache, WeighedCache
from shaderray._runtime.process import fork_safe_lock
from shaderray._transforms.containers import Structure, flatten
from shaderray._transforms.jit.call import Key, Static, as_leaves, read, static
from shaderray._transforms.jit.replay import MISS, Replay
from shaderray._transforms.jit.threads import are_unchanged
from shaderray._transforms.jit.tracer import Tracer

__all__ = ["jit"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_KEYS = 128  # for each function, and for each object of which it is a method
_TRACES_A_KEY = 16  # these differ in what our functions decided from numbers, and in aliasing with closed-over arrays

_lock = fork_safe_lock()
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@overload
def jit(
    fun: Callable[Parameters, Result],
    /,
    *,
    static_argnums: int | Iterable[int] | None = None,
    static_argnames: str | Iterable[str] | None = None,
) -> Callable[Parameters, Result]: ...
@overload
def jit(
    *, static_argnums: int | Iterable[int] | None = None, static_argnames: str | Iterable[str] | None = None
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]: ...
def jit(fun: Any = MISS, /, *, static_argnums: Any = None, static_argnames: Any = None) -> Any:
    """Return `fun` such that it runs once for each set of shapes and dtypes, and is afterwards replayed on the device.

    Arguments and results are arrays and numbers, in any nest of tuples, lists and dicts. Their values cannot be read
    within the function, except for the static arguments, for each value of which it is traced again.

    >>> @sr.jit
    ... def step(x, v, dt):
    ...     x += v * dt / 2
    ...     return x.sum()
    >>> x = sr.zeros(2)
    >>> step(x, sr.ones(2), 3.0).item(), x
    (3.0, Array([1.5, 1.5]))
    """
    if fun is MISS:
        return partial(jit, static_argnums=static_argnums, static_argnames=static_argnames)
    if not callable(fun):
        raise TypeError(f"jit: takes a function, not a {type(fun).__name__}")
    return Jitted(fun, *_statics(fun, static_argnums, static_argnames))


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, Iterable) and type(given) is not str else [given]


def _statics(function: Callable[..., Any], argnums: Any, argnames: Any) -> tuple[set[int], set[str]]:
    """Return the static positions and names. An argument that is static as the one is so as the other."""
    numbers, names = _listed(argnums), _listed(argnames)
    if not all(hasattr(n, "__index__") for n in numbers) or not all(isinstance(name, str) for name in names):
        raise TypeError(
            f"jit: static_argnums takes integers and static_argnames strings, not {argnums!r}, {argnames!r}"
        )
    if not numbers and not names:
        return set(), set()
    parameters = inspect.signature(function).parameters
    kinds = {parameter.kind for parameter in parameters.values()}
    positional = [name for name, parameter in parameters.items() if parameter.kind in _POSITIONAL]
    numbers = list(map(operator.index, numbers))
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        if not all(-len(positional) <= n < len(positional) for n in numbers):
            raise ValueError(f"jit: static_argnums={argnums}, but the function takes {len(positional)} by position")
        numbers = [n % len(positional) for n in numbers]
    if inspect.Parameter.VAR_KEYWORD not in kinds and (unknown := [name for name in names if name not in parameters]):
        raise ValueError(f"jit: static_argnames has {unknown[0]!r}, but the function takes only {list(parameters)}")
    both = [(n, name) for n, name in enumerate(positional) if n in numbers or name in names]
    return {*numbers, *(n for n, _ in both)}, {*names, *(name for _, name in both)}


def _new_traces() -> Cache[Key, list[Replay]]:
    """A key has an empty list if the plain function is to run for it."""
    return WeighedCache(_KEYS, lambda replays: sum(replay.nbytes for replay in replays))


class Jitted:
    def __init__(self, function: Callable[..., Any], static_numbers: set[int], static_names: set[str]) -> None:
        update_wrapper(self, function, updated=())
        self._function, self._static_numbers, self._static_names = function, static_numbers, static_names
        self._has_statics = bool(static_numbers or static_names)
        self._is_method = False
        self._traces: Cache[Key, list[Replay]] = _new_traces()
        self._by_object: dict[int, Cache[Key, list[Replay]]] = {}
        self._helpers: weakref.WeakSet[Thread] = weakref.WeakSet()

    def __repr__(self) -> str:
        return f"<jit of {self._function!r}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A decorated function goes by its name, as a plain one does. Any other is made again, with no traces."""
        name: str = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Jitted, (self._function, self._static_numbers, self._static_names))

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._is_method = owner, not issubclass(owner, tuple) and 0 not in self._static_numbers

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if running and stack():
            return self._function(*args, **keywords)
        traces, structure = self._traces, None
        leaves: Sequence[Any] = args
        containers = [keywords]
        inputs = None if keywords or self._has_statics else read(args)
        if inputs is None:
            given, named = self._with_statics(args, keywords)
            if self._is_method and given and isinstance(given[0], self._owner):
                traces, given = self._traces_of(given[0]), (Static(given[0], None), *given[1:])
            leaves, structure, containers = as_leaves(given, named, "jit")
            inputs = read(leaves)
            assert inputs is not None
        key, arrays, parameters, parts = inputs
        replays = traces.get((structure, key))
        for replay in replays or ():
            seen = replay.recording.seen_by_helpers
            if seen and not are_unchanged(seen):
                continue
            if (result := replay.run(arrays, parameters, leaves, containers)) is not MISS:
                break
        else:
            new = None if replays == [] else self._trace(leaves, structure or flatten((args, {}))[1], arrays, parts)
            _remember(traces, (structure, key), new)
            if new is None or (result := new.run(arrays, parameters, leaves, containers)) is MISS:
                if new is not None and new.is_lost:
                    raise DeviceError("jit: the device was lost while the function was traced")
                # A trace misses its own call if a step raised only under the function's filters for warnings.
                return self._function(*args, **keywords)
            replay = new
        if replay.recording.changed:
            result, *contents = result
            _refill(containers, replay.recording.changed, contents)
        return result

    def _with_statics(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if not self._has_statics:
            return args, keywords
        numbers, names = self._static_numbers, self._static_names
        args = tuple([static(x, n) if n in numbers or n - len(args) in numbers else x for n, x in enumerate(args)])
        return args, {name: static(x, name) if name in names else x for name, x in keywords.items()}

    def _traces_of(self, instance: Any) -> Cache[Key, list[Replay]]:
        """Return the traces of a method for one object. They hold its arrays, so they go when it does."""
        if id(instance) not in self._by_object:
            if not hasattr(instance, "__weakref__"):
                raise TypeError(
                    f"jit: add '__weakref__' to the slots of {type(instance).__name__}, or make self static"
                )
            weakref.finalize(instance, self._by_object.pop, id(instance), None)
            self._by_object.setdefault(id(instance), _new_traces())
        return self._by_object[id(instance)]

    def _trace(
        self, leaves: Sequence[Any], structure: Structure, arrays: list[Array], parts: list[int]
    ) -> Replay | None:
        """Return None if the function caught an error that it meets only when traced."""
        device, merged = arrays[0].device if arrays else resolve(None), dict[int, Cell]()
        while True:
            tracer = Tracer(device, arrays, parts, merged, self._helpers)
            try:
                replay = Replay(tracer.run(self._function, leaves, structure))
            except TypeError as error:
                if error is not tracer.refusal:
                    raise
                tracer.refusal = None  # its traceback leads back to the tracer
                warn_performance(f"jit: the function runs without replay, because it catches this error. {error}")
                return None
            # Only now is it known what the function closes over and writes. If an argument is such, both must be one.
            if not (clashes := replay.clashes(arrays)):
                return replay
            merged = merged | clashes


def _remember(traces: Cache[Key, list[Replay]], key: Key, replay: Replay | None) -> None:
    if replay is None or replay.recording.is_reusable:
        with _lock:
            earlier = [old for old in traces.pop(key, []) if are_unchanged(old.recording.seen_by_helpers)]
            traces.put(key, [] if replay is None else [replay, *earlier[: _TRACES_A_KEY - 1]])


def _refill(containers: list[Any], changed: list[int], contents: list[Any]) -> None:
    for number, new in zip(changed, contents):
        containers[number].clear()
        (containers[number].update if isinstance(new, dict) else containers[number].extend)(new)
