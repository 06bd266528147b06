"""Runs the calls in docs/tfjs.md, as they are written there, against PyTorch, NumPy and SciPy."""

import inspect
import re
from collections import ChainMap
from functools import partial
from pathlib import Path

import einops
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import ndimage, sparse, stats

import shaderray as sr

import layers
import pictures
from layers import channels_first, normal
from support import DEVICES, SHADER_DEVICES, assert_close

PAGE = (Path(__file__).parents[2] / "docs" / "tfjs.md").read_text(encoding="utf-8")
CALLS = dict(re.findall(r"^\| (\w+) \| `(.+)` \|$", PAGE, re.MULTILINE))
CASES = {}  # for each kernel: a reference, which takes some of the variables by name, and the variables


def cases(references, *groups, **variables):
    variables = dict(ChainMap(variables, *groups))
    CASES.update({kernel: (reference, variables) for kernel, reference in references.items()})


def floats(*shape, seed=0):
    return normal(*shape, dtype="f4", seed=seed)


def ints(*rows):
    return np.array(rows, "i4")


def pytorchs(names, call):
    """Return `call` with PyTorch's function for each `Kernel`, of that name in lower case, or `Kernel:name`."""
    pairs = [(name.partition(":")[0], name.rpartition(":")[2].lower()) for name in names.split()]
    return {kernel: partial(call, getattr(torch, name, None) or getattr(F, name)) for kernel, name in pairs}


unary, binary = partial(pytorchs, call=lambda f, x: f(x)), partial(pytorchs, call=lambda f, a, b: f(a, b))


def backward(function, x, dy):
    return torch.autograd.functional.vjp(function, x, dy)[1]


X = np.float32([[-2.5, -0.75, 0, 0.5], [1.5, 2.25, 7, -1]])
SHARES, BITS = np.float32([0.1, 0.35, 0.6, 0.95]), X > 0
cases(unary("Abs Asinh Atan Ceil Cos Cosh Erf Exp Expm1 Floor Neg Round Sign Sin Sinh Square Tan Tanh"), x=X)
cases(unary("Elu Relu Relu6 Selu Sigmoid Softplus OnesLike:ones_like ZerosLike:zeros_like Identity:clone"), x=X)
cases(unary("Acos Asin Atanh Log Log1p Reciprocal Rsqrt Sqrt"), x=SHARES)
cases(unary("Acosh"), x=1 + SHARES)
cases(unary("IsFinite IsInf IsNan"), x=np.float32([1, np.inf, -np.inf, np.nan]))
cases(unary("LogicalNot:logical_not"), x=BITS)
cases(binary("LogicalAnd:logical_and LogicalOr:logical_or"), a=BITS, b=BITS[::-1].copy())
cases(binary("BitwiseAnd:bitwise_and FloorDiv:floor_divide"), a=ints(7, -7, 12, -1), b=ints(2, 2, -5, 9))
cases(
    binary("Add Atan2 Equal:eq Greater GreaterEqual:ge Less LessEqual:le Maximum Minimum Mod:remainder Multiply")
    | binary("NotEqual:ne RealDiv:div Sub")
    | {"SquaredDifference": lambda a, b: F.mse_loss(a, b.expand_as(a), reduction="none")},
    a=X,
    b=np.float32([1.5, -0.75, 2, -3]),
)
cases(binary("Pow"), a=SHARES, b=X)
cases(
    {
        "Cast": lambda x: x.int(),
        "ClipByValue": lambda x: x.clamp(-1, 2),
        "EluGrad": lambda x, dy: backward(F.elu, x, dy),
        "LeakyRelu": lambda x: F.leaky_relu(x, 0.25),
        "Select": lambda condition, t, e: t.where(condition, e),
        "Softmax": lambda logits: logits.softmax(1),
        "Step": lambda x: torch.where(x > 0, 1, 0.25),
    },
    dict.fromkeys(["x", "t", "logits"], X) | dict.fromkeys(["e", "dy"], floats(2, 4)),
    {"dtype": "int32", "clipValueMin": -1, "clipValueMax": 2, "alpha": 0.25, "condition": BITS, "dim": 1},
)
cases({"Prelu": lambda x, alpha: F.prelu(x, alpha)}, x=X, alpha=SHARES)

