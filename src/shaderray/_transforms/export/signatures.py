"""What is to be exported, in the terms of a browser: functions of arrays with fixed shapes and dtypes."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from shaderray._array.ndarray import WRITEABLE
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.view import Shape


class Port(NamedTuple):
    """An input or an output, in C order."""

    name: str
    shape: Shape
    dtype: DType
    example: Any = None  # for the page. If it is a number, the function gets a traced number of its type
    mode: str = WRITEABLE

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    @property
    def typed_array(self) -> str:
        element = real_dtype(self.dtype)
        name = "Uint8" if element.kind == "b" else element.name.capitalize()
        return f"Big{name}Array" if element.kind in "iu" and element.itemsize == 8 else f"{name}Array"

    @property
    def is_picture(self) -> bool:
        """Whether it is the rows of one picture, in RGB or RGBA."""
        has_pixels = len(self.shape) >= 3 and self.shape[-1] in (3, 4) and prod(self.shape[:-3]) == 1
        return self.dtype == np.uint8 and has_pixels and self.nbytes > 0


class Call(NamedTuple):
    """One size of a function: `function(*inputs)`, which needs no example data."""

    function: Callable[..., Any]
    inputs: Sequence[Port]
    output_names: Sequence[str] | None = None


class Signature(NamedTuple):
    """One size of a function, once it is traced."""

    inputs: Sequence[Port]
    outputs: Sequence[Port]


class Interface(NamedTuple):
    """What a page sees of a module."""

    functions: dict[str, list[Signature]]
    is_single: bool  # `load` gives the one function, and not an object of them
    seeding: Signature | None  # of the function that `load` calls with a seed; its plan follows the others
