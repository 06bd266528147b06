"""The paths by which pickles name our functions and classes. Pickles outlive releases, and modules move.

So a new pickle names a public function by its public module, and a class that has no public name by this module.
Pickles of 0.1.0 name private modules, and those that have since moved get a stand-in. Arrays and devices have a format
of their own, in `_numpy/io/pickling.py`.
"""

import sys
from collections import ChainMap
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from shaderray._array.flags import Flags
from shaderray._numpy.creation.grids import _Grid, _Joiner
from shaderray._numpy.explanation import Explanation, KernelText
from shaderray._numpy.indexing.flat import Flat
from shaderray._numpy.linalg.lu_cholesky import SlogdetResult
from shaderray._numpy.linalg.qr import QRResult
from shaderray._numpy.linalg.svd_eig import EighResult, EigResult, SVDResult
from shaderray._numpy.random.bit_generator import Threefry
from shaderray._numpy.random.stream import Stream
from shaderray._numpy.sorting.sets import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from shaderray._runtime.backend import Stats
from shaderray._runtime.profiling import KernelTime
from shaderray._transforms.jit.function import Jitted

_CLASSES = {
    kind.__name__: kind
    for kind in (
        EigResult, EighResult, Explanation, Flags, Flat, Jitted, KernelText, KernelTime, QRResult, SVDResult,
        SlogdetResult, Stats, Stream, Threefry, UniqueAllResult, UniqueCountsResult, UniqueInverseResult, _Grid,
        _Joiner,
    )
}  # fmt: skip

# Each public module, and the modules of 0.1.0 that defined its names and no longer do. Of a function's public modules,
# pickles name the first.
_RELEASED = {
    "shaderray": """
        _devices.device _devices.profiling _numpy.applying _numpy.choosing _numpy.closeness _numpy.complexes
        _numpy.contraction _numpy.conversion _numpy.creation _numpy.cumulative _numpy.custom _numpy.flags _numpy.flat
        _numpy.gathering _numpy.geometric _numpy.grids _numpy.histograms _numpy.joining _numpy.matrices
        _numpy.nanfunctions _numpy.ndarray _numpy.padding _numpy.polynomials _numpy.printing _numpy.products
        _numpy.protocols _numpy.quantiles _numpy.rearranging _numpy.reductions _numpy.rounding _numpy.searching
        _numpy.selection _numpy.sets _numpy.shapes _numpy.signals _numpy.sorting _numpy.splitting _numpy.statistics
        _numpy.storage _numpy.transcendental _numpy.ufuncs _numpy.wgsl _numpy.writing _transforms.differentiation
        _transforms.vectorizing
    """,
    "shaderray.emath": "",
    "shaderray.fft": "",
    "shaderray.image": "_numpy.image _numpy.image.boxes _numpy.image.resizing _numpy.image.warping",
    "shaderray.lib.stride_tricks": "_numpy.windows",
    "shaderray.linalg": """
        _numpy.linalg.elimination _numpy.linalg.reflection _numpy.linalg.spectra _numpy.linalg.standard
    """,
    "shaderray.models": "",
    "shaderray.nn": """
        _numpy.nn _numpy.nn.activations _numpy.nn.attending _numpy.nn.blocks _numpy.nn.classes _numpy.nn.convolution
        _numpy.nn.indexed _numpy.nn.norms _numpy.nn.pooling _numpy.nn.ragged
    """,
    "shaderray.random": "",
    "shaderray.special": "_numpy.special _numpy.special.normalizing",
}


def name_publicly(members: dict[str, Any], module: str, prefix: str = "") -> None:
    """Have pickles name our functions and classes among `members` by their public `module`."""
    for name, value in members.items():
        if type(value) is FunctionType:
            if value.__name__ == name and value.__module__.startswith("shaderray._"):
                value.__module__, value.__qualname__ = module, prefix + name
        elif isinstance(value, type) and value.__name__ == name and value.__module__.startswith("shaderray"):
            value.__module__ = module
            name_publicly(dict(ChainMap(*map(dict, map(vars, value.__mro__)))), module, f"{name}.")


def _forwarding(path: str, public: dict[str, Any]) -> Callable[[str], Any]:
    def __getattr__(name: str) -> Any:
        if name in _CLASSES:
            return _CLASSES[name]
        if name == "KernelFunction":  # it brings the shader library, which is slow to import
            from shaderray._numpy.user_kernels.calls import KernelFunction

            return KernelFunction
        if name in public and not name.startswith("_"):
            return public[name]
        raise AttributeError(f"module {path!r} has no attribute {name!r}")

    return __getattr__


def fix_paths() -> None:
    """Call this once the public modules have their names."""
    for kind in _CLASSES.values():
        kind.__module__ = __name__
    name_publicly(dict(vars(Flat)), "shaderray", "flatiter.")
    for module, old_modules in _RELEASED.items():
        public = vars(sys.modules[module])
        name_publicly(public, module)
        for path in (f"shaderray.{old}" for old in old_modules.split()):
            stand_in = sys.modules.setdefault(path, ModuleType(path))  # some of these paths are packages now
            vars(stand_in)["__getattr__"] = _forwarding(path, public)
