"""The errors for NumPy's names that shaderray lacks."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

ADVICE = "to use NumPy's on the host, convert the arrays with numpy.asarray"


def missing_attribute(module: str, model: str | None = None) -> Callable[[str], NoReturn]:
    """Return a `__getattr__` for a public `module`. By default its `model` is NumPy's module of that name."""
    model = model or "numpy" + module.removeprefix("shaderray")

    def __getattr__(name: str) -> NoReturn:
        if not name.startswith("_") and name in dir(import_module(model)):
            raise AttributeError(f"shaderray lacks {model}.{name}; {ADVICE}", name=name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}", name=name, obj=import_module(module))

    return __getattr__


class Lacking:
    """An attribute of `numpy.ndarray` that we lack. A `__getattr__` would slow down every other attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> NoReturn:
        raise AttributeError(f"shaderray lacks numpy.ndarray.{self._name}; {ADVICE}")
