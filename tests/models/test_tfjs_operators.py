"""Each operator of graph models against TensorFlow.js, or against NumPy where that lacks it or departs from TensorFlow.

They are calls of functions that have their own tests on every device, so most of them run only on the cpu device.
"""

from collections import Counter
from pathlib import Path

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
import scipy.special
import torch
from hypothesis import given

import shaderray as sr
from shaderray._models.tfjs.operators.table import OPERATORS

from support import DEVICES
from tensorflowjs import assert_agree, run_in_node
from tfjs_files import GraphFile, shape, tensor

rng = np.random.default_rng(0)


def floats(*sizes):
    return rng.standard_normal(sizes).astype("f4")


def const(*sizes):
    return floats(*sizes).tolist()


def case(op, *inputs, outputs=1, gives=None, **attributes):
    return op, inputs, attributes, outputs, gives


def torch_conv(x, kernel, padding=(0, 0, 0, 0), **options):
    padded = torch.nn.functional.pad(torch.tensor(x).permute(0, 3, 1, 2), padding)
    return torch.conv2d(padded, torch.tensor(kernel).permute(3, 2, 0, 1), **options).permute(0, 2, 3, 1).numpy()


def first(x):
    return np.moveaxis(x, -1, 1)


X, Y, IMAGE, VOLUME = floats(3, 4), floats(4), floats(2, 7, 6, 4), floats(1, 4, 5, 4, 2)
KERNEL, BIAS = floats(3, 2, 4, 6), floats(6)
UNIT = np.abs(np.tanh(X))
INTS, DIVISORS = np.array([[7, -7, 6, 0], [-9, 9, 1, -1]]), np.array([2, 2, -4, -3])
BOOLS, WAVES = X > 0, X + 1j * X[::-1]
CORNERS = rng.random((12, 2))
BOXES, SCORES = np.hstack([CORNERS, CORNERS + 0.4]), rng.random(12)
SAME = {"strides": [1, 2, 1, 1], "padding": "SAME"}
VALID = {"strides": [1, 1, 1, 1], "padding": "VALID"}
CONVOLVED = torch_conv(IMAGE, KERNEL)
PLACES = [[0, 1], [2, 3], [2, 0]]

