"""Reads the weight files that a model names. Neither their paths nor their sizes are trusted."""

import os
from collections.abc import Sequence
from math import prod
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Span(NamedTuple):
    """Some bytes of a file."""

    path: Path
    offset: int
    size: int


def beside(model: Path, name: str) -> Path:
    """Return the weight file that `model` calls `name`. It must be in the model's folder or below it."""
    relative = PureWindowsPath(name)  # which takes both kinds of separator, and knows of drives
    path = model.parent.joinpath(*relative.parts)
    real = Path(os.path.realpath(path))
    # In a download cache, the model and its weights are links into one folder.
    is_inside = real.is_relative_to(model.parent.resolve()) or real.parent == model.resolve().parent
    if relative.anchor or not is_inside:
        raise ValueError(f"the weight file {name!r} is outside the model's folder")
    if not path.is_file():
        raise FileNotFoundError(f"{model}: the weight file {name!r} is missing")
    return path


def element_count(shape: Sequence[Any]) -> int:
    """Return the size of a shape that a file declares."""
    if not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError(f"{list(shape)} is not a shape")
    count: int = prod(shape)
    return count


def read_spans(spans: Sequence[Span]) -> NDArray[np.uint8]:
    """Return the bytes of `spans`, end to end. Nothing is allocated unless the files hold them all."""
    for path, offset, size in spans:
        if min(offset, size) < 0 or offset + size > path.stat().st_size:
            raise ValueError(
                f"{size:,} bytes are declared at offset {offset:,} of {path.name!r}, which has {path.stat().st_size:,}"
            )
    data = np.empty(sum(span.size for span in spans), np.uint8)
    rest = data.data
    for path, offset, size in spans:
        with path.open("rb") as file:
            file.seek(offset)
            if file.readinto(rest[:size]) != size:
                raise ValueError(f"{path.name!r} got shorter while it was read")
        rest = rest[size:]
    return data
