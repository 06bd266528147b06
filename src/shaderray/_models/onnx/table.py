"""The table of operators. A function's signature says what it takes, so a model is checked before anything runs.

Inputs are the positional parameters, and attributes are passed by name. Annotations say how each arrives:

- `Array`: on the device. `Value`: as it is, perhaps on the host.
- `Numbers`, `Number`: as Python's, for an input that decides shapes. Older opsets have many of these as attributes.
- `DType`: an attribute that names an element type. `Literal`: an attribute of which only these values are supported.
- `None`: an optional input that is unsupported.

A parameter called `opset` gets the model's opset, one called `outputs` the node's number of outputs, and one called
`rng` a random generator. A vendor's operator is one of onnxruntime's, for which the `onnx` package has no schema.
"""

import inspect
from collections.abc import Callable, Container, Sequence
from functools import partial
from itertools import chain, repeat, zip_longest
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, get_args, get_origin

import numpy as np

from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import DType
from shaderray._models.onnx.tensors import dtype_of
from shaderray._models.values import Value, known_item, known_list
from shaderray._numpy.random.generator import default_rng
from shaderray._numpy.random.legacy import shared_generator

Numbers: TypeAlias = Annotated[Any, known_list]
Number: TypeAlias = Annotated[Any, known_item]

_F = TypeVar("_F", bound=Callable[..., Any])


def _converter(annotation: Any) -> Callable[[Value], Any]:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]  # type: ignore[no-any-return]
    return asarray if annotation in (Array, Array | None) else lambda value: value


class Operator:
    def __init__(self, function: Callable[..., Any], since: int, is_vendors: bool, most_outputs: int | None) -> None:
        self.since, self.is_vendors, self._most_outputs = since, is_vendors, most_outputs
        self._function, self._parameters = function, inspect.signature(function).parameters
        self._inputs = [p for p in self._parameters.values() if p.kind < p.KEYWORD_ONLY]
        self._takes_any = any(p.kind == p.VAR_KEYWORD for p in self._parameters.values())  # and passes them on
        self.draws = "rng" in self._parameters

    def require_form(self, inputs: Sequence[str], outputs: Sequence[str], attributes: Container[str]) -> None:
        """Check a node against the signature, for want of a schema."""
        last = self._inputs[-1]
        for number, (parameter, name) in enumerate(zip_longest(self._inputs, inputs)):
            if parameter is not None and not name and parameter.annotation in (Array, Number):
                raise ValueError(f"its input {number}, {parameter.name}, is missing")
            if name and (last.kind != last.VAR_POSITIONAL if parameter is None else parameter.annotation is None):
                raise NotImplementedError(f"input {number}")
        if self._most_outputs is not None and any(outputs[self._most_outputs :]):
            raise NotImplementedError(f"more than {self._most_outputs} outputs")
        for name, parameter in self._parameters.items():
            is_required = parameter.kind == parameter.KEYWORD_ONLY and parameter.default is parameter.empty
            if is_required and name != "outputs" and name not in attributes:
                raise ValueError(f"its attribute {name} is missing")

    def checked(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """Return `attributes` with their dtypes, or raise for the first that the function does not take."""
        found = {}
        for name, value in attributes.items():
            if name == "seed" and self.draws:
                continue
            if name not in self._parameters and not self._takes_any:
                raise NotImplementedError(f"attribute {name}")
            annotation = self._parameters[name].annotation if name in self._parameters else Any
            if get_origin(annotation) is Literal and value not in get_args(annotation):
                raise NotImplementedError(f"{name}={value!r}")
            if annotation == DType | None:
                value = dtype_of(value) if value else None
            found[name] = dtype_of(value) if annotation == DType else value
        return found

    def bound(self, attributes: dict[str, Any], **context: int) -> Callable[..., Any]:
        """Return the function of a node's inputs."""
        wanted: dict[str, Any] = {name: value for name, value in context.items() if name in self._parameters}
        if self.draws:
            seed = attributes.get("seed")
            wanted["rng"] = shared_generator() if seed is None else default_rng(int(np.float32(seed).view(np.uint32)))
        return partial(self._call, self.checked(attributes) | wanted)

    def _call(self, attributes: dict[str, Any], *values: Value) -> Any:
        if self.is_vendors and self._inputs[-1].kind != inspect.Parameter.VAR_POSITIONAL:
            values = values[: len(self._inputs)]  # the rest are left out
        parameters = zip(chain(self._inputs, repeat(self._inputs[-1])), values) if values else ()
        given = [None if value is None else _converter(p.annotation)(value) for p, value in parameters]
        return self._function(*given, **attributes)


OPERATORS: dict[str, Operator] = {}


def operator(*names: str, since: int = 7, vendor: bool = False, most_outputs: int | None = None) -> Callable[[_F], _F]:
    """Enter a function in the table. Before the opset `since`, the operator meant something else."""

    def enter(function: _F) -> _F:
        OPERATORS.update({name: Operator(function, since, vendor or "." in name, most_outputs) for name in names})
        return function

    return enter
