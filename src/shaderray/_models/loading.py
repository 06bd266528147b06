"""Finds a model's file, and hands it to the reader of its format."""

import os
from importlib import import_module
from pathlib import Path

from shaderray._array.ndarray import DeviceLike
from shaderray._devices.registry import resolve, using
from shaderray._models.errors import within
from shaderray._models.model import Model

# Each has `read(path) -> Model`. They are imported when needed, as they are large and `onnx` is optional.
_READERS = {".json": "shaderray._models.tfjs.reader", ".onnx": "shaderray._models.onnx.reader"}


def _only_model_in(folder: Path) -> Path:
    names = sorted(path.name for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    found = [name for name in names if name.lower() == "model.json" or name.lower().endswith(".onnx")]
    # A TensorFlow.js model may have another name, but so has many a file that is none.
    found = found or [name for name in names if name.lower().endswith(".json") and name != "package.json"]
    if not found:
        raise FileNotFoundError(f"{folder}: the folder holds no model.json and no .onnx file")
    if len(found) > 1:
        raise ValueError(f"{folder}: the folder holds several models; name one of {', '.join(found)}")
    return folder / found[0]


def read(path: str | os.PathLike[str], device: DeviceLike) -> Model:
    file = Path(path)
    file = _only_model_in(file) if file.is_dir() else file
    if not file.is_file():
        raise FileNotFoundError(f"{file}: there is no such model file")
    if file.suffix.lower() not in _READERS:
        raise ValueError(f"{file}: a model is a TensorFlow.js .json file or an .onnx file")
    reader = import_module(_READERS[file.suffix.lower()])
    with using(resolve(device)), within(file):
        model: Model = reader.read(file)
    return model
