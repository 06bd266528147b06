"""The bytes of each file of an export."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from shaderray._devices.browser.scripts import joined
from shaderray._graph.dtypes import real_dtype
from shaderray._transforms.export.folder import MARKS
from shaderray._transforms.export.signatures import Interface, Port, Signature
from shaderray._transforms.export.weights import HEADER_BYTES

_EXAMPLE_BYTES = 1 << 16  # of all the inputs that the page holds
_PLAIN_BYTES = 1 << 14  # of a plan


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


def _sealed(name: str, body: bytes) -> bytes:
    """Begin a file with a digest, by which its module tells it from that of another export."""
    return (MARKS[name] + sha256(body).hexdigest().encode())[:HEADER_BYTES] + body


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _plan_text(plan: dict[str, Any]) -> str:
    """A model's shaders may weigh a tenth as much as its weights, and deflate to a tenth of that."""
    text = _json(plan)
    return (
        text if len(text) <= _PLAIN_BYTES else _json({"deflated": b64encode(zlib.compress(text.encode(), 9)).decode()})
    )


def _tuple_type(sizes: Sequence[Sequence[Port]], label: str, types: Sequence[str]) -> str:
    """The names go in comments only, as JSON with nothing that could end one."""
    lines = []
    for k, ports in enumerate(zip(*sizes)):
        shapes = " or ".join(dict.fromkeys(str(list(port.shape)) for port in ports))
        name = json.dumps(ports[0].name).replace("/", "\\/")
        lines.append(f"  /** {name}: {ports[0].dtype} {shapes} */\n  {label}{k}: {types[k]},\n")
    return f"[\n{''.join(lines)}]"


def _input_type(ports: Sequence[Port]) -> str:
    clamped = ["Uint8ClampedArray"] * (ports[0].dtype == np.uint8)
    picture = ["TexImageSource"] * any(port.is_picture for port in ports)
    number = ["number | bigint | boolean"] * any(not port.shape for port in ports)
    return " | ".join([ports[0].typed_array, *clamped, "GPUBuffer", *picture, *number])


def _types(sizes: Sequence[Signature]) -> tuple[str, str]:
    inputs, outputs = zip(*sizes)
    return (
        _tuple_type(inputs, "input", [_input_type(ports) for ports in zip(*inputs)]),
        _tuple_type(outputs, "output", [port.typed_array for port in outputs[0]]),
    )


def _declarations(interface: Interface) -> bytes:
    types = {name: _types(sizes) for name, sizes in interface.functions.items()}
    template = _template("index.d.ts")
    if interface.is_single:
        ((taken, given),) = types.values()
        return _filled(template, ("Inputs = []", f"Inputs = {taken}"), ("Data = []", f"Data = {given}"))
    members = "".join(f"readonly {json.dumps(name)}: Callable<{', '.join(each)}>;\n" for name, each in types.items())
    return _filled(
        template,
        ("type Inputs = [];\ntype Data = [];\n\n", ""),
        (", Callable<Inputs, Data> {}", f" {{\n{indent(members, '  ')}}}"),
    )


def _page(interface: Interface) -> bytes:
    room, calls = _EXAMPLE_BYTES, []
    for name, sizes in interface.functions.items():
        inputs = []
        for port in sizes[0].inputs:
            nbytes, text = port.nbytes, None
            if port.example is not None and nbytes <= max(room, port.dtype.itemsize):
                room, text = room - nbytes, b64encode(np.asarray(port.example, port.dtype).tobytes()).decode()
            inputs.append((port.typed_array, nbytes // real_dtype(port.dtype).itemsize, text))
        calls.append((None if interface.is_single else name, inputs))
    examples = json.dumps(calls).replace("<", "\\u003c")  # so that no name can end the script
    return _filled(_template("index.html"), ("EXAMPLES = []", f"EXAMPLES = {examples}"))


def _described(port: Port) -> dict[str, Any]:
    found = {"name": port.name, "shape": port.shape, "dtype": port.dtype.name, "array": port.typed_array}
    return found | {"bytes": port.nbytes} | ({"isPicture": True} if port.is_picture else {})


def _function(name: str, sizes: Sequence[Signature]) -> dict[str, Any]:
    sides = [{side: [*map(_described, ports)] for side, ports in size._asdict().items()} for size in sizes]
    return {"name": name, "sizes": sides}


def _script(interface: Interface, backends: Sequence[str], fetched: Mapping[str, bytes]) -> bytes:
    """Only the engines of `backends` go in, and what moves pictures only if some function has one."""
    sizes = [size for each in interface.functions.values() for size in each]
    has_pictures = any(port.is_picture for size in sizes for ports in size for port in ports)
    data = {
        "name": ", ".join(interface.functions),
        "functions": [_function(name, sizes) for name, sizes in interface.functions.items()],
        "isSingle": interface.is_single,
        "hasPictures": has_pictures,
        "seeding": interface.seeding and _function("load", [interface.seeding]),
        "files": {Path(f).stem: {"header": x[:HEADER_BYTES].decode(), "bytes": len(x)} for f, x in fetched.items()},
    }
    names = [*(f"{backend}-pictures" for backend in backends if has_pictures), "arguments", "call"]
    parts = re.sub(r"(?m)^export ", "", "".join(_template(f"{name}.js") for name in names))
    script = _compact(joined(list(backends), parts + _template("runtime.js")))
    script = re.sub(r'(?m)^\w+: new URL\("(.*)",.*\n', lambda line: line[0] * (line[1] in fetched), script)
    return _filled(script, ("EXPORTED = ({})", f"EXPORTED = {_json(data)}"))


def contents(interface: Interface, plans: dict[str, dict[str, Any]], weights: bytes) -> dict[str, bytes]:
    """Return the bytes of each file. Each plan has its own, since a browser needs only one."""
    bodies = {f"{backend}.json": b'",' + _plan_text(plan)[1:].encode() for backend, plan in plans.items()}
    fetched = {file: _sealed(file, body) for file, body in {"weights.bin": weights, **bodies}.items()}
    texts = {
        "index.d.ts": _declarations(interface),
        "index.html": _page(interface),
        "index.js": _script(interface, list(plans), fetched),
    }
    return fetched | {file: MARKS[file] + text for file, text in texts.items()}
