"""Reverse-mode differentiation, with JAX's signatures."""

import operator
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from shaderray._array import build
from shaderray._array.checks import checks_of, with_checks
from shaderray._array.conversion import WEAK, as_arrays, common_device, on_device
from shaderray._array.ndarray import Array
from shaderray._graph.node import in_use
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.custom_gradients import detached
from shaderray._transforms.containers import flatten, leaves_for, map_leaves, numeric, paths, rebuild
from shaderray._transforms.grad.backward import Cotangents
from shaderray._transforms.grad.tape import Tape
from shaderray._transforms.results import Suspension, resume

__all__ = ["grad", "stop_gradient", "value_and_grad", "vjp"]


class _Recording:
    """One call of a function, kept so that cotangents can be pulled back through it."""

    def __init__(self, name: str, function: Callable[..., Any], primals: tuple[Any, ...], has_aux: bool) -> None:
        leaves, self._structure = flatten(primals)
        given = as_arrays(name, *numeric(leaves, name))
        self._device = common_device(given, name)
        with Tape(name) as self._tape:
            arguments = [self._tape.watch(x) if x.dtype.kind in "fc" else x.copy("K") for x in given]
            self._arguments = [self._tape.operand(x._cell.node, x._view) for x in arguments]
            result, self.aux = function(*rebuild(self._structure, arguments)), None
            if has_aux:
                if not isinstance(result, tuple | list) or len(result) != 2:
                    raise TypeError(f"{name}: with has_aux, the function must return a pair, not {_described(result)}")
                result, self.aux = result
            leaves, self.result_structure = flatten(result)
            self.results = [self._as_result(leaf) for leaf in numeric(leaves, name)]
            self._results = [self._tape.operand(in_use(x._cell).node, x._view, True) for x in self.results]
        self._tape.check_results([x._cell.node for x in self.results if x.dtype.kind in "fc"])
        self._checks = [check for x in self.results for check in checks_of(x)]

    def _as_result(self, value: Any) -> Array:
        x = on_device(value, self._device, self._tape.name)
        is_from_host = not self._tape.follows(x._cell.node) and x.dtype.kind in "fc" and not isinstance(value, Array)
        if is_from_host and self._tape.read_by is not None:
            self._tape.refuse_round_trip(self._tape.read_by)
        return x

    def gradients(self, cotangents: Sequence[Array]) -> list[Array]:
        """Return the cotangent of each leaf of the arguments. Laziness is left to the caller to bound."""
        with Suspension():
            found = Cotangents(self._tape, zip(self._results, cotangents))
            gradients = []
            for argument in self._arguments:
                view, cotangent = argument.view, found.of(argument)
                if cotangent is None:
                    cotangent = zeros(view.shape, view.dtype, device=self._device)
                gradient = with_checks(build.copy_in_order(cotangent, view.memory_order()), self._checks)
                gradients.append(build.as_result(gradient))
        return gradients

    def pull(self, cotangent: Any) -> tuple[Any, ...]:
        leaves = leaves_for(self.result_structure, cotangent, "vjp, the cotangent")
        seeds = []
        for leaf, result, path in zip(leaves, self._results, paths(self.result_structure)):
            _, shape, _, _ = view = result.view
            if view.dtype.kind not in "fc":
                seeds.append(zeros(shape, view.dtype, device=self._device))
                continue
            is_weak = type(leaf) in WEAK and (view.dtype.kind == "c" or not isinstance(leaf, complex))
            seed = on_device(leaf, common_device([leaf], "vjp", self._device), "vjp", view.dtype if is_weak else None)
            if (seed.shape, seed.dtype, seed.device) != (shape, view.dtype, self._device):
                raise ValueError(
                    f"vjp: the cotangent{path} is {seed.dtype} of shape {seed.shape} on {seed.device}, but the result "
                    f"is {view.dtype} of shape {shape} on {self._device}"
                )
            seeds.append(seed)
        gradients = self.gradients(seeds)
        resume(gradients)
        return tuple(rebuild(self._structure, gradients))


def _described(value: Any) -> str:
    if isinstance(value, Array):
        return f"an array of {value.dtype} and shape {value.shape}"
    return f"a {type(value).__name__}" + (f" of length {len(value)}" if isinstance(value, tuple | list) else "")


def _require_options(name: str, fun: Any, reduce_axes: Sequence[Any]) -> None:
    if not callable(fun):
        raise TypeError(f"{name}: takes a function, not {_described(fun)}")
    if reduce_axes:
        raise NotImplementedError(f"{name}: shaderray does not support the argument reduce_axes")


def vjp(
    fun: Callable[..., Any], *primals: Any, has_aux: bool = False, reduce_axes: Sequence[Any] = ()
) -> tuple[Any, ...]:
    """Return `fun(*primals)`, and a function from a cotangent of that result to a tuple with one for each primal.

    With `has_aux`, `fun` returns a pair, whose second item is not differentiated and is returned third.

    >>> y, pull = sr.vjp(sr.square, sr.asarray([1.0, 2.0]))
    >>> pull(sr.asarray([1.0, 10.0]))
    (Array([ 2., 40.]),)
    """
    _require_options("vjp", fun, reduce_axes)
    recording = _Recording("vjp", fun, primals, has_aux)
    results, aux = recording.results, recording.aux
    recording.results, recording.aux = [], None
    resume(results)
    return rebuild(recording.result_structure, results), recording.pull, *([aux] if has_aux else [])


