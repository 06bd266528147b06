"""The node tests that ship in `onnx`: each passes or is refused as unsupported."""

import random
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import shaderray as sr

from onnx_files import saved

SAMPLE = 30  # cases on each shader device, without --full
PASSING = 1500

# These expect their reference's own rounding errors, more closely than any other order of operations gives them.
# Each may be off by one unit in the last place of its largest value.
ROUNDED = {
    "test_attention_4d_causal_fp16",
    "test_attention_4d_causal_fp16_expanded",
    "test_dft_inverse",
    "test_dft_inverse_opset19",
}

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
    return [case for case in found if not (is_old and case.name in CORRECTED)]


def arrays(values):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]


def passes(case, folder):
    """Tell whether the case passes, or is refused. Anything else raises."""
    try:
        model = sr.models.load(saved(case.model, folder))
        for inputs, outputs in case.data_sets:
            for found, wanted in zip(model(*arrays(inputs)).values(), arrays(outputs), strict=True):
                limit = np.spacing(np.abs(wanted).max()) if case.name in ROUNDED else case.atol
                np.testing.assert_allclose(np.asarray(found), wanted, case.rtol, limit, strict=True)
    except NotImplementedError as error:
        assert "unsupported" in str(error)
        return False
    return True


def test_no_node_test_gives_a_wrong_value(device, cases, full, tmp_path):
    is_whole = full or device.kind == "cpu"
    passed, wrong = 0, {}
    for case in cases if is_whole else random.Random(device.kind).sample(cases, SAMPLE):
        try:
            passed += passes(case, tmp_path)
        except Exception as error:
            wrong[case.name] = " ".join(str(error).split())[:300]
    print(f"{device}: {passed} pass")
    assert not wrong, "\n".join(f"{name}: {error}" for name, error in wrong.items())
    assert passed >= (PASSING if is_whole else SAMPLE // 2)
