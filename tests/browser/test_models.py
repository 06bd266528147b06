"""A published TensorFlow.js model, loaded in Python and exported, gives TensorFlow.js's own outputs in Chromium."""

import shaderray as sr

from chromium import BACKENDS, run_exported
from tensorflowjs import PUBLISHED, assert_agree, published_job, run_in_node


def pytest_generate_tests(metafunc):
    larger = ["esrgan-x2", "facemesh-detection-short"] * metafunc.config.getoption("--full")
    metafunc.parametrize("name", ["liveness", *larger])


def test_exported_model_agrees_with_tensorflowjs(page, exported, name):
    model, job = sr.models.load(PUBLISHED[name], device="cpu"), published_job(name)
    (expected,), inputs = run_in_node([job]), list(job["inputs"].values())
    url = exported(model, *(0 * x for x in inputs))
    for backend in BACKENDS:
        (outputs,) = run_exported(page, url, backend, inputs)
        assert_agree(dict(zip((port.name for port in model.outputs), outputs)), expected, 1e-3)
