"""The errors for NumPy's names that shaderray lacks."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from shaderray._errors import ADVICE, SCIPYS_ADVICE

# The kinds of array that no device holds, and NumPy's names for each.
EXCLUDED = {
    "strings": "bytes_ char character flexible str_ strings",
    "dates": "busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data is_busday isnat "
    "timedelta64",
    "records": "fromregex rec recarray record void",
    "masked arrays": "ma",
    "matrix class": "asmatrix bmat matrix",
    "arrays of objects": "frompyfunc object_",
    "extended precision": "clongdouble complex256 float128 longdouble",
}


def lack_of(model: str, name: str) -> str:
    """Return the message for a name in the module `model` that we lack."""
    reasons = [f"it has no {kind}; " for kind, names in EXCLUDED.items() if model == "numpy" and name in names.split()]
    advice = SCIPYS_ADVICE if model.startswith("scipy") else ADVICE
    return f"shaderray lacks {model}.{name}; {''.join(reasons)}{advice}"


def missing_attribute(module: str, model: str | None = None) -> Callable[[str], NoReturn]:
    """Return a `__getattr__` for a public `module`. By default its `model` is NumPy's or SciPy's of that name."""
    model = model or module.replace("shaderray.scipy", "scipy").replace("shaderray", "numpy")

    def __getattr__(name: str) -> NoReturn:
        # Only SciPy knows its names, and it need not be installed.
        if not name.startswith("_") and find_spec(model.partition(".")[0]) and name in dir(import_module(model)):
            raise AttributeError(lack_of(model, name), name=name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}", name=name, obj=import_module(module))

    return __getattr__


def lazy_modules(module: str, names: tuple[str, ...]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a `__getattr__` and a `__dir__` for a public package, whose modules `names` load at their first use."""
    missing = missing_attribute(module)

    def __getattr__(name: str) -> Any:
        return import_module(f"{module}.{name}") if name in names else missing(name)

    return __getattr__, lambda: sorted({*vars(import_module(module)), *names})


class Lacking:
    """An attribute of `numpy.ndarray` that we lack. A `__getattr__` would slow down every other attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> NoReturn:
        raise AttributeError(lack_of("numpy.ndarray", self._name))
