"""The errors for an argument or a name that SciPy has and we do not."""

from collections.abc import Callable
from typing import Any

from shaderray._array import missing_names
from shaderray._errors import ADVICE

_SCIPYS_ADVICE = ADVICE.replace("NumPy's", "SciPy's")


def lacking(function: str, what: str) -> NotImplementedError:
    """Raise this before any write, so that the accelerator can hand the whole call to SciPy."""
    return NotImplementedError(f"{function}: shaderray lacks {what}; {_SCIPYS_ADVICE}")


def _advising_scipy(lookup: Callable[[str], Any]) -> Callable[[str], Any]:
    def __getattr__(name: str) -> Any:
        try:
            return lookup(name)
        except AttributeError as error:
            error.args = (str(error).replace(ADVICE, _SCIPYS_ADVICE),)
            raise

    return __getattr__


def missing_attribute(module: str, model: str | None = None) -> Callable[[str], Any]:
    """Return a `__getattr__` for a public `module` whose `model` is one of SciPy's."""
    return _advising_scipy(missing_names.missing_attribute(module, model))


def lazy_modules(module: str, names: tuple[str, ...]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a `__getattr__` and a `__dir__` for such a package, whose modules `names` load at their first use."""
    lookup, listing = missing_names.lazy_modules(module, names)
    return _advising_scipy(lookup), listing
