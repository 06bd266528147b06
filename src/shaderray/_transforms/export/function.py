"""`export` itself: from example arguments to inputs, and from two traces to a folder."""

import inspect
import os
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numpy as np

from shaderray._array.ndarray import WRITEABLE, Array
from shaderray._graph.dtypes import supported
from shaderray._graph.tracing import stack
from shaderray._transforms.containers import flatten, paths, rebuild
from shaderray._transforms.export.tracer import Port, trace
from shaderray._transforms.jit.call import CONSTANTS, Static
from shaderray._transforms.jit.function import Jitted

__all__ = ["export"]


def export(fn: Callable[..., Any], /, *example_args: Any, path: str | os.PathLike[str] = "out") -> None:
    """Write `fn` to the folder `path` as a JavaScript module, which runs on WebGPU or WebGL2 with no dependency.

    It takes the arrays and numbers among `example_args`, in their shapes and dtypes. Arrays that `fn` closes over
    are frozen as weights. No GPU is needed.

    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.export(lambda x, a: sr.tanh(a * x), sr.zeros(8, sr.float32), 0.5, path=folder)
    ...     print(sorted(os.listdir(folder)))
    ['index.d.ts', 'index.html', 'index.js', 'webgl.json', 'webgpu.json', 'weights.bin']
    """
    if not callable(fn):
        raise TypeError(f"export: takes a function, not a {type(fn).__name__}")
    leaves, structure = flatten(_with_statics(fn, example_args))
    parts = zip(_names(fn, example_args), structure[2] if structure else ())
    names = [name + way for name, part in parts for way in paths(part)]
    is_input = [not isinstance(leaf, (Static, *CONSTANTS)) for leaf in leaves]

    def function(*inputs: Any) -> Any:
        unused = iter(inputs)
        given = [next(unused) if taken else x.value if type(x) is Static else x for x, taken in zip(leaves, is_input)]
        args = rebuild(structure, given)
        before = flatten(args)[0]
        result = fn(*args)
        if {*map(id, flatten(args)[0])} - {*map(id, before), *map(id, flatten(result)[0])}:
            raise TypeError("export: the function puts new items in a list or a dict of its arguments; return them")
        return result

    inputs = [_port(name, leaf) for name, leaf, taken in zip(names, leaves, is_input) if taken]
    write_module(function, inputs, path, str(getattr(fn, "__name__", type(fn).__name__)))


def write_module(
    function: Callable[..., Any],
    inputs: Sequence[Port],
    path: str | os.PathLike[str],
    name: str,
    output_names: Sequence[str] | None = None,
) -> None:
    """Export `function(*inputs)`, which needs no example data."""
    # These bring the compiler with them.
    from shaderray._transforms.export.description import Weights, describe
    from shaderray._transforms.export.folder import contents, write_folder
    from shaderray._transforms.export.targets import TARGETS, browser

    if stack():
        raise RuntimeError(f"export: cannot be called while {stack()[-1].name} traces a function")
    traces = {backend: trace(function, inputs, browser(backend)) for backend in TARGETS}
    outputs = traces["webgpu"].outputs
    if outputs != traces["webgl"].outputs:
        raise ValueError(f"export: {name} is traced once for each back end, and returned other shapes the second time")
    weights = Weights()
    plans = {backend: describe(traced, weights) for backend, traced in traces.items()}
    if output_names is not None:
        outputs = [port._replace(name=new) for port, new in zip(outputs, output_names, strict=True)]
    write_folder(path, contents(name, inputs, outputs, plans, weights.body()))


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
        "lists and dicts. Close over any other value; a random generator cannot be exported"
    )
