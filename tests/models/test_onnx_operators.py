"""Forms of operators that the standard's node tests leave out, against onnxruntime."""

from functools import partial
from itertools import product

import numpy as np
import pytest

import shaderray as sr

from onnx_files import assert_as_onnxruntime, one_node, parsed, saved
from support import moderate

real = partial(moderate, dtype="f4")
floats = partial(np.array, dtype="f4")
PICTURES = real((2, 4, 7, 9))
PADDINGS = [{}, {"pads": [1, 0, 2, 1]}, {"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}, {"auto_pad": "VALID"}]
BIG = np.iinfo(np.int64).max


@pytest.fixture
def check(tmp_path):
    def compare(operator, x, *constants, **attributes):
        with sr.default_device("cpu"):
            assert_as_onnxruntime(saved(one_node(operator, x, *constants, **attributes), tmp_path), x)

    return compare


@pytest.mark.parametrize("padding", PADDINGS, ids=str)
def test_convolutions(check, padding):
    for group, strides in product((1, 2, 4), ([1, 1], [2, 3])):
        options = {"group": group, "strides": strides, **padding}
        options |= {} if "auto_pad" in padding else {"dilations": [2, 1]}
        check("Conv", PICTURES, real((8, 4 // group, 3, 4)), real(8), **options)
        check("ConvTranspose", PICTURES, real((4, 2, 3, 4)), real(2 * group), **options)
    check("ConvTranspose", PICTURES, real((4, 2, 3, 4)), strides=[2, 3], output_padding=[1, 2], **padding)


@pytest.mark.parametrize("padding", PADDINGS, ids=str)
def test_pools(check, padding):
    for ceil_mode, strides in product((0,) if "auto_pad" in padding else (0, 1), ([1, 1], [3, 2])):
        options = {"kernel_shape": [3, 2], "strides": strides, "ceil_mode": ceil_mode, **padding}
        for flag in (0, 1):
            check("MaxPool", PICTURES, outputs=2, storage_order=flag, **options)
            check("AveragePool", PICTURES, count_include_pad=flag, opset=19, **options)
        check("LpPool", PICTURES, p=3, **options)


@pytest.mark.parametrize("coordinates", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(check, mode, coordinates):
    resize = partial(check, "Resize", PICTURES, None, mode=mode, coordinate_transformation_mode=coordinates)
    resize(floats([1, 1, 2, 0.75]))
    resize(None, [2, 4, 3, 20])
    resize(None, [2, 4, 14, 18], **{"nearest_mode": "floor"} if mode == "nearest" else {"cubic_coeff_a": -0.5})
    if mode != "nearest" and coordinates == "half_pixel":
        resize(None, [2, 4, 3, 2], antialias=1, exclude_outside=1)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_far_outside(check, mode, padding):
    for corners in (0, 1):
        options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        check("GridSample", PICTURES, real((2, 5, 6, 2), seed=1) / 2, opset=20, **options)


def test_slices_clamp_as_the_standard_says(check):
    for start, end, step in product((-BIG, -7, -2, 0, 5, BIG), (-BIG, -6, -1, 3, 9), (-2, 1, 3)):
        check("Slice", np.arange(5), [start], [end], [0], [step])


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_pads_that_remove(check, mode):
    check("Pad", PICTURES, [0, 0, -2, 3, 0, -1, 2, -4], mode=mode)


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("opset", [11, 13])
def test_the_rows_of_a_softmax_depend_on_the_opset(check, operator, opset):
    check(operator, PICTURES, opset=opset)
    check(operator, PICTURES, opset=opset, axis=-2)


def test_attributes_that_became_inputs(check):
    check("ReduceSum", PICTURES, axes=[-1, 1], keepdims=0, opset=11)
    check("Split", PICTURES, split=[2, 5], axis=2, outputs=2, opset=11)
    check("Unsqueeze", PICTURES, axes=[-1, 0], opset=11)
    check("Squeeze", PICTURES[:1, :1], axes=[1], opset=11)
    check("Clip", PICTURES, min=-1.0, max=0.5, opset=9)
    check("Pad", PICTURES, pads=[0, 0, 1, 2, 0, 0, 3, 4], value=2.5, opset=9)
    check("Slice", PICTURES, starts=[1], ends=[-1], axes=[2], opset=9)
    check("Upsample", PICTURES, floats([1, 1, 2, 3]), mode="linear", opset=9)


def test_integers(check):
    x = moderate((3, 8), "i8")
    check("Div", x, np.array([[-7], [1], [5]]))
    check("ReduceMean", x, [1])
    check("TopK", x, [3], largest=0, outputs=2)
    check("Pow", x, np.int64(3))
    check("Range", np.array(10), np.array(-3), np.array(-4))


def test_quantized_products(check):
    x, zero, scale = moderate((2, 4, 7, 9), "u1"), np.uint8(31), np.float32(0.02)
    check("MatMulInteger", x, moderate((9, 5), "i1"), zero, moderate(5, "i1"))
    scales = floats([0.01, 0.02, 0.03])
    kernel = moderate((3, 4, 3, 3), "i1"), scales, np.zeros(3, "i1")
    check("QLinearConv", x, scale, zero, *kernel, np.float32(0.37), zero, moderate(3, "i4"), pads=[1] * 4)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers(check, operator, gates, direction):
    sides, states = 1 + (direction == "bidirectional"), 1 + (operator == "LSTM")
    shapes = [(sides, 4 * gates, 2), (sides, 4 * gates, 4), (sides, 8 * gates), *[(sides, 3, 4)] * states, (sides, 12)]
    weights, recurrent, bias, *rest = (real(shape, seed=n) / 6 for n, shape in enumerate(shapes))
    inputs = real((5, 3, 2)), weights, recurrent, bias, np.array([5, 2, 3], "i4"), *rest[: 2 * states - 1]
    layer = partial(check, operator, *inputs, hidden_size=4, direction=direction, outputs=1 + states)
    layer()
    layer(clip=0.5, **{"linear_before_reset": 1} if operator == "GRU" else {})
    if operator == "GRU":
        layer(activations=["HardSigmoid", "Softsign"] * sides, activation_alpha=[0.3] * 2, activation_beta=[0.4] * 2)


@pytest.mark.sampled
def test_control_flow_sees_the_graphs_around_it(device, tmp_path):
    text = """g (float[3] x, float limit) => (float[3] last, float[N, 3] all) {
        twice = Add(x, x)
        yes = Constant<value = bool {1}>()
        last, all = Loop("", yes, x) <body = b (int64 i, bool c, float[3] v) => (bool more, float[3] w, float[3] row) {
            total = ReduceSum<keepdims = 0>(v)
            more = Less(total, limit)
            w = If(more) <then_branch = t () => (float[3] a) { a = Add(v, twice) },
                          else_branch = e () => (float[3] b) { b = Mul(v, k) }>
            row = Neg(w)
        }>
    }"""
    path = saved(parsed(text, k=floats([1, 2, 3])), tmp_path)
    for limit in (0, 30):
        assert_as_onnxruntime(path, floats([1, 2, 3]), floats(limit))


def test_sequences(tmp_path):
    text = """g (float[5, 2] x) => (float[N, 2] y, int64 n, float[M, 2] z) <int64 two = {2}, int64 at = {-2}> {
        parts = SplitToSequence(x, two)
        z = SequenceAt(parts, at)
        more = SequenceInsert(parts, x, at)
        fewer = SequenceErase(more, two)
        n = SequenceLength(fewer)
        y = ConcatFromSequence<axis = 0>(fewer)
    }"""
    with sr.default_device("cpu"):
        assert_as_onnxruntime(saved(parsed(text), tmp_path), real((5, 2)))


def test_a_models_own_functions(tmp_path):
    text = """g (float[4] x) => (float[4] y) { h = own.outer<slope = 0.5>(x)  y = own.inner(h) }
        <domain: "own", opset_import: ["": 18, "own": 1]> outer <slope> (a) => (b) { b = own.inner<alpha = @slope>(a) }
        <domain: "own", opset_import: ["": 18]> inner <alpha: float = 0.1> (a) => (b) { b = Elu<alpha = @alpha>(a) }"""
    with sr.default_device("cpu"):
        assert_as_onnxruntime(saved(parsed(text), tmp_path), floats([-2, -1, 0, 1]))


def test_float16_softmax_of_a_row_whose_sum_is_too_large_for_float16(tmp_path):
    x = np.zeros((1, 1 << 17), "f2")
    (shares,) = sr.models.load(saved(one_node("Softmax", x), tmp_path), device="cpu")(x).values()
    np.testing.assert_array_equal(np.asarray(shares), np.full_like(x, 1 / x.size), strict=True)
