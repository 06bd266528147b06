"""A loaded model: it checks its arguments, and replays its graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from operator import is_
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np

from shaderray._array.arguments import unless
from shaderray._array.conversion import arrays_within, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import TracedNumber
from shaderray._devices.registry import using
from shaderray._graph.dtypes import DType
from shaderray._graph.tracing import HiddenValueError, stack
from shaderray._models.errors import within
from shaderray._models.values import Value
from shaderray._models.weights import Weight, replacing
from shaderray._numpy.creation.arrays import empty
from shaderray._numpy.manipulation.shapes import read_only
from shaderray._runtime.backend import Device
from shaderray._transforms.jit.function import jit

Function: TypeAlias = Callable[..., Sequence[Value]]


@dataclass(frozen=True, slots=True)
class Port:
    """An input or an output. A size that may vary is None or a name, and what the file leaves unsaid is None."""

    name: str
    shape: tuple[int | str | None, ...] | None
    dtype: DType | None

    def __str__(self) -> str:
        sizes = "..." if self.shape is None else ", ".join("?" if size is None else str(size) for size in self.shape)
        text = f"{self.name}: {'?' if self.dtype is None else self.dtype}[{sizes}]"
        return text if text.isprintable() else repr(text)  # a file's names must not drive the terminal


def _run(function: Function, *arrays: Array, replaced: Mapping[str, Array] | None = None) -> list[Array]:
    with replacing(replaced or {}):
        # Copies, so that a write to an output reaches neither an input nor a weight. That of a whole array is free.
        return [asarray(value).copy() for value in function(*arrays)]


def _listed(weight: Weight) -> Array:
    """The model reads the packed numbers, so it would miss a write to these."""
    x = weight.original()
    return x if weight.unpack is None else read_only(x, x._view)


class Model:
    """A function from `inputs` to `outputs`, each of which has a `.name`, a `.shape` and a `.dtype`. See `load`.

    Call it with arrays by position, by name, or in one dict. It returns a dict of arrays by name.
    """

    def __init__(
        self,
        path: Path,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        function: Function,
        constants: Iterable[Value],
    ) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._path, self._marker, self._plain = path, empty(0), partial(_run, function)
        self._replayed: Callable[..., list[Array]] | None = jit(self._plain)
        self._originals = {x.name: _listed(x) for x in constants if type(x) is Weight and x.name}
        self._weights = self._originals.copy()

    @property
    def weights(self) -> dict[str, Array]:
        """The floating-point weights, by their names in the file. Assign to an item, or a dict of some of them."""
        return self._weights

    @weights.setter
    def weights(self, weights: Mapping[str, ArrayLike]) -> None:
        self._weights = self._weights | {name: self._weight(name, value) for name, value in weights.items()}

    def with_weights(self, weights: Mapping[str, ArrayLike]) -> "Model":
        """Return a model that has these weights, and shares the others and its traces with this one."""
        model = copy(self)
        model.weights = weights
        return model

    def _weight(self, name: str, value: ArrayLike) -> Array:
        if name not in self._originals:
            nearest = get_close_matches(str(name), self._originals, cutoff=0)
            raise ValueError(f"{self._path}: there is no weight {name!r}; the nearest are {nearest}")
        own = self._originals[name]
        return self._checked(Port(name, own.shape, own.dtype), value, "weight")

    def _replaced(self) -> dict[str, Array]:
        weights, originals = self._weights, self._originals
        if len(weights) == len(originals) and all(map(is_, weights.values(), originals.values())):
            return {}
        if missing := originals.keys() - weights.keys():
            raise ValueError(f"{self._path}: the weight {min(missing)!r} has been removed")
        return {name: self._weight(name, x) for name, x in weights.items() if x is not originals.get(name, self)}

    @property
    def _device(self) -> Device:
        """Where the weights are. Under `export` all arrays that are closed over seem to be on another device."""
        return self._marker.device

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, ports)) for ports in (self.inputs, self.outputs))
        return f"<Model {self._path.name} ({inputs}) -> ({outputs})>"

    def __copy__(self) -> "Model":
        model = Model.__new__(Model)
        vars(model).update(vars(self), _weights=self._weights.copy())
        return model

    def __deepcopy__(self, memo: object = None) -> "Model":
        weights = {name: asarray(x, device=self._device) for name, x in self._weights.items()}
        return self.with_weights({name: x.copy() if x.flags.writeable else x for name, x in weights.items()})

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self._path}: a model cannot be pickled; pass its path, and load it again")

    def __call__(self, /, *args: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike) -> dict[str, Array]:
        arrays, replaced = self._arrays(args, named), self._replaced()
        with within(self._path), using(self._device):
            return {port.name: x for port, x in zip(self.outputs, self._results(arrays, replaced))}

    def _results(self, arrays: list[Array], replaced: dict[str, Array]) -> list[Array]:
        if self._replayed is not None and not stack():
            try:
                return self._replayed(*arrays, replaced=replaced) if replaced else self._replayed(*arrays)
            except HiddenValueError:  # a shape or a branch depends on data
                self._replayed = None
        return self._plain(*arrays, replaced=replaced)

    def _arrays(self, args: Sequence[Any], named: dict[str, Any]) -> list[Array]:
        names = [port.name for port in self.inputs]
        by_position = not (len(args) == 1 and isinstance(args[0], Mapping))
        given = dict(zip(names, args) if by_position else args[0])
        problems = [
            *[f"{len(args)} are given by position"] * (by_position and len(args) > len(names)),
            *(f"{name!r} is given twice" for name in named if name in given),
            *(f"{name!r} is unknown" for name in given | named if name not in names),
            *(f"{name!r} is missing" for name in names if name not in given | named),
        ]
        if problems:
            raise TypeError(f"{self._path}: the inputs are {names}, but {', '.join(problems)}")
        return [self._checked(port, (given | named)[port.name]) for port in self.inputs]

    def _checked(self, port: Port, value: Any, role: str = "input") -> Array:
        place = f"{self._path}: the {role} {port}"
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{place} would lose the mask of a masked array; pass its .filled() or its .data")
        is_ours = isinstance(value, TracedNumber) or next(arrays_within(value), None) is not None
        x: Any = asarray(value) if is_ours else np.asarray(value)
        if is_ours and x.device is not self._device:
            raise ValueError(f"{place} is on {x.device} and the model on {self._device}; move it with to_device")
        sizes = x.shape if port.shape is None else port.shape
        if len(sizes) != x.ndim or any(type(size) is int and size != own for size, own in zip(sizes, x.shape)):
            raise ValueError(f"{place} cannot take an array of shape {x.shape}")
        dtype = x.dtype if port.dtype is None else port.dtype
        if x.size and x.dtype.kind in "iu" and dtype.kind in "iu" and not np.can_cast(x.dtype, dtype):
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            if is_ours:
                # Without the path, since an export would publish it.
                error = ValueError(f"the input {port} cannot hold a value outside [{low}, {high}]")
                x = unless((x < low) | (x > high), x, error)
            elif not low <= x.min() <= x.max() <= high:
                raise ValueError(f"{place} cannot hold values from {x.min()} to {x.max()}")
        elif not np.can_cast(x.dtype, dtype, "same_kind"):
            raise TypeError(f"{place} cannot take {x.dtype}; convert it with astype")
        return asarray(x, dtype, device=self._device)
