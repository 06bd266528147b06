"""The node tests that ship in `onnx`: each gives the right values, or is refused as unsupported."""

import random
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import shaderray as sr

from onnx_files import saved

SAMPLE = 30  # cases on each shader device, without --full
PASSING = 1900
PASSING_OF_SAMPLE = {"webgpu": 24, "webgpu-baseline": 25, "webgl": 25}

# The exact answer fails these. Where it is 0 they expect 1.9e-7, the rounding error of NumPy's complex64 transform, and
# allow 1e-7. The exact answer counts as right, so they have a test of their own.
INEXACT = ("test_dft_inverse", "test_dft_inverse_opset19")

# These expect one draw of NumPy's generator, where the standard asks only for the law.
DRAWN = [f"test_bernoulli{kind}{form}" for kind in ("", "_double", "_seed") for form in ("", "_expanded")]

# onnx 1.24 changed what these expect.
CORRECTED = {
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        found = load_model_tests(kind="node")
    is_old = tuple(map(int, onnx.__version__.split(".")[:2])) < (1, 24)
    return {case.name: case for case in found if not (is_old and case.name in CORRECTED)}


def arrays(values):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]


def passes(case, folder):
    """Tell whether the case passes, or is refused. Anything else raises."""
    try:
        model = sr.models.load(saved(case.model, folder))
        for inputs, outputs in case.data_sets:
            for found, wanted in zip(model(*arrays(inputs)).values(), arrays(outputs), strict=True):
                np.testing.assert_allclose(np.asarray(found), wanted, case.rtol, case.atol, strict=True)
    except NotImplementedError as error:
        assert "unsupported" in str(error)
        return False
    return True


@pytest.mark.sampled
def test_no_node_test_gives_a_wrong_value(device, cases, full, tmp_path):
    is_whole = full or device.kind == "cpu"
    passed, wrong = 0, {}
    sound = [case for name, case in cases.items() if name not in INEXACT]
    for case in sound if is_whole else random.Random(device.kind).sample(sound, SAMPLE):
        try:
            passed += case.name not in DRAWN and passes(case, tmp_path)
        except Exception as error:
            wrong[case.name] = " ".join(str(error).split())[:300]
    print(f"{device}: {passed} pass")
    assert not wrong, "\n".join(f"{name}: {error}" for name, error in wrong.items())
    assert passed >= (PASSING if is_whole else PASSING_OF_SAMPLE[device.kind])


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["test_attention_4d_causal_fp16", "test_attention_4d_causal_fp16_expanded"])
def test_float16_softmax_rounds_as_the_standard_does(device, cases, name, tmp_path):
    assert passes(cases[name], tmp_path)


@pytest.mark.sampled
@pytest.mark.parametrize("name", INEXACT)
def test_inverse_dft_gives_the_exact_answer_where_the_suite_does_not(device, cases, name, tmp_path):
    case = cases[name]
    ((inputs, outputs),) = case.data_sets
    (x, *_), (expected,) = arrays(inputs), arrays(outputs)
    z = np.fft.ifft(x @ np.array([1, 1j]), axis=1)  # in double precision
    exact = np.stack([z.real, z.imag], -1)
    (found,) = sr.models.load(saved(case.model, tmp_path))(*arrays(inputs)).values()
    np.testing.assert_allclose(np.asarray(found), exact, case.rtol, case.atol)
    missed = ~np.isclose(exact, expected, case.rtol, case.atol)
    assert missed.any(), "the suite now takes the exact answer, so this case belongs with the others"
    np.testing.assert_array_equal(~np.isclose(np.asarray(found), expected, case.rtol, case.atol), missed)


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("name", DRAWN)
def test_a_case_that_expects_one_draw_gets_its_law(device, cases, name, tmp_path):
    ((inputs, outputs),) = cases[name].data_sets
    (chances,), (expected,), model = arrays(inputs), arrays(outputs), sr.models.load(saved(cases[name].model, tmp_path))
    sr.random.seed(0)
    draws = np.array([np.asarray(*model(chances).values()) for _ in range(400)])
    assert (draws.dtype, draws.shape[1:]) == (expected.dtype, expected.shape) and np.isin(draws, (0, 1)).all()
    # The standard's own function for it compares the other way round.
    shares = 1 - chances if "Greater" in [node.op_type for node in cases[name].model.graph.node] else chances
    np.testing.assert_allclose(draws.mean(0), shares, atol=0.1)