CASES = [
    *(
        case(op, 3 * X)
        for op in "Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor Identity LogSoftmax Neg OnesLike Rank "
        "Reciprocal Relu Relu6 Selu Shape Sigmoid Sign Sin Sinh Size Snapshot Softmax Softplus Square StopGradient Tan "
        "Tanh ZerosLike".split()
    ),
    *(case(op, UNIT) for op in "Acos Asin Atanh Log Log1p Rsqrt Sqrt".split()),
    *(case(op, np.array([np.nan, np.inf, 1])) for op in ("IsFinite", "IsInf", "IsNan")),
    *(
        case(op, X, Y)
        for op in "Add AddV2 Atan2 BiasAdd Div Equal FloorMod Greater GreaterEqual Less LessEqual Maximum "
        "Minimum Mul NotEqual Prelu RealDiv SquaredDifference Sub".split()
    ),
    *(case(op, INTS, DIVISORS) for op in ("FloorDiv", "FloorMod")),
    *(case(op, BOOLS, Y > 0) for op in ("LogicalAnd", "LogicalOr")),
    *(case(op, INTS, DIVISORS, gives=np.fmod(INTS, DIVISORS)) for op in ("Mod", "TruncateMod")),
    *(
        case(op, INTS, DIVISORS, gives=function(INTS, DIVISORS))
        for op, function in (
            ("BitwiseAnd", np.bitwise_and),
            ("BitwiseOr", np.bitwise_or),
            ("BitwiseXor", np.bitwise_xor),
        )
    ),
    *(
        case(op, UNIT, gives=function(UNIT))
        for op, function in {
            "Erfc": scipy.special.erfc,
            "Inv": np.reciprocal,
            "Lgamma": scipy.special.gammaln,
            "Rint": np.rint,
            "Softsign": lambda x: x / (1 + x),
        }.items()
    ),
    *(
        case(op, WAVES, gives=function(WAVES))
        for op, function in {
            "Angle": np.angle,
            "ComplexAbs": np.abs,
            "Conj": np.conj,
            "FFT": np.fft.fft,
            "FFT2D": np.fft.fft2,
            "IFFT": np.fft.ifft,
            "IFFT2D": np.fft.ifft2,
            "Imag": np.imag,
            "Real": np.real,
        }.items()
    ),
    case("RFFT", X, [6], gives=np.fft.rfft(X, 6)),
    case("RFFT2D", X, [2, 6], gives=np.fft.rfft2(X, (2, 6))),
    case("IRFFT", WAVES, [7], gives=np.fft.irfft(WAVES, 7)),
    case("IRFFT2D", WAVES, [3, 6], gives=np.fft.irfft2(WAVES, (3, 6))),
    case("Complex", X, X[::-1], gives=WAVES),
    case("Div", INTS, DIVISORS, gives=[[3, -3, -1, 0], [-4, 4, 0, 0]]),
    case("FloorDiv", X, Y, gives=X // Y),
    case("Invert", INTS, gives=~INTS),
    case("Xlogy", X, UNIT, gives=X * np.log(UNIT)),
    case("MulNoNan", np.array([np.inf, 2]), [0.0, 3.0], gives=[0.0, 6.0]),
    case("Acosh", 1 + UNIT),
    case("Round", np.array([0.5, 1.5, 2.5, -0.5, 1.2])),
    case("Pow", UNIT, Y),
    case("LogicalNot", BOOLS),
    case("AddN", X, UNIT, X),
    case("DivNoNan", X, [1.0, 0.0, 2.0, 0.0]),
    case("ClipByValue", X, -0.5, 0.25),
    case("LeakyRelu", X),
    case("LeakyRelu", X, alpha=0.1),
    case("Select", np.array([True, False, True]), X, UNIT, gives=np.where([[True], [False], [True]], X, UNIT)),
    case("SelectV2", Y > 0, X, 1.0),
    *(case("Cast", 3 * X, DstT=kind) for kind in ("DT_INT32", "DT_INT64", "DT_BOOL")),
    case("Cast", INTS, DstT="DT_FLOAT"),
    case("Cast", np.array([3, 257]), DstT="DT_UINT8", gives=[3, 1]),
    case("Cast", X, DstT={"type": 19}, gives=X.astype("f2")),
    case("FakeQuantWithMinMaxVars", np.array([-0.3, 0.1, 0.13, 70]), -0.1, 63.65, gives=[0, 0, 0.25, 63.75]),
    case(
        "FakeQuantWithMinMaxVarsPerChannel",
        np.array([-1.4, -1.4]),
        [0.0, -3.0],
        [3.0, 0.0],
        num_bits=2,
        gives=[0, -1.0],
    ),
    # Reductions
    *(case(op, IMAGE, [1, -1], keep_dims=keep) for op in "Max Mean Min Prod Sum".split() for keep in (False, True)),
    *(case(op, INTS, 1) for op in "ArgMax ArgMin Cumprod Cumsum Max Prod Sum".split()),
    *(case(op, BOOLS, 0) for op in ("All", "Any")),
    *(case(op, X, 1, exclusive=True, reverse=back) for op in ("Cumsum", "Cumprod") for back in (False, True)),
    case("Mean", INTS, 1, gives=[1, 0]),
    case("Sum", X, np.zeros(0, int), gives=X),
    case("Max", np.zeros((0, 2)), 0, gives=[-np.inf, -np.inf]),
    case("Min", np.zeros((0, 1), int), 0, gives=[2**31 - 1]),
    case("EuclideanNorm", X, 1),
    case("TopKV2", X, 2, outputs=2, sorted=True),
    case("Unique", np.array([4, 1, 4, 2, 1]), outputs=2),
    case("UniqueV2", np.array([[4, 1, 4], [2, 1, 2]]), [1], outputs=2, gives=([[4, 1], [2, 1]], [0, 1, 0])),
    case("ListDiff", np.array([4, 1, 4, 2]), [1, 7], outputs=2),
    *(case(op, np.sort(X), np.sort(X)[:, ::-2]) for op in ("LowerBound", "UpperBound")),
    case("Bincount", np.array([1, 1, 3, 9]), 4, Y),
    case("Bincount", np.array([1, 1, 3]), 4, np.zeros(0)),
    *(case("DenseBincount", np.abs(INTS), 8, np.zeros(0), binary_output=binary) for binary in (False, True)),
    *(case(op, X, [0, 2, 1], [0, 0, 2]) for op in ("SparseSegmentMean", "SparseSegmentSum")),
    case("UnsortedSegmentSum", Y, [1, -1, 1, 0], 2, gives=[Y[3], Y[0] + Y[2]]),
    # Making arrays
    case("Fill", [2, 3], 1.5),
    case("Fill", [30, 20], 7, T="DT_INT32"),
    case("Empty", [2], dtype="DT_INT32", init=True, gives=[0, 0]),
    case("Range", 7, -2, -3, Tidx="DT_INT32"),
    case("Range", 0.0, 0.3, 0.1, gives=[0, 0.1, 0.2]),
    case("Range", 3, 3, 1, gives=np.zeros(0, int)),
    case("LinSpace", 1.0, 2.0, 5),
    case("OneHot", np.array([2, 0, -1]), 3, 5.0, 1.0, T="DT_FLOAT"),
    case("OneHot", np.array([2, 0]), 3, 1, 0, axis=0, gives=[[0, 1], [0, 0], [1, 0]]),
    # Shapes
    case("Reshape", X, [2, -1]),
    case("ExpandDims", X, -1),
    case("Squeeze", floats(1, 3, 1), squeeze_dims=[-1]),
    case("Squeeze", floats(1, 3, 1), squeeze_dims=[]),
    case("Transpose", IMAGE, [0, 3, 1, 2]),
    case("ConcatV2", X, UNIT, -1, N=2),
    case("Concat", 0, X, UNIT, N=2),
    case("Pack", X, UNIT, axis=-1),
    case("Unpack", X, axis=1, num=4, outputs=4),
    case("Split", 1, X, num_split=2, outputs=2),
    case("SplitV", X, [1, -1, 1], -1, outputs=3),
    case("Tile", X, [2, 3]),
    case("Pad", X, [[1, 0], [2, 3]]),
    case("PadV2", X, [[1, 0], [2, 3]], 4.5),
    *(case("MirrorPad", X, [[1, 2], [2, 0]], mode=mode) for mode in ("REFLECT", "SYMMETRIC")),
    case("ReverseV2", IMAGE, [0, -1]),
    case("Reverse", X, [False, True]),
    case("BroadcastTo", Y, [2, 4]),
    case("BroadcastArgs", [2, 1, 4], [3, 1]),
    case("EnsureShape", X, shape=shape(-1, 4), gives=X),
    case("ShapeN", X, Y, outputs=2, gives=([3, 4], [4])),
    case("IdentityN", X, Y, outputs=2),
    case("PlaceholderWithDefault", [1.0, 2.0], gives=[1.0, 2.0]),
    case("Print", X, Y, gives=X),
    case("SpaceToBatchND", IMAGE, [2, 3], [[1, 0], [2, 1]]),
    case("SpaceToBatchND", IMAGE, [3], [[1, 1]]),
    case("BatchToSpaceND", floats(12, 2, 3, 2), [2, 3], [[1, 0], [2, 1]]),
    case("DepthToSpace", IMAGE, block_size=2, data_format="NHWC"),
    case(
        "SpaceToDepth",
        X[None, None, :2],
        block_size=2,
        data_format="NCHW",
        gives=X[:2].reshape(2, 2, 2).transpose(0, 2, 1).reshape(1, 4, 1, 2),
    ),
    # Indexing
    case("Slice", IMAGE, [0, 2, 1, 0], [1, -1, 3, 2]),
    case("StridedSlice", IMAGE, [0, 5, 0], [0, 1, 0], [1, -2, 1], begin_mask=1, end_mask=5),
    case("StridedSlice", X, [1, 0], [2, 0], [1, 2], shrink_axis_mask=1, begin_mask=2, end_mask=2, gives=X[1, ::2]),
    case("Gather", X, np.array([2, 0])),
    case("GatherV2", IMAGE, np.array([[2, 0], [1, 5]]), 2),
    case("GatherV2", IMAGE, np.array([[2, 0], [1, 5]]), 2, batch_dims=1),
    case("GatherNd", IMAGE, np.array([[1, 6], [0, 2]])),
    case("ScatterNd", np.array([[1], [1], [0]]), X, [3, 4]),
    case("TensorScatterUpdate", X, PLACES, Y[:3]),
    *(
        case(f"TensorScatter{name}", np.array([3, 4]), [[0], [0]], [1, 7], gives=[value, 4])
        for name, value in (("Add", 11), ("Max", 7), ("Min", 1))
    ),
    case("SparseToDense", PLACES, [3, 4], Y[:3], 9.0),
    case("SparseToDense", [3, 1], [5], 2.0, 0.0),
    case("SparseReshape", PLACES, [3, 4], [-1, 2], outputs=2),
    case("SparseFillEmptyRows", PLACES, Y[:3], [4, 4], 9.0, outputs=4),
    case("MatrixBandPart", X, 0, -1, gives=np.triu(X)),
    case("MatrixBandPart", X, 1, 0, gives=np.tril(np.triu(X, -1))),
    case("Where", BOOLS),
    # Networks
    case("MatMul", X, UNIT, transpose_b=True),
    case("MatMul", X, UNIT, transpose_a=True),
    *(case(op, floats(2, 3, 4), floats(2, 3, 5), adj_x=True) for op in ("BatchMatMul", "BatchMatMulV2")),
    case("BatchMatMulV3", WAVES[None], WAVES, adj_y=True, gives=(WAVES @ WAVES.conj().T)[None]),
    case("Einsum", X, IMAGE, equation="ab,cdeb->cae", N=2),
    *(
        case(op, x, kernel, const(size), *extra, fused_ops=["BiasAdd", *last], num_args=1 + len(extra), **options)
        for op, x, kernel, size, options in (
            ("_FusedMatMul", X, const(4, 5), 5, {"leakyrelu_alpha": 0.3}),
            ("_FusedConv2D", IMAGE, const(3, 2, 4, 5), 5, {"leakyrelu_alpha": 0.3, **SAME}),
            ("FusedDepthwiseConv2dNative", IMAGE, const(3, 2, 4, 2), 8, SAME),
        )
        for last in ([], ["Relu"], ["Relu6"], ["Elu"], ["Sigmoid"], ["Prelu"], ["LeakyRelu"])
        for extra in [[const(size)] if last == ["Prelu"] else []]
        if last != ["LeakyRelu"] or "leakyrelu_alpha" in options
    ),
    case(
        "_FusedConv2D",
        IMAGE,
        KERNEL,
        BIAS,
        CONVOLVED,
        fused_ops=["BiasAdd", "Add", "Tanh"],
        **VALID,
        gives=np.tanh(2 * CONVOLVED + BIAS),
    ),
    case(
        "_FusedConv2D",
        IMAGE,
        KERNEL,
        BIAS,
        BIAS,
        BIAS,
        BIAS**2,
        fused_ops=["FusedBatchNorm"],
        epsilon=0.5,
        **VALID,
        gives=(CONVOLVED - BIAS) / np.sqrt(BIAS**2 + 0.5) * BIAS + BIAS,
    ),
    case(
        "_FusedConv2D",
        first(IMAGE),
        KERNEL,
        BIAS,
        BIAS[:, None, None],
        fused_ops=["BiasAdd", "Prelu"],
        data_format="NCHW",
        **VALID,
        gives=first((CONVOLVED + BIAS) * np.where(CONVOLVED + BIAS > 0, 1, BIAS)),
    ),
    case(
        "_FusedDepthwiseConv2dNative",
        IMAGE,
        Y.reshape(1, 1, 4, 1),
        fused_ops=["NoOp", "Relu"],
        **VALID,
        gives=np.maximum(IMAGE * Y, 0),
    ),
    case("Conv2D", IMAGE, KERNEL, dilations=[1] * 4, **SAME),
    case("Conv2D", IMAGE, KERNEL, dilations=[1, 2, 3, 1], **VALID),
    case(
        "Conv2D",
        IMAGE,
        KERNEL,
        strides=[1] * 4,
        dilations=[1] * 4,
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 1, 2, 0, 3, 0, 0],
    ),
    case("Conv2D", IMAGE, KERNEL[:, :, :2], **VALID, gives=torch_conv(IMAGE, KERNEL[:, :, :2], groups=2)),
    case(
        "Conv2D",
        first(IMAGE),
        KERNEL,
        strides=[1, 1, 2, 1],
        padding="VALID",
        data_format="NCHW",
        gives=first(CONVOLVED[:, ::2]),
    ),
    case(
        "Conv3D",
        VOLUME,
        const(2, 3, 2, 2, 3),
        strides=[1, 2, 1, 1, 1],
        padding="SAME",
        data_format="NDHWC",
        dilations=[1] * 5,
    ),
    *(case(op, IMAGE, KERNEL, dilations=[1] * 4, **SAME) for op in ("DepthwiseConv2d", "DepthwiseConv2dNative")),
    case("Conv2DBackpropInput", [2, 7, 6, 4], KERNEL, floats(2, 4, 6, 6), **SAME),
    case("Conv2DBackpropInput", [2, 8, 6, 4], KERNEL, floats(2, 3, 3, 6), strides=[1, 2, 2, 1], padding="VALID"),
    case(
        "Conv3DBackpropInputV2",
        [1, 4, 5, 4, 3],
        X[:, :2].reshape(1, 1, 1, 3, 2),
        VOLUME,
        strides=[1] * 5,
        padding="SAME",
        data_format="NDHWC",
        gives=VOLUME @ X[:, :2].T,
    ),
    *(case(op, IMAGE, ksize=[1, 3, 2, 1], **options) for op in ("AvgPool", "MaxPool") for options in (SAME, VALID)),
    *(
        case(op, VOLUME, ksize=[1, 2, 3, 2, 1], strides=[1, 2, 1, 2, 1], padding="SAME")
        for op in ("AvgPool3D", "MaxPool3D")
    ),
    case("MaxPoolV2", IMAGE, [1, 7, 6, 1], [1, 1, 1, 1], padding="VALID", gives=IMAGE.max((1, 2), keepdims=True)),
    *(
        case("MaxPoolWithArgmax", IMAGE, ksize=[1, 3, 2, 1], include_batch_in_index=whole, outputs=2, **VALID)
        for whole in (False, True)
    ),
    case("Dilation2D", IMAGE, const(3, 2, 4), rates=[1, 1, 2, 1], **SAME),
    *(
        case(op, IMAGE, Y, const(4), const(4), Y**2, epsilon=0.01)
        for op in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
    ),
    case(
        "FusedBatchNormV3",
        IMAGE,
        Y,
        Y,
        Y,
        Y,
        epsilon=0.0,
        is_training=True,
        gives=(IMAGE - IMAGE.mean((0, 1, 2))) / IMAGE.std((0, 1, 2)) * Y + Y,
    ),
    case("BiasAdd", first(IMAGE), Y, data_format="NCHW", gives=first(IMAGE + Y)),
    case("LRN", IMAGE, depth_radius=1, bias=2.0, alpha=0.3, beta=0.75),
    # Pictures
    *(
        case(op, IMAGE, [12, 4], **options)
        for op in ("ResizeBilinear", "ResizeNearestNeighbor")
        for options in ({}, {"align_corners": True}, {"half_pixel_centers": True})
    ),
    case("ResizeBilinear", INTS[None, :, :, None], [3, 5]),
    *(
        case("CropAndResize", IMAGE, BOXES[:3], np.array([1, 0, 1]), [3, 4], method=method, extrapolation_value=2.0)
        for method in ("bilinear", "nearest")
    ),
    *(
        case(
            "ImageProjectiveTransformV3",
            IMAGE[:1],
            [[0.9, 0.2, -1.13, -0.2, 1.1, 0.63, 0.0, 0.01]],
            [5, 8],
            0.5,
            interpolation=method,
            fill_mode=mode,
        )
        for method, mode in (("BILINEAR", "CONSTANT"), ("NEAREST", "NEAREST"))
    ),
    case(
        "ImageProjectiveTransformV2",
        IMAGE,
        [[1.0, 0, 1, 0, 1, 0, 0, 0]],
        [7, 5],
        interpolation="NEAREST",
        gives=IMAGE[:, :, 1:],
    ),
    case("NonMaxSuppressionV2", BOXES, SCORES, 8, 0.2),
    case("NonMaxSuppressionV3", BOXES, SCORES, 8, 0.2, 0.3),
    *(
        case("NonMaxSuppressionV4", BOXES, SCORES, 8, 0.2, 0.3, pad_to_max_output_size=pad, outputs=2)
        for pad in (False, True)
    ),
    case("NonMaxSuppressionV5", BOXES, SCORES, 8, 1.0, 0.2, 0.5, outputs=2),
]
RANDOM = {
    "RandomUniform": ([[4000]], 0.5, 12**-0.5),
    "RandomUniformInt": ([[4000], 2, 4], 2.5, 0.5),
    "RandomStandardNormal": ([[4000]], 0, 1),
    "TruncatedNormal": ([[4000]], 0, 0.8796),
    "Multinomial": ([np.log([[0.2, 0.8]]), 4000], 0.8, 0.4),
}


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    """Each case's job, and its right outputs."""
    folder, jobs = tmp_path_factory.mktemp("operators"), []
    for number, (op, inputs, attributes, outputs, _) in enumerate(CASES):
        graph = GraphFile()
        node = graph(op, *inputs, **attributes)
        jobs.append(graph.save(folder / str(number), *(f"{node}:{k}" for k in range(outputs))))
    theirs = iter(run_in_node([job for job, (*_, gives) in zip(jobs, CASES) if gives is None]))
    return [
        (job, next(theirs) if gives is None else [*map(tensor, gives if outputs > 1 else [gives])])
        for job, (*_, outputs, gives) in zip(jobs, CASES)
    ]


