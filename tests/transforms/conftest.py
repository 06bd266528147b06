import pytest

import shaderray as sr


@pytest.fixture
def on_cpu():
    """For what makes the same graph on every device. test_rules.py runs each kind of rule on all of them."""
    with sr.default_device("cpu"):
        yield
