"""Published models against TensorFlow.js's CPU back end. With --full, all of them, which takes Node some minutes."""

import json
import shutil
from functools import cache
from itertools import product

import numpy as np
import pytest

import shaderray as sr

from support import DEVICES, counting
from tensorflowjs import PUBLISHED, assert_agree, published_job, run_in_node

ON_SHADERS = (("esrgan-x2", "webgpu"), ("liveness", "webgpu-baseline"), ("liveness", "webgl"))
# A loop with tensor arrays; float16 weights; fused depthwise convolutions; shape arithmetic.
ON_THE_CPU = ("faceboxes", "facemesh-detection-short", "gender", "age")
WITHOUT_REPLAY = ("faceboxes", "handtrack", "rvm")


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        sample = [*ON_SHADERS, *product(ON_THE_CPU, ["cpu"])]
        cases = list(product(PUBLISHED, DEVICES)) if metafunc.config.getoption("--full") else sample
        metafunc.parametrize(("name", "chosen"), cases)


def with_the_logits_of_its_mask(job, folder):
    """BlazePose's mask is the sigmoid of such large sums that one ULP more in each input moves it by over 1e-3.

    So no two programs need agree on it that closely, and we compare those sums.
    """
    saved = json.loads(job["file"].read_text())
    nodes = {node["name"]: node for node in saved["modelTopology"]["node"]}
    output = saved["signature"]["outputs"]["activation_segmentation"]
    sigmoid = nodes[nodes[output["name"].removesuffix(":0")]["input"][0]]
    assert sigmoid["op"] == "Sigmoid"
    sigmoid["op"] = "Identity"
    shutil.copy(job["file"].with_suffix(".bin"), folder)
    (folder / "model.json").write_text(json.dumps(saved))
    return {**job, "file": folder / "model.json"}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    @cache
    def job_and_outputs(name):
        job = published_job(name)
        if "activation_segmentation" in job.get("outputs", ()):
            job = with_the_logits_of_its_mask(job, tmp_path_factory.mktemp(name))
        return job, run_in_node([job])[0]

    return job_and_outputs


def test_published_model_agrees_with_tensorflowjs(reference, name, chosen):
    job, expected = reference(name)
    with sr.default_device(chosen):
        model, inputs = sr.models.load(job["file"]), {key: sr.asarray(x) for key, x in job["inputs"].items()}
        assert_agree(model(inputs), expected, 1e-3)
        if name not in WITHOUT_REPLAY:
            with counting() as moved:
                outputs = model(inputs)
                sr.compute(*outputs.values())
            assert (moved.plans, moved.bytes_uploaded, moved.bytes_downloaded) == (0, 0, 0)
            assert_agree(outputs, expected, 1e-3)


def test_gradient_of_a_published_model_matches_a_difference():
    model, x = sr.models.load(PUBLISHED["esrgan-x2"], device="cpu"), published_job("esrgan-x2")["inputs"]["LR"]

    def brightness(x):
        return model(x)["SR"].mean()

    slope = np.asarray(sr.grad(brightness)(sr.asarray(x, device="cpu")))
    step = 0.1 * np.sign(slope)
    assert float(brightness(x + step) - brightness(x - step)) / 2 == pytest.approx((slope * step).sum(), rel=0.01)