@pytest.mark.parametrize("number", range(len(CASES)), ids=[op for op, *_ in CASES])
def test_operator(references, number, full):
    job, expected = references[number]
    for device in DEVICES if full else ["cpu"]:
        assert_agree(sr.models.load(job["file"], device=device)(job["inputs"]), expected)


def test_every_operator_has_a_case():
    control = Path(__file__).with_name("test_tfjs_control.py").read_text()
    assert [op for op in OPERATORS.keys() - {op for op, *_ in CASES} - RANDOM.keys() if f'"{op}"' not in control] == []


@pytest.mark.parametrize("op", RANDOM)
def test_random_operators_draw_afresh_from_their_distribution(tmp_path, op):
    graph, (inputs, mean, spread) = GraphFile(), RANDOM[op]
    job = graph.save(tmp_path, graph(op, *inputs, seed=3))
    model = sr.models.load(tmp_path, device="cpu")
    one, other = (np.asarray(model(job["inputs"])["output0"]) for _ in range(2))
    assert (one != other).any()
    np.testing.assert_allclose([other.mean(), other.std()], [mean, spread], atol=0.05)
    np.testing.assert_array_equal(sr.models.load(tmp_path, device="cpu")(job["inputs"])["output0"], one)


@given(key=hnp.basic_indices((3, 4, 5), allow_newaxis=True), junk=st.integers(-9, 9))
def test_strided_slice_masks_mean_what_python_indexing_does(tmp_path_factory, key, junk):
    """What a mask overrides holds junk, which must be ignored."""
    x, masks, bounds = np.arange(60).reshape(3, 4, 5), Counter(), []
    for bit, item in enumerate(key if isinstance(key, tuple) else (key,)):
        if isinstance(item, slice):
            named = {"begin": item.start is None, "end": item.stop is None}
            bounds.append([junk if end is None else end for end in (item.start, item.stop)] + [item.step or 1])
        else:
            named = {"ellipsis" if item is ... else "new_axis" if item is None else "shrink_axis": True}
            bounds.append([item if isinstance(item, int) else junk, junk, 1])
        masks.update({f"{name}_mask": is_set << bit for name, is_set in named.items()})
    graph = GraphFile()
    begin, end, strides = map(graph.const, np.array(bounds, int).reshape(-1, 3).T)
    job = graph.save(tmp_path_factory.mktemp("slice"), graph("StridedSlice", x, begin, end, strides, **masks))
    assert_agree(sr.models.load(job["file"], device="cpu")(x), [tensor(x[key])])
