import pytest

import shaderray as sr


@pytest.fixture
def on_cpu():
    """For the sweeps over options and shapes, which make the same graphs on every device."""
    with sr.default_device("cpu"):
        yield
