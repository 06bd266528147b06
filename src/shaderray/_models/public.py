"""`load` itself, apart from the code that only a call needs, so that importing shaderray stays quick."""

import os
from typing import TYPE_CHECKING

from shaderray._array.ndarray import DeviceLike

if TYPE_CHECKING:
    from shaderray._models.model import Model


def load(path: str | os.PathLike[str], *, device: DeviceLike = None) -> "Model":
    """Return the model in a TensorFlow.js `model.json`, an `.onnx` file, or a folder that holds one of them.

    Its weights go to `device`. It is replayed as under `jit`, and works with `grad` and `export`. Its dict
    `weights` can be read and replaced, and `with_weights` makes a model that has others.

    >>> import onnx, tempfile
    >>> text = '<ir_version: 8, opset_import: ["": 18]> twice (float[N] x) => (float[N] y) { y = Add(x, x) }'
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     onnx.save(onnx.parser.parse_model(text), f"{folder}/twice.onnx")
    ...     model = sr.models.load(folder)
    >>> model([1, 2])
    {'y': Array([2., 4.], dtype=float32)}
    """
    from shaderray._models.loading import read

    return read(path, device)