def _differentiated(
    name: str, fun: Callable[..., Any], argnums: Any, has_aux: bool, holomorphic: bool, allow_int: bool
) -> Callable[..., tuple[Any, Any]]:
    is_single = not isinstance(argnums, tuple | list | range)
    try:
        numbers = [operator.index(number) for number in ([argnums] if is_single else argnums)]
    except TypeError:
        raise TypeError(f"{name}: argnums must be an integer or a sequence of them, not {argnums!r}") from None

    def differentiate(*args: Any, **keywords: Any) -> tuple[Any, Any]:
        if not all(-len(args) <= number < len(args) for number in numbers):
            raise TypeError(f"{name}: argnums={argnums}, but the call has {len(args)} positional arguments")
        places = [number % len(args) for number in numbers]
        if len(set(places)) < len(places):
            raise ValueError(f"{name}: argnums={argnums} names an argument twice")
        device = common_device([leaf for leaf in flatten(args)[0] if isinstance(leaf, Array)][:1], name)
        primals = tuple(_as_primal(name, args[place], place, device, holomorphic, allow_int) for place in places)

        def of_primals(*arguments: Any) -> Any:
            replaced = dict(zip(places, arguments))
            return fun(*(replaced.get(place, value) for place, value in enumerate(args)), **keywords)

        recording = _Recording(name, of_primals, primals, has_aux)
        value = _only_scalar(name, recording, holomorphic)
        leaves, aux = recording.gradients([build.constant(1, value.dtype, value.device)]), recording.aux
        del recording  # or else every value that it holds would be kept
        resume([value, *leaves] if name == "value_and_grad" else leaves)
        gradients = rebuild(flatten(primals)[1], leaves)
        return (value, aux) if has_aux else value, gradients[0] if is_single else gradients

    return differentiate


def _as_primal(name: str, argument: Any, place: int, device: Any, holomorphic: bool, allow_int: bool) -> Any:
    leaves, structure = flatten(argument)
    arrays = [on_device(leaf, device, name) for leaf in numeric(leaves, name)]
    for number, x in enumerate(arrays):
        if x.dtype.kind not in ("c" if holomorphic else "biufc" if allow_int else "fc"):
            wanted = (
                "holomorphic=True needs complex" if holomorphic else "without allow_int it must hold real or complex"
            )
            raise TypeError(f"{name}: argument {place}{paths(structure)[number]} is {x.dtype}, but {wanted} floats")
    return rebuild(structure, arrays)


def _only_scalar(name: str, recording: _Recording, holomorphic: bool) -> Array:
    result = rebuild(recording.result_structure, recording.results)
    if not isinstance(result, Array) or result.shape:
        raise TypeError(f"{name}: the function must return one number, not {_described(result)}; see has_aux and vjp")
    if result.dtype.kind != ("c" if holomorphic else "f"):
        wanted = "with holomorphic=True it must be complex" if holomorphic else "it must be a real float"
        hint = ", unless holomorphic=True" if result.dtype.kind == "c" else ""
        raise TypeError(f"{name}: the function's result is {result.dtype}, but {wanted}{hint}")
    return result


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    reduce_axes: Sequence[Any] = (),
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the new function returns the result of `fun` too, before the gradient.

    >>> value, gradient = sr.value_and_grad(lambda x: (x * x).sum())(sr.asarray([1.0, 2.0]))
    >>> float(value), gradient
    (5.0, Array([2., 4.]))
    """
    _require_options("value_and_grad", fun, reduce_axes)
    return wraps(fun, updated=())(_differentiated("value_and_grad", fun, argnums, has_aux, holomorphic, allow_int))


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    reduce_axes: Sequence[Any] = (),
) -> Callable[..., Any]:
    """Return a function that gives the gradient of `fun`, which returns one number, in the arguments `argnums`.

    Those may be nested tuples, lists and dicts. With `has_aux`, `fun` returns a pair, and the new function returns
    the gradient and that pair's second item.

    >>> sr.grad(lambda p, x: (p["w"] * x).sum())({"w": sr.zeros(2)}, sr.asarray([3.0, 4.0]))
    {'w': Array([3., 4.])}
    """
    _require_options("grad", fun, reduce_axes)
    both = _differentiated("grad", fun, argnums, has_aux, holomorphic, allow_int)

    @wraps(fun, updated=())
    def gradient(*args: Any, **keywords: Any) -> Any:
        value, gradients = both(*args, **keywords)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def stop_gradient(x: Any) -> Any:
    """Return a copy of `x`, which may be nested, that counts as a constant to `grad`.

    >>> float(sr.grad(lambda x: x * sr.stop_gradient(x))(3.0))
    3.0
    """
    numeric(flatten(x)[0], "stop_gradient")  # an object could hold an array that would not be stopped
    return map_leaves(lambda leaf: detached(leaf).copy("K") if isinstance(leaf, Array) else leaf, x)