IMAGES = floats(2, 7, 6, 4)
lrn = partial(channels_first, partial(F.local_response_norm, size=3, alpha=1.5, beta=0.75, k=2))
cases(
    {
        "FusedBatchNorm": lambda x, mean, variance, scale, offset: channels_first(
            F.batch_norm, x, mean, variance, scale, offset, eps=0.01
        ),
        "LRN": lambda x: lrn(x),
        "LRNGrad": lambda x, dy: backward(lrn, x, dy),
    },
    dict(zip(["mean", "scale", "offset"], floats(3, 4))),
    {"x": IMAGES, "dy": floats(2, 7, 6, 4, seed=1), "variance": SHARES, "varianceEpsilon": 0.01},
    {"depthRadius": 1, "bias": 2, "alpha": 0.5, "beta": 0.75},
)

Z = (X + 1j * SHARES).astype("c8")
cases({"Complex": lambda real, imag: torch.complex(real, imag)}, real=X, imag=floats(2, 4))
cases(unary("ComplexAbs:abs"), x=Z)
cases(
    {
        "FFT": lambda input: torch.fft.fft(input),
        "IFFT": lambda input: torch.fft.ifft(input),
        "Imag": lambda input: input.imag,
        "Real": lambda input: input.real,
    },
    input=Z,
)
cases(
    {
        "Diag": lambda x: x.flatten().diag().reshape(2, 4, 2, 4),
        "Fill": lambda: torch.full((2, 3), 1.5),
        "LinSpace": lambda: torch.linspace(1, 4, 7),
        "OneHot": lambda indices: F.one_hot(indices.long(), 4) * 5.0 - 2,
        "Range": lambda: torch.arange(1, 4, 0.75),
    },
    {"x": X, "shape": (2, 3), "value": 1.5, "dtype": "float32", "start": 1, "stop": 4, "num": 7, "step": 0.75},
    {"indices": ints(3, 0, 1), "depth": 4, "onValue": 3, "offValue": -2},
)

cases(
    {
        "AddN": lambda tensors: torch.stack(tensors).sum(0),
        "Concat": lambda tensors: torch.cat(tensors, 1),
        "Einsum": lambda tensors: torch.einsum("ij,kj->ki", *tensors),
        "Pack": lambda tensors: torch.stack(tensors, 1),
    },
    {"tensors": list(floats(2, 3, 4)), "axis": 1, "equation": "ij,kj->ki"},
)
BORDER = [(1, 0), (2, 1)]
cases(
    {
        "BroadcastArgs": lambda: tuple(torch.broadcast_shapes((2, 1, 3), (4, 1))),
        "ExpandDims": lambda input: input.unsqueeze(1),
        "MirrorPad": lambda x: F.pad(x[None], (2, 1, 1, 0), "reflect")[0],
        "PadV2": lambda x: F.pad(x, (2, 1, 1, 0), value=9),
        "Reshape": lambda x: x.view(4, 2),
        "Reverse": lambda x: x.flip(1),
        "Slice": lambda x: x[1:, 1:3],
        "SplitV": lambda x: x.split([1, 2, 1], 1),
        "StridedSlice": lambda x: x[1:2, 1:4:2],
        "Tile": lambda x: x.repeat(2, 3),
        "Transpose": lambda x: x.T,
        "Unpack": lambda value: value.unbind(1),
    },
    dict.fromkeys(["x", "input", "value"], X) | {"s0": (2, 1, 3), "s1": (4, 1), "dim": 1, "axis": 1, "dims": (1,)},
    {"paddings": BORDER, "mode": "reflect", "constantValue": 9, "shape": (4, -1), "numOrSizeSplits": (1, 2, 1)},
    {"begin": (1, 1), "size": (-1, 2), "end": (2, 4), "strides": (1, 2), "reps": (2, 3), "perm": (1, 0)},
)
cases(
    {
        "BatchToSpaceND": lambda x: einops.rearrange(x, "(a b n) h w c -> n (h a) (w b) c", a=2, b=3)[:, 1:, 2:-1],
        "DepthToSpace": lambda x: einops.rearrange(x, "n h w (a b c) -> n (h a) (w b) c", a=2, b=2),
        "SpaceToBatchND": lambda x: einops.rearrange(
            F.pad(x, (0, 0, 2, 1, 1, 0)), "n (h a) (w b) c -> (a b n) h w c", a=2, b=3
        ),
    },
    {"x": floats(12, 3, 3, 8), "blockShape": (2, 3), "crops": BORDER, "paddings": BORDER, "blockSize": 2},
)

