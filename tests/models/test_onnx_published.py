"""Published models, as they are and as onnxruntime's tools rewrite them, against onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import shaderray as sr

pytestmark = [pytest.mark.full_only, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


def first_outputs(path, inputs):
    (found, *_), (wanted, *_) = (
        sr.models.load(path)(inputs).values(),
        onnxruntime.InferenceSession(path).run(None, inputs),
    )
    return np.asarray(found), wanted


def in_4_bits(source, path):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.version_converter.convert_version(onnx.load(source), 21)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, op_types_to_quantize=("MatMul", "Gather"))
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))
    return "MatMulNBits"


def optimised(source, path):
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(source, "bert", 12, 384).save_model_to_file(str(path))
    return "Attention"


@pytest.mark.parametrize("rewrite", [in_4_bits, optimised])
def test_minilm(device, tmp_path, rewrite):
    path = tmp_path / "model.onnx"
    operator = rewrite(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    assert any(node.op_type == operator for node in onnx.load(path).graph.node)
    ids = np.random.default_rng(0).integers(1000, 20000, (2, 12))
    inputs = {"input_ids": ids, "attention_mask": 1 * (np.arange(12) < [[12], [7]]), "token_type_ids": 0 * ids}
    np.testing.assert_allclose(*first_outputs(path, inputs), rtol=0, atol=1e-4)


def test_a_piper_voice_without_its_noise(device):
    path = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    ids = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]])
    inputs = {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.float32([0, 1, 0])}
    np.testing.assert_allclose(*first_outputs(path, inputs), rtol=0, atol=1e-3)


def test_kokoro_gives_finite_audio(device):
    path = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    ids = np.array([[0, 50, 83, 54, 156, 57, 135, 0]])
    found, wanted = first_outputs(path, {"input_ids": ids, "style": np.zeros((1, 256), "f4"), "speed": np.float32([2])})
    assert found.shape == wanted.shape and np.isfinite(found).all() and found.std() > 0
