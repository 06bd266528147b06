"""The files of an export, and how they take the place of an earlier one."""

import json
import os
import re
import tempfile
from base64 import b64encode
from collections.abc import Sequence
from contextlib import ExitStack
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from shaderray._devices.browser.scripts import joined
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._transforms.export.description import HEADER_BYTES
from shaderray._transforms.export.tracer import Port

# By its first bytes a file is known to be ours.
_NOTICE = "Written by shaderray.export, and replaced by the next export unless this line is gone."
_MARKS = {
    "weights.bin": b"shaderray weights ",
    "webgpu.json": b'{"shaderray":"',
    "webgl.json": b'{"shaderray":"',
    "index.d.ts": f"// {_NOTICE}\n".encode(),
    "index.html": f"<!-- {_NOTICE} -->\n".encode(),
    "index.js": f"// {_NOTICE}\n".encode(),
}
_EXAMPLE_BYTES = 1 << 16  # of all the inputs that the page holds


def _typed_array(dtype: DType) -> str:
    element = real_dtype(dtype)
    name = "Uint8" if element.kind == "b" else element.name.capitalize()
    return f"Big{name}Array" if element.kind in "iu" and element.itemsize == 8 else f"{name}Array"


def _template(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")


def _compact(script: str) -> str:
    """Drop comments and indentation, a third of the runtime. It has no string that looks like either."""
    return re.sub(r"(?m)^\s+|^// .*\n", "", re.sub(r"(?s)/\*\*.*?\*/ ?|(?<= )// [^\n]*", "", script))


def _filled(text: str, *replacements: tuple[str, str]) -> bytes:
    # Backwards, so that no placeholder is sought in text that the user wrote.
    for placeholder, new in reversed(replacements):
        text = text.replace(placeholder, new, 1)
    return text.encode()


def _tuple_type(ports: Sequence[Port], label: str, types: Sequence[str]) -> str:
    """The names go in comments only, as JSON with nothing that could end one."""
    notes = [json.dumps(port.name).replace("/", "\\/") + f": {port.dtype} {list(port.shape)}" for port in ports]
    return "[\n" + "".join(f"  /** {notes[k]} */\n  {label}{k}: {type},\n" for k, type in enumerate(types)) + "]"


def _input_type(port: Port) -> str:
    clamped = ["Uint8ClampedArray"] if port.dtype == np.uint8 else []
    return " | ".join(
        [_typed_array(port.dtype), *clamped, "GPUBuffer", *([] if port.shape else ["number | bigint | boolean"])]
    )


def _examples(inputs: Sequence[Port]) -> list[tuple[str, int, str | None]]:
    found, room = [], _EXAMPLE_BYTES
    for port in inputs:
        nbytes, text = port.nbytes, None
        if port.example is not None and nbytes <= max(room, port.dtype.itemsize):
            room, text = room - nbytes, b64encode(np.asarray(port.example, port.dtype).tobytes()).decode()
        found.append((_typed_array(port.dtype), nbytes // real_dtype(port.dtype).itemsize, text))
    return found


def _sealed(name: str, body: bytes) -> bytes:
    """Begin a file with a digest, by which its module tells it from that of another export."""
    return (_MARKS[name] + sha256(body).hexdigest().encode())[:HEADER_BYTES] + body


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _described(ports: Sequence[Port]) -> list[dict[str, Any]]:
    return [
        {"name": p.name, "shape": p.shape, "dtype": p.dtype.name, "array": _typed_array(p.dtype), "bytes": p.nbytes}
        for p in ports
    ]


def contents(
    name: str, inputs: Sequence[Port], outputs: Sequence[Port], plans: dict[str, dict[str, Any]], weights: bytes
) -> dict[str, bytes]:
    """Return the bytes of each file. Each plan has its own, since a browser needs only one."""
    bodies = {f"{backend}.json": b'",' + _json(plan)[1:].encode() for backend, plan in plans.items()}
    fetched = {file: _sealed(file, body) for file, body in {"weights.bin": weights, **bodies}.items()}
    seals = {Path(file).stem: {"header": x[:HEADER_BYTES].decode(), "bytes": len(x)} for file, x in fetched.items()}
    data = _json({"name": name, "inputs": _described(inputs), "outputs": _described(outputs), "files": seals})
    taken = _tuple_type(inputs, "input", [_input_type(port) for port in inputs])
    given = _tuple_type(outputs, "output", [_typed_array(port.dtype) for port in outputs])
    runtime = _compact(joined(list(plans), _template("runtime.js")))
    texts = {
        "index.d.ts": _filled(
            _template("index.d.ts"), ("Inputs = []", f"Inputs = {taken}"), ("Data = []", f"Data = {given}")
        ),
        "index.html": _filled(
            _template("index.html"), ("EXAMPLES = []", f"EXAMPLES = {json.dumps(_examples(inputs))}")
        ),
        "index.js": _filled(runtime, ("EXPORTED = ({})", f"EXPORTED = {data}")),
    }
    return fetched | {file: _MARKS[file] + text for file, text in texts.items()}


def _is_foreign(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return file.is_symlink() or file.exists()
    mark = _MARKS[file.name].rstrip()  # a checkout may have changed the line ends
    with file.open("rb") as opened:
        return not mark.startswith(opened.read(len(mark)))


def write_folder(path: str | os.PathLike[str], written: dict[str, bytes]) -> None:
    """Write all the files or none. A page of the user's own stays; any other file in the way is an error."""
    folder = Path(path)
    foreign = [name for name in written if _is_foreign(folder / name)]
    for name in foreign:
        if name != "index.html":
            raise FileExistsError(
                f"export: {folder / name} is not from an earlier export; move it, or choose another path"
            )
    names = [name for name in written if name not in foreign]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as scratch, ExitStack() as undo:
        for name in names:
            Path(scratch, name).write_bytes(written[name])
        for name in names:
            file, earlier = folder / name, Path(scratch, name + ".earlier")
            if file.exists():
                file.replace(earlier)
                undo.callback(earlier.replace, file)
            Path(scratch, name).replace(file)
            undo.callback(file.unlink)
        undo.pop_all()
