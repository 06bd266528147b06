import pytest

from accelerating import accelerated


@pytest.fixture
def eager(device):
    """Arrays of 8 elements or more go to the device, for whatever it can do."""
    with accelerated(device, large=8):
        yield device


@pytest.fixture
def thrifty():
    """The real thresholds, on the cpu device."""
    with accelerated("cpu") as chosen:
        yield chosen
