"""Records what a release promises: its public names, their signatures, and pickles of its objects.

With that release installed, `python tests/project/released/record.py` writes two files beside this one, named for its
version. They are never written again: test_released.py holds every later version to them.
"""

import gzip
import inspect
import pickle
from pathlib import Path
from types import ModuleType

import numpy as np

import shaderray as sr

DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()


def public_objects(owner=sr, prefix="sr"):
    """Yield the path and the value of each public name, and of each member of our classes."""
    for name in dir(owner):
        if not name.startswith("_") and hasattr(owner, name):
            value = getattr(owner, name)
            yield f"{prefix}.{name}", value
            home = value.__name__ if isinstance(value, ModuleType) else value.__module__ if type(value) is type else ""
            if home.startswith("shaderray") and not (type(value) is type and issubclass(value, Exception)):
                yield from public_objects(value, f"{prefix}.{name}")


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("shaderray")


def parameters(value):
    """Return the signature of one of our functions as text. A default that is no literal is written `...`."""
    if not (inspect.isfunction(value) and is_ours(value)):
        return ""
    bare = []
    for parameter in inspect.signature(value).parameters.values():
        default = parameter.default
        is_literal = default is parameter.empty or type(default) in (type(None), bool, int, str, tuple)
        is_literal |= type(default) is float and bool(np.isfinite(default))
        bare.append(parameter.replace(annotation=parameter.empty, default=default if is_literal else ...))
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def host_arrays():
    counted = np.arange(-3, 9).reshape(3, 4)
    arrays = {code: (counted * (1.5 - 2j if code[0] == "c" else 1)).astype(code) for code in DTYPES}
    return arrays | {"fortran": np.asfortranarray(counted), "empty": np.zeros((0, 2), "f4"), "0-d": np.array(2.5)}


def matrix(xp):
    return xp.asarray([[4.0, 1.0], [1.0, 3.0]])


RESULTS = "linalg.qr linalg.svd linalg.eig linalg.eigh linalg.slogdet unique_all unique_counts unique_inverse".split()


def result(xp, name):
    return getattr(xp.linalg if "." in name else xp, name.rpartition(".")[2])(matrix(xp))


def draws(generator):
    return generator.random(3).tolist(), generator.integers(1 << 40, size=3).tolist()


def objects():
    """Return a sample of everything that can be pickled, by kind and by name."""
    x, generator = matrix(sr), sr.random.default_rng(7)
    generator.standard_normal(5)
    flat = x.flat
    next(flat)
    with sr.profile() as profile:
        sr.compute(x + 1)
    with sr.default_device("webgpu"):
        explanation = sr.explain(matrix(sr) * 2)
    return {
        "arrays": {name: sr.asarray(host) for name, host in host_arrays().items()},
        "results": {name: result(sr, name) for name in RESULTS},
        "functions": {path: value for path, value in public_objects() if callable(value) and is_ours(value)},
        "others": {
            "generator": (generator, draws(pickle.loads(pickle.dumps(generator)))),
            "explanation": (explanation, repr(explanation), [kernel.source for kernel in explanation.kernels]),
            "stats": (stats := sr.stats(), stats.bytes_uploaded),
            "kernel times": list(profile.kernels),
            "scalar": x.sum(),
            "device": x.device,
            "flags": x.flags,
            "flat": flat,
            "method": x.sum,
            "reduce": sr.add.reduce,
            "jit": sr.jit(sr.sum, static_argnames="axis"),
            "kernel": sr.kernel("(x: f32, n: i32) -> f32", "x * f32(n)"),
            "mgrid": sr.mgrid,
            "r_": sr.r_,
            "error": sr.DeviceError("lost"),
            "info": sr.__array_namespace_info__(),
        },
    }


def pickles():
    """Each object has a pickle of its own, so that one which fails hides no other."""
    with sr.default_device("cpu"):
        return {kind: {name: pickle.dumps(x, 4) for name, x in group.items()} for kind, group in objects().items()}


if __name__ == "__main__":
    folder = Path(__file__).parent
    (folder / f"{sr.__version__}.txt").write_text("".join(f"{path}{parameters(x)}\n" for path, x in public_objects()))
    (folder / f"{sr.__version__}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(pickles(), 4), mtime=0))
