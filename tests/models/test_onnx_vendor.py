"""The operators that onnxruntime's optimiser and quantisers write give what onnxruntime gives."""

import random
from functools import partial

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper

import shaderray as sr

from onnx_files import assert_as_onnxruntime, one_node, saved

VENDOR = "com.microsoft"
on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)
rng = np.random.default_rng(0)
ints = partial(np.array, dtype="i4")


def real(*shape):
    return rng.standard_normal(shape, "f4")


def scales(*shape):
    return np.asarray(rng.uniform(0.002, 0.02, shape), "f4")


def codes(*shape, low=0, high=256, dtype="u1"):
    return np.asarray(rng.integers(low, high, shape)).astype(dtype)


# On some processors onnxruntime's sums of pairs saturate, unless weights keep to 7 bits.
signed = partial(codes, low=-64, high=64, dtype="i1")
nibbles = partial(codes, low=-8, high=8, dtype=ml_dtypes.int4)
small = partial(codes, high=16, dtype=ml_dtypes.uint4)


def case(operator, *inputs, **attributes):
    return operator, inputs, attributes


def blocks(rows, *more, K=64, N=12, bits=4, size=32):
    count = -(-K // size)
    inputs = real(*rows, K), codes(N, count, size * bits // 8), scales(N, count), *more
    return case("MatMulNBits", *inputs, K=K, N=N, bits=bits, block_size=size)


def attention(*more, **attributes):
    return case("Attention", real(2, 5, 8), real(8, 24) / 2, real(24), *more, num_heads=2, **attributes)


def heads(*more, keys=6, **attributes):
    inputs = real(2, 3, 8), real(2, keys, 8), real(2, keys, 8), *more
    return case("MultiHeadAttention", *inputs, num_heads=2, **attributes)


def groups(batch, count, past, ends, total, *more, is_packed=False, **attributes):
    new = [real(batch, count, 128), None, None] if is_packed else [real(batch, count, n) for n in (64, 32, 32)]
    cache = [None if past is None else real(batch, 2, past, 16) for _ in range(2)]
    inputs = *new, *cache, ints(ends) - 1, ints(total), *more
    return case("GroupQueryAttention", *inputs, num_heads=4, kv_num_heads=2, outputs=3, **attributes)


def lstm(sides, each, **attributes):
    weights = signed(sides, 6, 16), signed(sides, 4, 16), real(sides, 32), None, real(sides, 1, 4), None, None
    levels = [x for _ in range(2) for x in (scales(sides, *each), np.zeros((sides, *each), "i1"))]
    return case("DynamicQuantizeLSTM", real(3, 1, 6), *weights, *levels, hidden_size=4, outputs=3, **attributes)


IDS, SEGMENTS, SEEN = codes(2, 5, high=9, dtype="i4"), codes(2, 5, high=2, dtype="i4"), ints([[1] * 5, [1, 1, 1, 0, 0]])
TABLES, TURNS = ((9, 8), (7, 8), (2, 8), (8,), (8,)), (real(12, 8), real(12, 8))
CASES = {
    "4 bits": blocks((2, 3)),
    "4 bits in tiles": blocks((40,), codes(72, 1), None, real(72), N=72),
    "4 bits, a partial block": blocks((1,), codes(12, 2), K=40, size=16),
    "4 bits, float zero points": blocks((3,), 8 + real(12, 2)),
    "8 bits": blocks((3,), codes(12, 2), bits=8),
    "2 bits": blocks((3,), bits=2),
    "packed rows": case("GatherBlockQuantized", codes(9, 32), IDS, scales(9, 2), codes(9, 1), block_size=32),
    "packed rows, no zero": case("GatherBlockQuantized", codes(9, 32), IDS, scales(9, 2), block_size=16, bits=8),
    "int4 rows": case("GatherBlockQuantized", nibbles(19, 40), IDS, scales(19, 3), nibbles(19, 3), block_size=16),
    "uint4 blocks": case("GatherBlockQuantized", small(32, 5), IDS, scales(2, 5), block_size=16, quantize_axis=0),
    "attention": attention(),
    "attention to ends": attention(ints([5, 2])),
    "attention to spans": attention(ints([5, 4, 0, 2]), scale=0.3),
    "attention by flags": attention(SEEN, None, real(1, 2, 5, 5), mask_filter_value=-3.0),
    "attention by pairs": attention(codes(2, 5, 5, high=2, dtype="i4") | np.eye(5, dtype="i4")),
    "attention with a past": attention(None, real(2, 2, 2, 3, 4), unidirectional=1, outputs=2),
    "attention of two depths": case(
        "Attention", real(2, 5, 8), real(8, 28) / 2, real(28), num_heads=2, qkv_hidden_sizes=[8, 8, 12]
    ),
    "heads": heads(real(24), ints([6, 3]), real(2, 1, 3, 6)),
    "heads with a past": heads(
        None, None, None, real(2, 2, 4, 4), real(2, 2, 4, 4), keys=3, unidirectional=1, outputs=3
    ),
    "heads of an encoder": case("MultiHeadAttention", real(2, 3, 8), *real(2, 2, 2, 6, 4), real(24), num_heads=2),
    "groups, a prompt": groups(2, 4, None, [4, 4], 4),
    "groups, an empty past": groups(1, 4, 0, [4], 4, *TURNS, do_rotary=1, is_packed=True),
    "groups, a token": groups(2, 1, 5, [6, 4], 6, *TURNS, do_rotary=1, rotary_interleaved=1),
    "groups, a later prompt": groups(1, 3, 4, [7], 7, local_window_size=3, softcap=2.0, scale=0.5),
    "groups, a roomy cache": groups(1, 1, 9, [5], 5, *TURNS, np.array([[7]]), real(1, 4, 1, 5), do_rotary=1),
    "groups, a sink": groups(1, 2, 3, [5], 5, None, None, None, None, real(4)),
    "groups, smooth": groups(1, 2, 3, [5], 5, smooth_softmax=1),
    "rotary": case("RotaryEmbedding", real(2, 5, 32), IDS.astype("i8"), *TURNS),
    "rotary from a start": case("RotaryEmbedding", real(2, 3, 4, 16), np.array([2]), *TURNS, interleaved=1),
    "rotary in part": case(
        "RotaryEmbedding", real(2, 5, 40), IDS.astype("i8"), *TURNS, num_heads=2, rotary_embedding_dim=16
    ),
    "skip norm": case("SkipLayerNormalization", real(2, 3, 8), real(1, 3, 8), *real(3, 8), outputs="y--y"),
    "skip RMS norm": case("SkipSimplifiedLayerNormalization", *real(2, 2, 3, 8), real(8), epsilon=0.1, outputs="y--y"),
    "RMS norm": case("SimplifiedLayerNormalization", real(2, 3, 8), real(3, 8), axis=1, domain=""),
    "early layer norm": case("LayerNormalization", real(2, 3, 8), *real(2, 8), domain="", opset=11),
    "embedding": case("EmbedLayerNormalization", IDS, SEGMENTS, *(real(*s) for s in TABLES), SEEN, outputs=3),
    "quantised embedding": case(
        "QEmbedLayerNormalization",
        *(IDS, SEGMENTS, *(codes(*s) for s in TABLES), SEEN, *scales(5), *codes(5)),
        outputs=2,
    ),
    "gelu": case("Gelu", 3 * real(4, 8)),
    "bias gelu": case("BiasGelu", 3 * real(4, 8), real(8)),
    "fast gelu": case("FastGelu", 3 * real(4, 8), real(8)),
    "quick gelu": case("QuickGelu", 3 * real(4, 8), alpha=1.5),
    "product": case("FusedMatMul", real(2, 4, 3), real(5, 4), alpha=0.5, transA=1, transB=1),
    "product, rows first": case("FusedMatMul", real(3, 2, 4), real(5, 2, 4), transB=1, transBatchA=1, transBatchB=1),
    "gemm": case("FusedGemm", real(3, 4), real(5, 4), real(5), transB=1, activation="LeakyRelu", activation_alpha=0.2),
    "conv": case(
        "FusedConv", real(1, 2, 5, 5), real(3, 2, 3, 3), real(3), activation="Clip", activation_params=[0.0, 2.0]
    ),
    "dynamic product": case("DynamicQuantizeMatMul", real(2, 3, 8), signed(8, 5), scales(5), signed(5), real(5)),
    "dynamic product of zeros": case("DynamicQuantizeMatMul", 0 * real(3, 8), codes(8, 5), scales(), None, real(5)),
    "product to floats": case("MatMulIntegerToFloat", codes(3, 8), codes(8, 5), *scales(2), *codes(2), real(5)),
    "quantised attention": case(
        "QAttention", codes(2, 5, 8), signed(8, 24), real(24), scales(), scales(24), ints([5, 2]), codes(), num_heads=2
    ),
    "dynamic LSTM": lstm(1, ()),
    "dynamic LSTM both ways": lstm(2, (16,), direction="bidirectional"),
}


def written(folder, operator, inputs, attributes):
    """Return a file in which one input is given, and that input. Data that is gathered from has to be a weight."""
    given = int(operator == "GatherBlockQuantized")
    model = one_node(operator, inputs[given], *inputs[:given], *inputs[given + 1 :], **{"domain": VENDOR} | attributes)
    names = model.graph.node[0].input
    names[0], names[given] = names[given], names[0]
    return saved(model, folder), inputs[given]


SAMPLE = random.Random(0).sample(list(CASES), 12)


@on_cpu
@pytest.mark.parametrize("name", CASES)
def test_an_operator_gives_onnxruntimes_results(device, tmp_path, name):
    assert_as_onnxruntime(*written(tmp_path, *CASES[name]))


@pytest.mark.sampled
@pytest.mark.parametrize("name", [x if x in SAMPLE else pytest.param(x, marks=pytest.mark.full_only) for x in CASES])
def test_an_operators_shaders_give_onnxruntimes_results(shader_device, tmp_path, name):
    assert_as_onnxruntime(*written(tmp_path, *CASES[name]))


@on_cpu
@pytest.mark.parametrize("name", ["4 bits", "groups, a token", "skip RMS norm", "rotary", "heads"])
def test_float16_stays_float16(device, tmp_path, name):
    operator, inputs, attributes = CASES[name]
    halves = [x.astype("f2") if x is not None and x.dtype == "f4" else x for x in inputs]
    singles = [x.astype("f4") if x is not None and x.dtype == "f2" else x for x in halves]
    path, x = written(tmp_path, operator, singles, attributes)
    wanted = assert_as_onnxruntime(path, x)(x)
    path, x = written(tmp_path, operator, halves, attributes)
    for found, exact in zip(sr.models.load(path)(x).values(), map(np.asarray, wanted.values()), strict=True):
        assert found.dtype == "f2"
        np.testing.assert_allclose(np.asarray(found), exact, atol=4e-3 * abs(exact).max())


@on_cpu
def test_packed_heads_are_the_separate_ones(device, tmp_path):
    """onnxruntime has these forms, and the split GELU, only on a GPU."""
    packed = real(2, 3, 2, 3, 4)
    parts = [packed[:, :, :, k].reshape(2, 3, 8) for k in range(3)]
    wanted = assert_as_onnxruntime(*written(tmp_path, "MultiHeadAttention", parts, {"num_heads": 2}))(parts[0])["y0"]
    for inputs in ([packed], [parts[0], packed[:, :, :, 1:]]):
        path, x = written(tmp_path, "MultiHeadAttention", inputs, {"num_heads": 2})
        np.testing.assert_allclose(sr.models.load(path)(x)["y0"], wanted, atol=1e-6)
    x, bias = parts[0], real(8)
    gate = assert_as_onnxruntime(*written(tmp_path, "BiasGelu", [x[..., 4:], bias[4:]], {}))(x[..., 4:])["y0"]
    path, _ = written(tmp_path, "BiasSplitGelu", [x, bias], {})
    np.testing.assert_allclose(sr.models.load(path)(x)["y0"], (x + bias)[..., :4] * gate, atol=1e-6)


@on_cpu
@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        (blocks((1,), None, ints([0] * 64)), NotImplementedError, r"com.microsoft.MatMulNBits \(input 4\)"),
        (blocks((1,), bits=3), NotImplementedError, r"MatMulNBits \(bits=3\)"),
        (attention(past_present_share_buffer=1), NotImplementedError, "past_present_share_buffer=1"),
        (heads(outputs=4), NotImplementedError, "more than 3 outputs"),
        (groups(1, 1, 2, [3], 3, *[None] * 5, scales()), NotImplementedError, "input 12"),
        (groups(1, 1, 2, [3], 3, novel=1), NotImplementedError, "attribute novel"),
        (attention(novel=1), NotImplementedError, "attribute novel"),
        (case("MoE", real(2)), NotImplementedError, "unsupported operators: com.microsoft.MoE"),
        (case("QuantizeLinear", real(2), scales(), nibbles(), domain=""), NotImplementedError, "type int4"),
        (case("MatMulNBits", real(1, 64), codes(12, 2, 16)), ValueError, "input 2, scales, is missing"),
        (case("MatMulNBits", *blocks((1,))[1], K=64, N=12), ValueError, "attribute block_size is missing"),
        (case("MatMulNBits", *blocks((1,))[1], K=64, N=13, block_size=32), ValueError, r"N=13.*\(12, 2, 16\)"),
        (attention(ints([1, 2, 3])), ValueError, r"shape \(3,\) is no mask for 2 examples"),
        (case("MultiHeadAttention", real(2, 3, 8), num_heads=2), ValueError, r"packed.*\(2, 3, 8\)"),
        (groups(1, 1, 2, [9], 3), ValueError, "seqlens_k does not fit"),
    ],
)
def test_what_is_unsupported_or_malformed_is_named(device, tmp_path, bad, error, cause):
    path, x = written(tmp_path, *bad)
    with pytest.raises(error, match=cause):
        np.asarray(sr.models.load(path)(x)["y0"])


@on_cpu
def test_a_tensor_may_spell_out_its_default_location(device, tmp_path):
    model = one_node("Add", x := real(400), real(400))
    model.graph.initializer[0].data_location = onnx.TensorProto.DEFAULT
    assert_as_onnxruntime(saved(model, tmp_path), x)


@pytest.mark.sampled
def test_an_empty_bin_of_a_spectrum_has_a_phase(device, tmp_path):
    signal = np.concatenate([np.zeros((1, 8), "f4"), real(1, 8)], 1)
    model = one_node("STFT", signal, np.int64(8), None, np.int64(8))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.int64(k), f"k{k}") for k in (0, 1))
    model.graph.node.extend(helper.make_node("Gather", ["y0", f"k{k}"], [f"part{k}"], axis=3) for k in (0, 1))
    model.graph.node.extend(
        [helper.make_node("Div", ["part1", "part0"], ["q"]), helper.make_node("Atan", ["q"], ["a"])]
    )
    model.graph.output[0].name = "a"
    z = np.fft.rfft(signal[0, 8:])
    found = sr.models.load(saved(model, tmp_path))(signal)["a"]
    np.testing.assert_allclose(np.asarray(found), [[np.zeros(5), np.arctan(z.imag / z.real)]], atol=1e-5)
