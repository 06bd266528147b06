"""Modules that have all the names of NumPy's or a library's, with proxies for some."""

import inspect
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import shaderray._accel.methods  # noqa: F401 - it completes the array
from shaderray._accel import catalog, generators, proxies, scipy_catalog

_NUMPYS = ("numpy", "numpy.linalg", "numpy.fft", "numpy.random")
# Libraries whose compiled code takes only NumPy's own arrays, in all their modules; and such functions of others.
_COMPILED = ("scipy", "skimage", "cv2")
_COMPILED_FUNCTIONS = ("torch.from_numpy", "torch.asarray", "torch.as_tensor", "torch.tensor", "joblib.dump")
PACKAGES = ("numpy", *_COMPILED, "torch", "joblib")
_MAKING = frozenset(
    "arange linspace logspace geomspace eye identity tri indices meshgrid fromfunction fromiter fromfile load loadtxt "
    "genfromtxt ones_like full_like copy tile repeat pad concatenate stack hstack vstack dstack column_stack block "
    "vander diag".split()
)
_HEAVY = "tensordot sort argsort median unique cov corrcoef convolve correlate histogram histogram2d".split()
_MEASURES = {
    **dict.fromkeys(_HEAVY, proxies.largest),
    **{
        path: proxies.largest
        for path, (kind, _) in catalog.FUNCTIONS.items()
        if "." in path and kind is catalog.Kind.COMPUTING
    },
    **dict.fromkeys(("outer", "kron"), proxies.product),
    **dict.fromkeys(("ones", "full"), proxies.of_shape),
}
_CONVERTING: dict[str, dict[str, Any]] = {
    "array": {"copy": True},
    "asarray": {},
    "asanyarray": {},
    "ascontiguousarray": {"order": "C"},
    "asfortranarray": {"order": "F"},
}


class Mirror(ModuleType):
    __slots__ = ("_real",)
    _real: ModuleType

    def __init__(self, real: ModuleType) -> None:
        super().__init__(real.__name__, real.__doc__)
        object.__setattr__(self, "_real", real)
        vars(self).update({name: getattr(real, name) for name in ("__spec__", "__loader__", "__package__")})

    def __getattr__(self, name: str) -> Any:
        real, module = getattr(self._real, name), self._real.__name__
        found = mirrored(real) if isinstance(real, ModuleType) else _stand_in(real, f"{module}.{name}")
        is_lasting = module in _NUMPYS or found is not real or callable(real)
        return vars(self).setdefault(name, found) if is_lasting else found

    def __setattr__(self, name: str, value: Any) -> None:
        """A program that patches NumPy patches it for the libraries too."""
        setattr(
            self._real, name, getattr(value, "_real", value) if isinstance(value, proxies.Proxy | Mirror) else value
        )
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        delattr(self._real, name)
        vars(self).pop(name, None)

    def __dir__(self) -> list[str]:
        return dir(self._real)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self._real.__name__,)


@cache
def _mirror(module: ModuleType) -> Mirror:
    return Mirror(module)


def mirrored(module: Any) -> Any:
    """Return the mirror of a module, or the module itself if nothing in it needs a proxy."""
    name = module.__name__ if type(module) is ModuleType else ""
    return _mirror(module) if name in (*_NUMPYS, *PACKAGES) or name.partition(".")[0] in _COMPILED else module


def _stand_in(real: Any, path: str) -> Any:
    package, _, name = path.partition(".")
    if path in scipy_catalog.FUNCTIONS:
        measure = proxies.product if name.endswith("cdist") else proxies.largest
        return proxies.Placing(real, path, partial(scipy_catalog.of_function, path, real), measure)
    if path in scipy_catalog.SOLVERS:
        return proxies.Solving(real, path)
    if path in scipy_catalog.FACTORISATIONS:
        return proxies.Factoring(real, path)
    if package != "numpy":
        is_function = callable(real) and inspect.isroutine(real) and not name.rpartition(".")[2].startswith("_")
        return (
            proxies.Handing(real, path)
            if is_function and (package in _COMPILED or path in _COMPILED_FUNCTIONS)
            else real
        )
    if name in _MEASURES:
        return proxies.Placing(real, path, partial(catalog.of_function, real), _MEASURES[name])
    if name in _CONVERTING:
        return proxies.Converting(real, path, **_CONVERTING[name])
    if name in ("zeros", "empty", "zeros_like", "empty_like"):
        return proxies.Blank(real, path)
    if name in ("mgrid", "r_", "c_"):
        return proxies.Grid(real, path)
    if name in ("random.Generator", "random.RandomState"):
        return generators.accelerated(real)
    if name == "random.default_rng":
        return generators.Seeding(real, path)
    if name == "nditer":
        return proxies.Handing(real, path)
    if name.startswith("random.") and callable(real) and not isinstance(real, type):
        return proxies.Lending(real, path)
    return proxies.Proxy(real, path) if name in _MAKING else real