PLACES = ints([1, 2], [0, 3], [1, 2])
cases(
    {
        "GatherNd": lambda params, indices: params[*indices.T],
        "ScatterNd": lambda indices, updates: torch.zeros(2, 4).index_put([*indices.T], updates, accumulate=True),
        "TensorScatterUpdate": lambda tensor, indices, updates: tensor.index_put([*indices[1:].T], updates[1:]),
    },
    {"params": X, "tensor": X, "indices": PLACES, "updates": SHARES[:3], "shape": (2, 4)},
)
cases({"GatherV2": lambda x, indices: x.gather(1, indices.long())}, x=X, indices=PLACES[:2], axis=1, batchDims=1)

cases({"All": lambda x: x.all(0, True), "Any": lambda x: x.any(0, True)}, x=BITS, axis=0, keepDims=True)
cases(
    pytorchs("ArgMax ArgMin Cumprod Cumsum Mean Prod Sum", lambda f, x: f(x, 1))
    | {"Max": lambda x: x.amax(1), "Min": lambda x: x.amin(1), "TopK": lambda x: tuple(x.topk(2))},
    {"x": floats(3, 5), "axis": 1, "reductionIndices": 1, "keepDims": False, "k": 2},
)
IDS = ints([3, 0, 3, 6], [1, 1, 0, 4])
cases({"Bincount": lambda x, weights: x.bincount(weights)[:5]}, x=IDS[0], weights=SHARES, size=5)
cases(
    {"DenseBincount": lambda x, weights: torch.stack([row.bincount(w)[:5] for row, w in zip(x, weights)])},
    {"x": IDS, "weights": X, "size": 5},
)
cases(
    {"Unique": lambda x: (ints(*(met := dict.fromkeys(x.tolist()))), np.array([*map([*met].index, x.tolist())]))},
    x=IDS[0],
    axis=0,
)
cases(
    {"SearchSorted": lambda sortedSequence, values: torch.searchsorted(sortedSequence, values, side="right")},
    {"sortedSequence": np.sort(X), "values": X[::-1] + 0.5, "side": "right"},
)
cases(
    {"UnsortedSegmentSum": lambda x, segmentIds: torch.zeros(7, 3).index_add(0, segmentIds, x)},
    {"x": floats(4, 3), "segmentIds": IDS[0], "numSegments": 7},
)
cases(
    {"BatchMatMul": lambda a, b: a.bmm(b.mT), "_FusedMatMul": lambda a, b, bias: bias.baddbmm(a, b.mT).relu()},
    {"a": floats(2, 3, 5), "b": floats(2, 4, 5), "bias": floats(4), "transposeA": False, "transposeB": True},
)


def windowed(function, x, kernel, strides, *kernels):
    """Add a kernel, its gradients for the array and for the filter, and if named its fused form."""

    def forward(x, filter):
        return function(x, filter, stride=strides, padding="same")

    def to_input(x, filter, dy):
        return backward(lambda x: forward(x, filter), x, dy)

    def to_filter(x, filter, dy):
        return backward(partial(forward, x), filter, dy)

    dy = floats(*forward(torch.tensor(x), torch.tensor(kernel)).shape)
    references = forward, to_input, to_filter, lambda x, filter, bias: (forward(x, filter) + bias).relu()
    cases(
        dict(zip(kernels, references)),
        {"x": x, "filter": kernel, "dy": dy, "bias": floats(dy.shape[-1]), "strides": strides, "dilations": 1},
        {"pad": "same", "inputShape": x.shape, "filterShape": kernel.shape},
    )


def depthwise(x, kernel, **options):
    return torch.cat([layers.conv(x[..., [c]], kernel[:, :, [c]], **options) for c in range(x.shape[-1])], -1)


def pooled(function, x, window, strides, kernel, gradient):
    forward = partial(function, window=window, stride=strides, padding="same")
    cases(
        {kernel: lambda x: forward(x), gradient: lambda input, dy: backward(forward, input, dy)},
        {"x": x, "input": x, "dy": floats(*forward(torch.tensor(x)).shape)},
        {"filterSize": window, "strides": strides, "pad": "same"},
    )


