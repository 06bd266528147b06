"""An input of another rank than usual gives the right result or is refused. No operator misreads its axes."""

from functools import partial

import numpy as np
import onnxruntime
import pytest

import shaderray as sr
from shaderray._models.onnx import ranks as onnx_ranks
from shaderray._models.onnx.functions import DEFINED
from shaderray._models.onnx.operators import OPERATORS
from shaderray._models.tfjs.operators import ranks as tfjs_ranks
from shaderray._models.tfjs.operators import table

from onnx_files import assert_as_onnxruntime, one_node, saved
from support import assert_close, moderate
from tfjs_files import GraphFile


def real(*shape):
    return moderate(shape, "f4")


small, whole = partial(np.ones, dtype="u1"), partial(np.zeros, dtype="i8")


@pytest.mark.parametrize("shape", [(1, 32), (1, 32, 1)], ids=str)
@pytest.mark.parametrize("window", [None, real(8)], ids=["plain", "window"])
@pytest.mark.parametrize("onesided", [0, 1])
def test_stft_of_a_real_signal_with_or_without_its_last_axis(device, tmp_path, shape, window, onesided):
    model = one_node("STFT", real(*shape), np.int64(2), window, np.int64(8), onesided=onesided)
    assert_as_onnxruntime(saved(model, tmp_path), real(*shape))


def test_stft_of_complex_signals_under_a_window(device, tmp_path):
    """Held to NumPy, since onnxruntime 1.30 gives garbage here."""
    signal, window = real(2, 32, 2), real(8)
    model = one_node("STFT", signal, np.int64(2), window, np.int64(8), onesided=0)
    frames = np.lib.stride_tricks.sliding_window_view(signal.view("c8")[..., 0], 8, 1)[:, ::2]
    (found,) = sr.models.load(saved(model, tmp_path))(signal).values()
    assert_close(found, np.fft.fft(frames * window)[..., None].view("f4"))


def reshapings(x):
    """Return `x` with an axis more or fewer, and with its first or last axis shorter or longer."""
    others = [x[0], x[..., 0], x[:1], x[..., :1], np.concatenate([x, x]), np.concatenate([x, x], -1)]
    return [x, x[None], x[..., None], x.ravel(), *map(np.array, others)]


BOXES = np.array([[0, 1, 4, 5], [1, 0, 3, 3]], "f4")
SWEPT = [
    ("ReverseSequence", [real(4, 4), np.array([1, 1, 1, 0])], {}),
    ("ReverseSequence", [real(4, 3, 2), np.array([1, 2, 2, 0])], {"batch_axis": 0, "time_axis": 1}),
    ("RoiAlign", [real(2, 3, 6, 6), BOXES, whole(2)], {"output_height": 2, "sampling_ratio": 2}),
    ("STFT", [real(2, 32, 2), np.array(2), real(8), np.array(8)], {"onesided": 0}),
    ("STFT", [real(2, 32), np.array(2), real(8)], {}),
]


@pytest.mark.sampled
@pytest.mark.parametrize(("operator", "inputs", "attributes"), SWEPT, ids=[name for name, *_ in SWEPT])
def test_onnx_takes_the_shapes_that_onnxruntime_does(device, tmp_path, operator, inputs, attributes):
    for number, usual in enumerate(inputs):
        for other in reshapings(usual) if usual.ndim else ():
            x, *constants = *inputs[:number], other, *inputs[number + 1 :]
            path = saved(one_node(operator, x, *constants, **attributes), tmp_path)
            try:
                onnxruntime.InferenceSession(path).run(None, {"x": x})
            except Exception:  # its errors share no other base
                with pytest.raises(ValueError, match=rf"{operator} .*shape"):
                    sr.models.load(path)(x)
            else:
                assert_as_onnxruntime(path, x)


ONNX = [
    ("Compress", real(4), [np.ones((2, 2), bool)]),
    ("Conv", real(1, 2, 4, 4), [real(2, 2, 1, 1), real(4, 2)]),
    ("DFT", real(1, 8), []),
    ("DFT", real(1, 8, 3), []),
    ("DequantizeLinear", small((3, 3, 3)), [real(3), small((3, 1))]),
    ("GatherElements", real(3, 3), [whole(3)]),
    ("Gemm", real(3, 3), [real(3, 3, 3)]),
    ("InstanceNormalization", real(1, 4, 3), [real(2, 2), real(2, 2)]),
    ("MatMulInteger", small((3, 3)), [small((3, 3)), small((1, 3))]),
    ("OneHot", whole(2), [np.int64(2), real(2, 2)]),
    ("Pad", real(3, 3), [whole((2, 2))]),
    ("QuantizeLinear", real(2, 4), [real(2, 2)]),
    ("ReverseSequence", real(4, 4), [whole((2, 2))]),
    ("STFT", real(1, 1, 32, 1), [np.int64(2), real(1)]),
    ("ScatterND", real(3, 3), [whole((3, 1)), real(3)]),
    ("Tile", real(2, 3), [whole(1) + 2]),
    ("Trilu", real(3), []),
]


@pytest.mark.parametrize(("operator", "x", "constants"), ONNX, ids=[name for name, *_ in ONNX])
def test_onnx_refuses_a_rank_that_it_would_misread(device, tmp_path, operator, x, constants):
    with pytest.raises(ValueError, match=rf"{operator} .*shape"):
        sr.models.load(saved(one_node(operator, x, *constants), tmp_path))(x)


TFJS = [
    ("Bincount", [whole(4), 2, real(4, 1)]),
    ("FusedBatchNorm", [real(1, 2, 2, 2), real(2, 1), real(2), real(2), real(2)]),
    ("LowerBound", [real(3, 4), real(3)]),
    ("MatrixBandPart", [real(3, 3), [0, 1, 2], 0]),
    ("OneHot", [whole(2), 2, real(2), 0.0]),
    ("PadV2", [real(3), [[1, 1]], real(2)]),
    ("Select", [np.ones((2, 2), bool), real(2, 2, 2), real(2, 2, 2)]),
    ("Sum", [real(2, 3), [[0], [1]]]),
    ("TensorScatterUpdate", [real(3, 3), whole((3, 1)), real(3)]),
    ("Tile", [real(2, 3), [2]]),
]


@pytest.mark.parametrize(("operator", "inputs"), TFJS, ids=[name for name, _ in TFJS])
def test_tfjs_refuses_a_rank_that_it_would_misread(device, tmp_path, operator, inputs):
    graph = GraphFile()
    job = graph.save(tmp_path, graph(operator, *inputs))
    with pytest.raises(ValueError, match=rf"{operator} .*shape"):
        sr.models.load(job["file"])(job["inputs"])


def test_every_rule_is_for_an_operator_that_we_have():
    assert onnx_ranks.RANKS.keys() <= OPERATORS.keys() | DEFINED
    assert tfjs_ranks.RANKS.keys() <= table.OPERATORS.keys()
