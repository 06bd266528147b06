"""A loaded model: it checks its arguments, and replays its graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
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
from shaderray._numpy.creation.arrays import empty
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


def _run(function: Function, *arrays: Array) -> list[Array]:
    # Copies, so that a write to an output reaches neither an input nor a weight. That of a whole array is free.
    return [asarray(value).copy() for value in function(*arrays)]


class Model:
    """A function from `inputs` to `outputs`, each of which has a `.name`, a `.shape` and a `.dtype`. See `load`.

    Call it with arrays by position, by name, or in one dict. It returns a dict of arrays by name.
    """

    def __init__(self, path: Path, inputs: Sequence[Port], outputs: Sequence[Port], function: Function) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._path, self._marker, self._plain = path, empty(0), partial(_run, function)
        self._replayed: Callable[..., list[Array]] | None = jit(self._plain)

    @property
    def _device(self) -> Device:
        """Where the weights are. Under `export` all arrays that are closed over seem to be on another device."""
        return self._marker.device

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, ports)) for ports in (self.inputs, self.outputs))
        return f"<Model {self._path.name} ({inputs}) -> ({outputs})>"

    def __deepcopy__(self, memo: object = None) -> "Model":
        return self  # it never changes

    __copy__ = __deepcopy__

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self._path}: a model cannot be pickled; pass its path, and load it again")

    def __call__(self, /, *args: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike) -> dict[str, Array]:
        arrays = self._arrays(args, named)
        with within(self._path), using(self._device):
            return {port.name: x for port, x in zip(self.outputs, self._results(arrays))}

    def _results(self, arrays: list[Array]) -> list[Array]:
        if self._replayed is not None and not stack():
            try:
                return self._replayed(*arrays)
            except HiddenValueError:  # a shape or a branch depends on data
                self._replayed = None
        return self._plain(*arrays)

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

    def _checked(self, port: Port, value: Any) -> Array:
        place = f"{self._path}: the input {port}"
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