VOLUMES, SIDES = floats(2, 4, 5, 4, 2), ["", "BackpropInput", "BackpropFilter"]
windowed(layers.conv, IMAGES, floats(3, 3, 4, 5), (2, 2), *(f"Conv2D{side}" for side in SIDES), "FusedConv2D")
windowed(
    layers.conv, VOLUMES, floats(2, 3, 2, 2, 3), (1, 2, 1), "Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"
)
windowed(
    depthwise,
    IMAGES,
    floats(3, 2, 4, 2),
    (2, 2),
    *(f"DepthwiseConv2dNative{side}" for side in SIDES),
    "FusedDepthwiseConv2D",
)
windowed(layers.morphological_dilation, IMAGES, floats(3, 2, 4), (2, 1), *(f"Dilation2D{side}" for side in SIDES))
for name, function in (("AvgPool", layers.avg_pool), ("MaxPool", layers.max_pool)):
    pooled(function, IMAGES, (3, 3), (2, 2), name, f"{name}Grad")
    pooled(function, VOLUMES, (2, 3, 2), (2, 2, 2), f"{name}3D", f"{name}3DGrad")


def with_argmax(x):
    values, places = (y.movedim(1, -1) for y in F.max_pool2d(x.movedim(-1, 1), 2, return_indices=True))
    return values, np.ravel_multi_index((places.numpy(), np.arange(4)), (42, 4))


cases({"MaxPoolWithArgmax": with_argmax}, x=IMAGES, filterSize=(2, 2), strides=(2, 2), pad="valid")

for name, corners, options in (
    ("ResizeBilinear", True, {"mode": "bilinear", "align_corners": True}),
    ("ResizeNearestNeighbor", False, {"mode": "nearest"}),
):
    resize = partial(channels_first, partial(F.interpolate, size=(4, 11), **options))
    cases(
        {name: lambda images, f=resize: f(images), f"{name}Grad": lambda images, dy, f=resize: backward(f, images, dy)},
        {"images": IMAGES, "dy": floats(2, 4, 11, 4), "size": (4, 11)},
        {"alignCorners": corners, "halfPixelCenters": False},
    )


def rotated():
    cosine, sine, center = np.cos(0.4), np.sin(0.4), np.array([0, 3.5, 1.5, 0])
    turn = np.array([[1, 0, 0, 0], [0, cosine, sine, 0], [0, -sine, cosine, 0], [0, 0, 0, 1]])
    return ndimage.affine_transform(IMAGES, turn, center - turn @ center, order=0, mode="grid-constant", cval=2)


BOXES = np.float32([[0.1, 0.2, 0.8, 0.7], [0.9, 0.8, 0.2, 0.1], [-0.3, 0.4, 0.6, 1.2], [0.1, 0.3, 0.8, 0.7]])
SCORES, MATRIX = SHARES[::-1].copy(), np.float32([[1.25, 0.5, -2], [-0.25, 1, 1], [0.0625, 0, 1]])
suppressed = partial(pictures.suppressed, BOXES, SCORES, 4, 0.6, 0.05)
cases(
    {
        "CropAndResize": lambda: pictures.cropped(IMAGES, BOXES, [1, 0, 1, 1], (3, 4), fill=2),
        "Draw": lambda image: image,
        "FlipLeftRight": lambda image: image.flip(2),
        "FromPixels": lambda pixels: pixels[..., :3],
        "NonMaxSuppressionV3": lambda: suppressed()[0],
        "NonMaxSuppressionV4": lambda: (np.pad(kept := suppressed()[0], (0, 4 - len(kept))), np.int64(len(kept))),
        "NonMaxSuppressionV5": lambda: suppressed(sigma=0.5),
        "RotateWithOffset": rotated,
        "Transform": lambda: np.stack([pictures.transformed(x, MATRIX, (5, 8), mode="reflect") for x in IMAGES]),
    },
    {"image": IMAGES, "boxes": BOXES, "boxInd": ints(1, 0, 1, 1), "cropSize": (3, 4), "method": "bilinear"},
    {"extrapolationValue": 2, "pixels": np.arange(24, dtype="u1").reshape(2, 3, 4), "numChannels": 3},
    {"scores": SCORES, "maxOutputSize": 4, "iouThreshold": 0.6, "scoreThreshold": 0.05, "softNmsSigma": 0.5},
    {"padToMaxOutputSize": True, "radians": 0.4, "center": (0.25, 0.5), "fillValue": 2, "outputShape": (5, 8)},
    {"transforms": MATRIX.reshape(1, 9)[:, :8], "interpolation": "bilinear", "fillMode": "reflect"},
)

