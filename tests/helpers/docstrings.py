"""The examples in the docstrings."""

import doctest
import importlib
import pkgutil

import shaderray as sr

_PACKAGES = ("_array", "_numpy", "_nn", "_image", "_scipy", "_transforms", "_models.public")


def examples():
    """Return the doctest of each function, class and method that has one, once."""
    # Looking in `sr` finds those that name it as their module, and in the private modules all others.
    public = [sr, sr.fft, sr.image, sr.lib.stride_tricks, sr.linalg, sr.models, sr.nn, sr.random, sr.special]
    names = [found.name for found in pkgutil.walk_packages(sr.__path__, "shaderray.")]
    private = [importlib.import_module(name) for name in names if name.removeprefix("shaderray.").startswith(_PACKAGES)]
    finder, found = doctest.DocTestFinder(), {}
    for test in (test for module in (*public, *private) for test in finder.find(module) if test.examples):
        found.setdefault(test.docstring, test)
    return list(found.values())
