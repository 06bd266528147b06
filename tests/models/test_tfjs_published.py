"""Published models against TensorFlow.js's CPU back end. With --full, all of them, which takes Node some minutes."""

from functools import cache

import numpy as np
import pytest
from tensorflowjs import PUBLISHED, assert_agree, published_job, run_in_node

import shaderray as sr

from support import counting

ON_EVERY_DEVICE = ("esrgan-x2", "liveness", "gender")
ON_THE_CPU = ("faceboxes", "facemesh-detection-short")  # a loop with tensor arrays; float16 weights


@cache
def reference(name):
    job = published_job(name)
    return job["inputs"], run_in_node([job])[0]


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", PUBLISHED if metafunc.config.getoption("--full") else ON_EVERY_DEVICE)


def test_published_model_agrees_with_tensorflowjs(device, name):
    inputs, expected = reference(name)
    assert_agree(sr.models.load(PUBLISHED[name])(inputs), expected, 1e-3)


@pytest.mark.parametrize("other", ON_THE_CPU)
def test_larger_model_agrees_with_tensorflowjs(other):
    inputs, expected = reference(other)
    assert_agree(sr.models.load(PUBLISHED[other], device="cpu")(inputs), expected, 1e-3)


@pytest.mark.parametrize("small", ON_EVERY_DEVICE)
def test_a_second_call_is_replayed_and_moves_no_data(shader_device, small):
    model = sr.models.load(PUBLISHED[small])
    inputs = {name: sr.asarray(x) for name, x in published_job(small)["inputs"].items()}
    sr.compute(*model(inputs).values())
    with counting() as moved:
        sr.compute(*model(inputs).values())
    assert moved.launches > 0
    assert (moved.plans, moved.bytes_uploaded, moved.bytes_downloaded) == (0, 0, 0)


def test_gradient_of_a_published_model_matches_a_difference():
    model, x = sr.models.load(PUBLISHED["esrgan-x2"], device="cpu"), published_job("esrgan-x2")["inputs"]["LR"]

    def brightness(x):
        return model(x)["SR"].mean()

    slope = np.asarray(sr.grad(brightness)(sr.asarray(x, device="cpu")))
    step = 0.1 * np.sign(slope)
    assert float(brightness(x + step) - brightness(x - step)) / 2 == pytest.approx((slope * step).sum(), rel=0.01)
