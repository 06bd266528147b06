import doctest

import pytest

import shaderray as sr

from docstrings import examples


@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name.removeprefix("shaderray."))
def test_the_example_runs(example, full):
    with sr.default_device("cpu" if example.name.startswith("shaderray.scipy.") and not full else "webgpu"):
        example.globs = {"sr": sr}
        assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0
