"""`shaderray run` and `shaderray export`."""

import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import shaderray as sr
from shaderray._models.errors import within
from shaderray._models.model import Model, Port
from shaderray._transforms.export.module import write_module
from shaderray._transforms.export.signatures import Call
from shaderray._transforms.export.signatures import Port as ExportedPort


def _read(path: str) -> NDArray[Any]:
    with within(path), open(path, "rb") as file:
        if file.read(6) != np.lib.format.MAGIC_PREFIX:
            raise ValueError("it is not a .npy file")
        return np.load(path, mmap_mode="r")  # type: ignore[no-any-return]  # mapped, so its header cannot claim too much


def _require_once(names: list[str], what: str) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{what} is given twice for {repr(name) if name else 'all the inputs'}")


def _shapes(model: Model, given: Sequence[str]) -> dict[str, tuple[int, ...]]:
    names, found = [port.name for port in model.inputs], {}
    for text in given:
        name, _, sizes = text.rpartition("=")
        if (name and name not in names) or not all(size.isdecimal() for size in sizes.split(",")):
            raise ValueError(f"--shape takes [NAME=]SIZE,SIZE,... for one of the inputs {names}, not {text!r}")
        found[name] = tuple(map(int, sizes.split(",")))
    _require_once([text.rpartition("=")[0] for text in given], "--shape")
    return found


def _made_up(port: Port, shapes: dict[str, tuple[int, ...]]) -> NDArray[Any]:
    """Return random floats, or ones, which are fit for masks and for indices."""
    shape: Any = shapes.get(port.name, shapes.get(""))
    if shape is None:
        if port.shape is None or not all(type(size) is int for size in port.shape[1:]):
            raise ValueError(f"the sizes of the input {port} may vary; give a .npy file or --shape")
        shape = [size if type(size) is int else 1 for size in port.shape]
    dtype = np.dtype(np.float32) if port.dtype is None else port.dtype
    return np.asarray(np.random.default_rng(0).random(shape) if dtype.kind == "f" else np.ones(shape), dtype)


def _named(model: Model, text: str) -> tuple[str, str]:
    """Split `[NAME=]FILE`, where either may hold an equals sign itself."""
    if Path(text).exists() or "=" not in text:
        return "", text
    name = next((port.name for port in model.inputs if text.startswith(f"{port.name}=")), text.partition("=")[0])
    return name, text[len(name) + 1 :]


def _inputs(model: Model, files: Sequence[str], shapes: Sequence[str]) -> list[sr.Array]:
    if not files:
        return model._arrays([_made_up(port, _shapes(model, shapes)) for port in model.inputs], {})
    if shapes:
        raise ValueError("give input files or --shape, not both")
    pairs = [_named(model, text) for text in files]
    _require_once([name for name, _ in pairs if name], "a file")
    named = {name: _read(path) for name, path in pairs if name}
    return model._arrays([_read(path) for name, path in pairs if not name], named)


def _timed(model: Model, inputs: list[sr.Array]) -> tuple[dict[str, NDArray[Any]], float]:
    start = time.perf_counter()
    outputs = {name: np.asarray(x) for name, x in model(*inputs).items()}
    return outputs, 1000 * (time.perf_counter() - start)


def _summary(name: str, x: NDArray[Any]) -> str:
    return f"{Port(name, x.shape, x.dtype)}" + (f"  from {x.min():.6g} to {x.max():.6g}" if x.size else "")


def _save(outputs: dict[str, NDArray[Any]], path: str) -> None:
    # As `np.savez`, whose own keywords an output may be named after.
    with zipfile.ZipFile(path, "w") as archive:
        for name, x in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, x)


def run(path: str, files: Sequence[str], shapes: Sequence[str], device: str | None, save: str | None) -> int:
    if save is not None and not save.endswith(".npz"):
        raise ValueError(f"--save takes a .npz file, not {save!r}")
    if save is not None and not Path(save).parent.is_dir():
        raise FileNotFoundError(f"--save: there is no folder {str(Path(save).parent)!r}")
    model = sr.models.load(path, device=device)
    print("inputs" if files else "inputs (made up)", *model.inputs, sep="\n  ", flush=True)
    inputs = _inputs(model, files, shapes)
    (outputs, first), (_, second) = _timed(model, inputs), _timed(model, inputs)
    if save is not None:  # first, since a reader that leaves early ends the command
        _save(outputs, save)
    print("outputs", *(_summary(name, x) for name, x in outputs.items()), sep="\n  ")
    print(f"time on {model._device}\n  {second:.3g} ms; the first call, which compiles, {first:,.0f} ms")
    return 0


def _by_size(shapes: Sequence[str]) -> list[tuple[str, ...]]:
    """Deal out the shapes that are given for one name: one to each size, or the only one to all."""
    named: dict[str, list[str]] = {}
    for text in shapes:
        named.setdefault(text.rpartition("=")[0], []).append(text)
    count = max(map(len, named.values()), default=1)
    for name, texts in named.items():
        if len(texts) not in (1, count):
            what = repr(name) if name else "all the inputs"
            raise ValueError(
                f"--shape is given {len(texts)} times for {what}; give it once, or for each of {count} sizes"
            )
    return [tuple(texts[size % len(texts)] for texts in named.values()) for size in range(count)]


def export(path: str, folder: str, files: Sequence[str], shapes: Sequence[str], backend: str | None) -> int:
    model, calls = sr.models.load(path, device="cpu"), []
    sizes = [_inputs(model, files, size) for size in _by_size(shapes)]
    for inputs in {tuple(x.shape for x in inputs): inputs for inputs in sizes}.values():
        ports = [ExportedPort(port.name, x.shape, x.dtype, x) for port, x in zip(model.inputs, inputs)]
        calls.append(Call(model, ports, list(dict.fromkeys(port.name for port in model.outputs))))
    write_module({model._path.stem: calls}, folder, backend, is_single=True)
    taken = ("".join(f"\n  {Port(port.name, port.shape, port.dtype)}" for port in call.inputs) for call in calls)
    print(f"wrote {Path(folder, 'index.js')}, which takes" + "\nor".join(taken))
    return 0
