"""From calls to a folder: each is traced for each back end, and all are planned into one module."""

import os
from collections.abc import Mapping, Sequence

from shaderray._graph.tracing import stack
from shaderray._transforms.export.contents import contents
from shaderray._transforms.export.description import describe
from shaderray._transforms.export.folder import write_folder
from shaderray._transforms.export.signatures import Call, Interface, Signature
from shaderray._transforms.export.streams import Generators
from shaderray._transforms.export.targets import TARGETS, browser
from shaderray._transforms.export.tracer import Traced, trace
from shaderray._transforms.export.weights import Weights

# `await` would take an object with a `then` for a promise.
_RESERVED = ("backend", "device", "dispose", "then")


def _require_names(names: Sequence[object]) -> None:
    if not names:
        raise ValueError("export: the dict of functions is empty")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"export: the name of a function is a string, not {name!r}")
        if name in _RESERVED:
            raise ValueError(f"export: no function can be named {name!r}; the module needs {', '.join(_RESERVED)}")


def _signature(name: str, call: Call, traces: Sequence[Traced]) -> Signature:
    outputs = traces[0].outputs
    if any(traced.outputs != outputs for traced in traces):
        raise ValueError(f"export: {name} is traced once for each back end, and returned other shapes the second time")
    if call.output_names is not None:
        outputs = [port._replace(name=new) for port, new in zip(outputs, call.output_names, strict=True)]
    return Signature(call.inputs, outputs)


def _require_distinct(name: str, calls: Sequence[Call]) -> None:
    shapes = [[port.shape for port in call.inputs] for call in calls]
    for number, each in enumerate(shapes):
        if each in shapes[:number]:
            raise ValueError(
                f"export: two sizes of {name} take the shapes {each}, so no call could choose between them"
            )


def _require_alike(name: str, sizes: Sequence[Signature]) -> None:
    for size in sizes:
        for side, first, other in zip(Signature._fields, sizes[0], size):
            one, another = ([port.dtype.name for port in ports] for ports in (first, other))
            if one != another:
                raise ValueError(
                    f"export: the sizes of {name} may differ only in shapes, but the {side} of one are {one} and of "
                    f"another {another}. Export them under two names"
                )


def write_module(
    functions: Mapping[str, Sequence[Call]], path: str | os.PathLike[str], backend: str | None, is_single: bool
) -> None:
    """Export the sizes of each function, for one back end or for both."""
    if stack():
        raise RuntimeError(f"export: cannot be called while {stack()[-1].name} traces a function")
    if backend not in (None, *TARGETS):
        raise ValueError(f"export: backend is 'webgpu', 'webgl' or None for both, not {backend!r}")
    if not is_single:
        _require_names(list(functions))
    devices, generators = [browser(kind) for kind in TARGETS if backend in (None, kind)], Generators()
    traces: list[list[list[Traced]]] = []  # by function, size and back end
    signatures: dict[str, list[Signature]] = {}
    for name, calls in functions.items():
        _require_distinct(name, calls)
        traces.append([[trace(call.function, call.inputs, d, generators) for d in devices] for call in calls])
        signatures[name] = [_signature(name, call, each) for call, each in zip(calls, traces[-1])]
        _require_alike(name, signatures[name])
    seeding = None
    if generators.used:
        call = generators.seeding()
        traces.append([[trace(call.function, call.inputs, device, generators) for device in devices]])
        seeding = Signature(call.inputs, [])
    weights = Weights([traced for sizes in traces for each in sizes for traced in each])
    plans = {
        device.kind: describe([[each[number] for each in sizes] for sizes in traces], weights, device._backend.target)
        for number, device in enumerate(devices)
    }
    write_folder(path, contents(Interface(signatures, is_single, seeding), plans, weights.body()))
