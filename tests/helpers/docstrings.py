"""The examples in the docstrings."""

import doctest
import importlib
import pkgutil

import shaderray as sr

_PACKAGES = ("_array", "_numpy", "_nn", "_image", "_scipy", "_transforms", "_models.public", "polynomial", "scipy")


def examples():
    """Return the doctest of each function, class and method that has one, once."""
    public = [sr, sr.fft, sr.image, sr.lib.stride_tricks, sr.linalg, sr.models, sr.nn, sr.random, sr.special]
    public += [sr.emath]
    names = [found.name for found in pkgutil.walk_packages(sr.__path__, "shaderray.")]
    private = [importlib.import_module(name) for name in names if name.removeprefix("shaderray.").startswith(_PACKAGES)]
    finder, found = doctest.DocTestFinder(), {}
    # The finder passes over whatever names another module than its owner does, as the library's methods of Array may.
    classes = [
        finder.find(kind, module=False) for kind in (sr.Array, sr.ufunc, sr.random.Generator, sr.random.RandomState)
    ]
    for tests in (*classes, *map(finder.find, (*public, *private))):
        for test in tests:
            if test.examples:
                found.setdefault(test.docstring, test)
    return list(found.values())
