import doctest
import importlib
import pkgutil

import pytest

import shaderray as sr


def examples():
    finder = doctest.DocTestFinder()
    for public in (sr.Array, sr.ufunc):  # they name `shaderray` as their module
        yield from (test for test in finder.find(public, module=False) if test.examples)
    for found in pkgutil.walk_packages(sr.__path__, "shaderray."):
        if found.name.startswith(("shaderray._numpy", "shaderray._transforms", "shaderray._models.public")):
            yield from (test for test in finder.find(importlib.import_module(found.name)) if test.examples)


@pytest.mark.parametrize(
    "example", list(examples()), ids=lambda example: example.name.removeprefix("shaderray._numpy.")
)
def test_the_example_runs(example):
    with sr.default_device("webgpu"):
        example.globs = {"sr": sr}
        assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0