# A matrix in SciPy's compressed form is a ragged array.
SPARSE = sparse.csr_array(np.float32([[1, 2, 3], [0, 0, 0], [4, 0, 0], [5, 6, 0]]))
COORDINATES, CHOSEN = np.stack(SPARSE.nonzero(), 1).astype("i4"), SPARSE[[3, 1, 0]]
FILLED = (SPARSE + sparse.coo_array(([-1], ([1], [0])), (4, 3), "f4")).tocoo()
cases(
    {"RaggedGather": lambda: (CHOSEN.indptr.astype("i8"), CHOSEN.data)},
    {"paramsDenseValues": SPARSE.data, "paramsNestedSplits": SPARSE.indptr, "indices": ints(3, 1, 0)},
)
cases(
    {
        "RaggedRange": lambda: (np.array([0, 3, 3, 5]), np.r_[2:8:2, 5:5, 9:4:-3].astype("i4")),
        "RaggedTensorToTensor": lambda: np.where(dense := SPARSE.toarray()[:, :2], dense, -1),
        "SparseFillEmptyRows": lambda: (
            np.stack(FILLED.coords, 1).astype("i8"),
            FILLED.data,
            np.diff(SPARSE.indptr) == 0,
            np.flatnonzero(FILLED.data > 0),
        ),
        "SparseReshape": lambda: np.stack(SPARSE.reshape(2, 6).nonzero(), 1).astype("i8"),
        "SparseToDense": lambda: np.where(dense := SPARSE.toarray(), dense, -1),
    },
    {"starts": ints(2, 5, 9), "limits": ints(8, 5, 4), "deltas": ints(2, 1, -3), "defaultValue": -1},
    dict.fromkeys(["values", "sparseValues"], SPARSE.data) | {"rowPartitionTensors": SPARSE.indptr, "shape": (4, 2)},
    dict.fromkeys(["indices", "inputIndices", "sparseIndices"], COORDINATES) | {"newShape": (2, 6)},
    dict.fromkeys(["denseShape", "inputShape", "outputShape"], (4, 3)),
)
cases(
    {
        f"SparseSegment{mode.title()}": lambda data, indices, mode=mode: F.embedding_bag(
            indices, data, torch.tensor(ints(0, 3, 3)), mode=mode
        )
        for mode in ("mean", "sum")
    },
    {"data": floats(7, 3), "indices": IDS[0], "segmentIds": ints(0, 0, 0, 2)},
)


def converted(value, convert):
    if isinstance(value, list) and isinstance(value[0], np.ndarray):
        return [convert(item) for item in value]
    return convert(value) if isinstance(value, np.ndarray) else value


def run(kernel, variables):
    names = {name: converted(value, sr.asarray) for name, value in variables.items() if name in CALLS[kernel]}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    return eval(CALLS[kernel], names)


def several(result):
    return result if isinstance(result, tuple | list) else [result]


def test_the_page_has_all_173_kernels_and_each_call_has_a_case():
    strings = re.findall(r"^\| (\w+) \| none \|$", PAGE, re.MULTILINE)
    assert (len(CALLS), len(strings)) == (169, 4)
    assert set(CALLS) == {*CASES, "Multinomial"}


@pytest.mark.parametrize("kernel", CASES)
def test_the_call_gives_what_the_kernel_does(kernel, full):
    reference, variables = CASES[kernel]
    wanted = [name for name in inspect.signature(reference).parameters if name in variables]
    expected = reference(**{name: converted(variables[name], torch.tensor) for name in wanted})
    # Each kernel would cost three compiles, of functions that have tests of their own. So every third has a shader.
    turn, rest = divmod(list(CASES).index(kernel), 3)
    for device in DEVICES if full else ["cpu"] if rest else ["cpu", SHADER_DEVICES[turn % len(SHADER_DEVICES)]]:
        with sr.default_device(device):
            for found, value in zip(several(run(kernel, variables)), several(expected), strict=True):
                if kernel in ("BroadcastArgs", "Draw"):  # their results are on the host
                    assert type(found) in (int, np.ndarray)
                    assert np.array_equal(found, value)
                else:
                    assert_close(found, np.asarray(value), ulp=16)


@pytest.mark.sampled
def test_multinomial_draws_by_the_softmax_of_its_logits(device):
    draws = np.asarray(run("Multinomial", {"logits": X / 3, "numSamples": 4000, "seed": 0}))
    for row, shares in zip(draws, torch.tensor(X / 3).double().softmax(1).numpy(), strict=True):
        assert stats.chisquare(np.bincount(row, minlength=4), 4000 * shares).pvalue > 1e-3
