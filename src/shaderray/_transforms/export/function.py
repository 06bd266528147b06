"""`export` itself: from functions and example arguments to calls with inputs."""

import inspect
import os
from collections.abc import Callable, Mapping
from types import MethodType
from typing import Any, Literal, TypeAlias

import numpy as np

from shaderray._array.ndarray import WRITEABLE, Array
from shaderray._graph.dtypes import supported
from shaderray._numpy.random.sampler import Sampler
from shaderray._transforms.containers import flatten, paths, rebuild
from shaderray._transforms.export.signatures import Call, Port
from shaderray._transforms.jit.call import CONSTANTS, Static
from shaderray._transforms.jit.function import Jitted

__all__ = ["export"]

_Calls: TypeAlias = tuple[Any, ...] | list[Any]


def export(
    fn: Callable[..., Any] | _Calls | Mapping[str, Callable[..., Any] | _Calls],
    /,
    *example_args: Any,
    path: str | os.PathLike[str] = "out",
    backend: Literal["webgpu", "webgl"] | None = None,
) -> None:
    """Write `fn` to the folder `path` as a JavaScript module, which runs on WebGPU or WebGL2 with no dependency.

    It takes the arrays and numbers among `example_args`, in their shapes and dtypes. Arrays that `fn` closes over
    are frozen as weights; those that it writes to, and random generators, are state that stays on the GPU.
    `backend` leaves the other back end out. No GPU is needed.

    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.export(lambda x, a: sr.tanh(a * x), sr.zeros(8, sr.float32), 0.5, path=folder)
    ...     print(sorted(os.listdir(folder)))
    ['index.d.ts', 'index.html', 'index.js', 'webgl.json', 'webgpu.json', 'weights.bin']

    A list of tuples `(fn, *example_args)` gives several sizes of a function. A dict of such tuples or lists gives
    several functions by name. All share their weights and their state.

    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sizes = [(sr.sum, sr.zeros(n, sr.float32)) for n in (8, 16)]
    ...     sr.export({"total": sizes, "twice": (lambda x: 2 * x, sr.zeros(8, sr.float32))}, path=folder)
    """
    from shaderray._transforms.export.module import write_module  # it brings the compiler with it

    if callable(fn):
        fn = (fn, *example_args)
    elif not isinstance(fn, Mapping | list | tuple):
        raise TypeError(f"export: takes a function, not a {type(fn).__name__}")
    elif example_args:
        raise TypeError(f"export: with a {type(fn).__name__}, example arguments go in tuples (function, *example_args)")
    if isinstance(fn, Mapping):
        named = {name: _tuples(calls, f"the function {name!r}") for name, calls in fn.items()}
    else:
        tuples = _tuples(fn, "a function")
        named = {str(getattr(tuples[0][0], "__name__", type(tuples[0][0]).__name__)): tuples}
    functions = {name: [_call(each[0], each[1:]) for each in tuples] for name, tuples in named.items()}
    write_module(functions, path, backend, is_single=not isinstance(fn, Mapping))


def _tuples(calls: Any, what: str) -> list[tuple[Any, ...]]:
    found = [(each,) if callable(each) else each for each in (calls if isinstance(calls, list) else [calls])]
    if not found:
        raise ValueError(f"export: the list of sizes of {what} is empty")
    for each in found:
        if not isinstance(each, tuple) or not each or not callable(each[0]):
            given = "a tuple that begins with no function" if isinstance(each, tuple) else f"a {type(each).__name__}"
            raise TypeError(f"export: each size of {what} is a tuple (function, *example_args), not {given}")
    return found


def _call(fn: Callable[..., Any], example_args: tuple[Any, ...]) -> Call:
    leaves, structure = flatten(_with_statics(fn, example_args))
    parts = zip(_names(fn, example_args), structure[2] if structure else ())
    names = [name + way for name, part in parts for way in paths(part)]
    is_input = [not isinstance(leaf, (Static, Sampler, *CONSTANTS)) for leaf in leaves]

    def function(*inputs: Any) -> Any:
        unused = iter(inputs)
        given = [next(unused) if taken else x.value if type(x) is Static else x for x, taken in zip(leaves, is_input)]
        args = rebuild(structure, given)
        before = flatten(args)[0]
        result = fn(*args)
        if {*map(id, flatten(args)[0])} - {*map(id, before), *map(id, flatten(result)[0])}:
            raise TypeError("export: the function puts new items in a list or a dict of its arguments; return them")
        return result

    return Call(function, [_port(name, leaf) for name, leaf, taken in zip(names, leaves, is_input) if taken])


def _with_statics(fn: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return `args` with those marked that a jitted function takes as static."""
    if isinstance(fn, MethodType):
        return _with_statics(fn.__func__, (None, *args))[1:]
    return fn._with_statics(args, {})[0] if isinstance(fn, Jitted) else args


def _names(fn: Callable[..., Any], args: tuple[Any, ...]) -> list[str]:
    try:
        parameters = list(inspect.signature(fn).parameters.values())
    except ValueError:  # some built-in functions have no signature
        parameters = []
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [*named, *(f"args[{number}]" for number in range(len(args)))][: len(args)]


def _port(name: str, example: Any) -> Port:
    if isinstance(example, Array | np.ndarray) and not isinstance(example, np.ma.MaskedArray):
        mode = example._mode if isinstance(example, Array) else WRITEABLE
        return Port(name, example.shape, supported(example.dtype, f"export, {name}"), example, mode)
    if type(example) in (int, float, complex) or isinstance(example, np.generic):
        dtype = example.dtype if isinstance(example, np.generic) else np.dtype(type(example))
        return Port(name, (), supported(dtype, f"export, {name}"), example)
    raise TypeError(
        f"export: argument {name} is a {type(example).__name__}; inputs are arrays and numbers, in any nest of tuples, "
        "lists and dicts. Close over any other value"
    )
