"""Layers models that TensorFlow.js builds, saves and runs; and what only Keras saves, against PyTorch and NumPy."""

import numpy as np
import pytest
import torch

import shaderray as sr

from support import DEVICES, counting
from tensorflowjs import assert_agree, run_in_node
from tfjs_files import save_model, tensor

rng = np.random.default_rng(0)


def floats(*sizes):
    return rng.standard_normal(sizes).astype("f4")


VECTOR, STEPS, IMAGE, VOLUME = floats(2, 5), floats(2, 6, 3), floats(2, 7, 6, 3), floats(2, 4, 5, 4, 2)
TOKENS = np.array([[3, 1, 0, 2, 0], [0, 4, 4, 1, 2]], "f4")
ACTIVATIONS = "elu gelu hardSigmoid linear logSoftmax mish relu relu6 selu sigmoid softmax softplus softsign"


def stacked(x, *layers):
    return f"stack({list(x.shape[1:])}, {', '.join(layers)})", [x]


def wired(outputs, **inputs):
    """A functional model, given the JavaScript of its outputs in terms of its inputs."""
    names, made = ", ".join(inputs), ", ".join(f"input(...{list(x.shape[1:])})" for x in inputs.values())
    return f"(({names}) => model({{inputs: [{names}], outputs: {outputs}}}))({made})", list(inputs.values())


CASES = [
    *(stacked(3 * VECTOR, f"activation({{activation: '{name}'}})") for name in f"{ACTIVATIONS} swish tanh".split()),
    *(
        stacked(VECTOR, layer)
        for layer in (
            "dense({units: 4, activation: 'tanh'}), dropout({rate: 0.5}), dense({units: 2, useBias: false})",
            "alphaDropout({rate: 0.5}), gaussianDropout({rate: 0.5}), gaussianNoise({stddev: 1})",
            "reLU({maxValue: 0.5})",
            "leakyReLU({alpha: 0.1})",
            "elu()",
            "thresholdedReLU({theta: 0.3})",
            "repeatVector({n: 3})",
            "rescaling({scale: 0.5, offset: -1})",
        )
    ),
    *(
        stacked(STEPS, layer)
        for layer in (
            "dense({units: 4}), spatialDropout1d({rate: 0.5})",
            "softmax({axis: -1})",
            "permute({dims: [2, 1]}), flatten()",
            "reshape({targetShape: [2, null]})",
            "layerNormalization({})",
            "layerNormalization({axis: [1, 2], center: false})",
            "conv1d({filters: 4, kernelSize: 3, strides: 2, padding: 'same', activation: 'relu'})",
            "conv1d({filters: 4, kernelSize: 2, dilationRate: 2})",
            "maxPooling1d({poolSize: 3, strides: 2, padding: 'same'})",
            "averagePooling1d({poolSize: 2})",
            "globalAveragePooling1d({})",
            "globalMaxPooling1d({})",
            "timeDistributed({layer: dense({units: 2})})",
            "timeDistributed({layer: stack([3], dense({units: 4}), dense({units: 2}))})",
            *(
                f"{kind}({{units: 4, {options}}})"
                for kind in ("simpleRNN", "gru", "lstm")
                for options in ("", "returnSequences: true, goBackwards: true, useBias: false, activation: 'relu'")
            ),
            "lstm({units: 2, recurrentActivation: 'sigmoid'})",
            "rnn({cell: gruCell({units: 3})})",
            "rnn({cell: [lstmCell({units: 3}), gruCell({units: 4}), lstmCell({units: 2})], returnSequences: true})",
            "bidirectional({layer: lstm({units: 2, returnSequences: true})})",
            *(f"bidirectional({{layer: gru({{units: 2}}), mergeMode: '{mode}'}})" for mode in ("ave", "mul", "sum")),
        )
    ),
    *(
        stacked(IMAGE, layer)
        for layer in (
            "conv2d({filters: 4, kernelSize: [3, 2], strides: [2, 1], padding: 'same', activation: 'relu6'})",
            "conv2d({filters: 4, kernelSize: 2, dilationRate: [2, 3], useBias: false})",
            "conv2d({filters: 4, kernelSize: 2, dataFormat: 'channelsFirst'}), flatten({dataFormat: 'channelsFirst'})",
            "conv2dTranspose({filters: 2, kernelSize: 3, strides: 2, padding: 'same'})",
            "conv2dTranspose({filters: 2, kernelSize: [3, 2], strides: 2})",
            "depthwiseConv2d({kernelSize: 3, strides: 2, padding: 'same'})",
            "separableConv2d({filters: 4, kernelSize: 3, activation: 'sigmoid'})",
            "batchNormalization({})",
            "batchNormalization({scale: false})",
            "prelu({sharedAxes: [1, 2]})",
            "maxPooling2d({poolSize: [3, 2], dataFormat: 'channelsFirst'})",
            "averagePooling2d({poolSize: 3, strides: 2, padding: 'same'})",
            "globalAveragePooling2d({})",
            "globalMaxPooling2d({dataFormat: 'channelsFirst'})",
            "zeroPadding2d({padding: [[1, 0], [2, 3]]})",
            "cropping2D({cropping: [[1, 0], [2, 1]]})",
            "upSampling2d({size: [2, 3]})",
            "upSampling2d({size: [2, 3], interpolation: 'bilinear'})",
        )
    ),
    *(
        stacked(VOLUME, layer)
        for layer in (
            "conv3d({filters: 3, kernelSize: 2, strides: [2, 1, 1], padding: 'same'})",
            "maxPooling3d({poolSize: [2, 3, 2]})",
            "averagePooling3d({poolSize: 2, strides: 1})",
            "timeDistributed({layer: conv2d({filters: 3, kernelSize: 2})})",
            "convLstm2d({filters: 3, kernelSize: [3, 2], returnSequences: true})",
        )
    ),
    stacked(TOKENS, "embedding({inputDim: 5, outputDim: 3})"),
    stacked(
        TOKENS,
        "embedding({inputDim: 5, outputDim: 3, maskZero: true})",
        "lstm({units: 2, returnSequences: true})",
        "gru({units: 2})",
    ),
    stacked(STEPS * (STEPS[..., :1] > 0), "masking()", "simpleRNN({units: 2, goBackwards: true})"),
    stacked(TOKENS, "categoryEncoding({numTokens: 5, outputMode: 'count'})"),
    ("sequential({layers: [dense({units: 3, inputShape: [5]}), stack([3], dense({units: 2}))]})", [VECTOR]),
    *(
        wired(f"{kind}().apply([a, b, a])", a=STEPS, b=STEPS[::-1])
        for kind in "add average maximum minimum multiply".split()
    ),
    wired("concatenate({axis: 1}).apply([a, b])", a=STEPS, b=STEPS[:, :2]),
    wired("dot({axes: -1, normalize: true}).apply([a, b])", a=VECTOR, b=VECTOR**2),
    wired("dot({axes: [1, 2]}).apply([a, b])", a=STEPS, b=floats(2, 4, 6)),
    wired("(shared => [shared.apply(shared.apply(b)), shared.apply(a)])(dense({units: 5}))", a=VECTOR, b=-VECTOR),
    wired(
        "(inner => add().apply([inner.apply(a), inner.apply(b)]))(stack([5], dense({units: 2})))", a=VECTOR, b=-VECTOR
    ),
    wired("lstm({units: 5, returnState: true}).apply([a, h, c])", a=STEPS, h=VECTOR, c=-VECTOR),
    wired("bidirectional({layer: gru({units: 2, returnState: true}), mergeMode: 'sum'}).apply(a)", a=STEPS),
]
ON_EVERY_DEVICE = [number for number, (source, _) in enumerate(CASES) if "maskZero" in source or "separable" in source]


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    jobs = [
        {"file": tmp_path_factory.mktemp("layers") / "model.json", "source": source, "inputs": dict(enumerate(inputs))}
        for source, inputs in CASES
    ]
    return list(zip(jobs, run_in_node(jobs)))


@pytest.mark.parametrize("number", range(len(CASES)))
def test_model_saved_by_tensorflowjs(references, number, full):
    job, expected = references[number]
    assert not isinstance(expected, str), expected
    for device in DEVICES if full or number in ON_EVERY_DEVICE else ["cpu"]:
        model = sr.models.load(job["file"], device=device)
        assert_agree(model(*job["inputs"].values()), expected)
        assert [port.shape for port in model.inputs] == [(None, *x.shape[1:]) for x in job["inputs"].values()]
        assert [(port.shape, port.dtype) for port in model.outputs] == [
            ((None, *y.shape[1:]), y.dtype) for y in expected
        ]


def layer(kind, name="it", **config):
    return {"class_name": kind, "config": {"name": name, **config}}


def keras(folder, config, weights, version="2.15.0", kind="Sequential"):
    topology = {"keras_version": version, "model_config": {"class_name": kind, "config": config}}
    return sr.models.load(save_model(folder, {"modelTopology": topology}, weights), device="cpu")


def by_torch(function, x, *weights, **options):
    """Call a function of PyTorch that wants its channels first."""
    return function(torch.tensor(x).movedim(-1, 1), *map(torch.tensor, weights), **options).movedim(1, -1).numpy()


F = torch.nn.functional
K1, K2, K3, PAIR = floats(3, 3, 2), floats(3, 3, 2, 3), floats(2, 2, 2, 3, 2), floats(2, 3)
KERAS_ONLY = [
    (
        layer("Conv1D", padding="causal", dilation_rate=[2], use_bias=False),
        {"kernel": K1},
        STEPS,
        by_torch(F.conv1d, np.pad(STEPS, [(0, 0), (4, 0), (0, 0)]), K1.T, dilation=2),
    ),
    (
        layer("DepthwiseConv1D", use_bias=False),
        {"depthwise_kernel": K1},
        STEPS,
        by_torch(F.conv1d, STEPS, K1.reshape(3, 1, 6).T, groups=3),
    ),
    (
        layer("Conv2DTranspose", strides=[2, 2], padding="same", output_padding=[0, 0], use_bias=False),
        {"kernel": K2},
        IMAGE,
        by_torch(F.conv_transpose2d, IMAGE, K2.transpose(3, 2, 0, 1), stride=2, padding=1),
    ),
    (
        layer("Conv3DTranspose", strides=3, use_bias=False),
        {"kernel": K3},
        VOLUME,
        by_torch(F.conv_transpose3d, VOLUME, K3.transpose(4, 3, 0, 1, 2), stride=3, output_padding=1),
    ),
    (
        layer("UpSampling2D", size=[2, 2], interpolation="bilinear"),
        {},
        IMAGE,
        by_torch(F.interpolate, IMAGE, scale_factor=2, mode="bilinear"),
    ),
    (
        layer("Resizing", height=4, width=8, crop_to_aspect_ratio=True),
        {},
        IMAGE,
        by_torch(F.interpolate, IMAGE[:, 2:5], size=(4, 8), mode="bilinear"),
    ),
    (layer("CenterCrop", height=4, width=4), {}, IMAGE, IMAGE[:, 1:5, 1:5]),
    (layer("UpSampling1D", size=2), {}, STEPS, STEPS.repeat(2, 1)),
    (layer("ZeroPadding1D", padding=[1, 2]), {}, STEPS, np.pad(STEPS, [(0, 0), (1, 2), (0, 0)])),
    (layer("Cropping3D", cropping=[[1, 0], [0, 2], [1, 1]]), {}, VOLUME, VOLUME[:, 1:, :-2, 1:-1]),
    (layer("GlobalAveragePooling3D", keepdims=True), {}, VOLUME, VOLUME.mean((1, 2, 3), keepdims=True)),
    (
        layer("ReLU", max_value=1.0, negative_slope=0.1, threshold=0.5),
        {},
        VECTOR,
        np.where(VECTOR > 0.5, np.minimum(VECTOR, 1), 0.1 * (VECTOR - 0.5)),
    ),
    (
        layer("GroupNormalization", groups=3),
        {"gamma": PAIR[0], "beta": PAIR[1]},
        IMAGE,
        by_torch(lambda x, *w: F.group_norm(x, 3, *w, 1e-3), IMAGE, *PAIR),
    ),
    (layer("UnitNormalization"), {}, STEPS, by_torch(F.normalize, STEPS)),
    (
        layer("Normalization", axis=[-1]),
        {"mean": PAIR[0], "variance": PAIR[1] ** 2, "count": 7},
        STEPS,
        (STEPS - PAIR[0]) / abs(PAIR[1]),
    ),
    (layer("CategoryEncoding", num_tokens=5, output_mode="one_hot"), {}, TOKENS[:, :1], np.eye(5)[[3, 0]]),
    (layer("Activation", activation="hard_sigmoid"), {}, 2 * VECTOR, np.clip(0.4 * VECTOR + 0.5, 0, 1)),
    (layer("Activation", activation="gelu_new"), {}, VECTOR, by_torch(F.gelu, VECTOR, approximate="tanh")),
    (layer("Softmax", axis=1), {}, STEPS, np.exp(STEPS) / np.exp(STEPS).sum(1, keepdims=True)),
    (
        layer("BatchNormalization", axis=[1], scale=False, center=False),
        {"moving_mean": PAIR[0], "moving_variance": PAIR[1] ** 2},
        STEPS.mT,
        ((STEPS - PAIR[0]) / np.sqrt(PAIR[1] ** 2 + 1e-3)).mT,
    ),
    (layer("RandomZoom", interpolation="bilinear"), {}, IMAGE, IMAGE),
]


@pytest.mark.parametrize(
    ("saved", "weights", "x", "expected"), KERAS_ONLY, ids=[case[0]["class_name"] for case in KERAS_ONLY]
)
def test_layer_as_keras_has_it(tmp_path, saved, weights, x, expected):
    layers = [layer("InputLayer", "x", batch_input_shape=[None, *x.shape[1:]]), saved]
    model = keras(tmp_path, {"layers": layers}, {f"it/{name}": value for name, value in weights.items()})
    assert_agree(model(x=x), [tensor(expected)])


def test_masked_bidirectional_gru_with_the_reset_after_the_product(tmp_path):
    torch.manual_seed(0)
    theirs, lengths = torch.nn.GRU(3, 4, batch_first=True, bidirectional=True).requires_grad_(False), [6, 4]
    weights = {}
    for direction, suffix in (("forward", "l0"), ("backward", "l0_reverse")):
        # PyTorch has the reset gate first, and Keras the update gate.
        parts = {name: value.numpy()[np.r_[4:8, :4, 8:12]].T for name, value in theirs.named_parameters()}
        biases = [parts[f"bias_ih_{suffix}"], parts[f"bias_hh_{suffix}"]]
        own = {"kernel": parts[f"weight_ih_{suffix}"], "recurrent_kernel": parts[f"weight_hh_{suffix}"], "bias": biases}
        weights |= {f"both/{direction}_gru/gru_cell_7/{name}": value for name, value in own.items()}
    x = STEPS * (np.arange(6)[:, None] < np.reshape(lengths, (2, 1, 1)))
    packed = torch.nn.utils.rnn.pack_padded_sequence(torch.tensor(x), lengths, batch_first=True)
    expected = torch.nn.utils.rnn.pad_packed_sequence(theirs(packed)[0], batch_first=True)[0].numpy()
    gru = layer(
        "GRU", "gru", activation="tanh", recurrent_activation="sigmoid", reset_after=True, return_sequences=True
    )
    layers = [layer("Masking", batch_input_shape=[None, None, 3]), layer("Bidirectional", "both", layer=gru)]
    model = keras(tmp_path, layers, weights)
    assert model.outputs[0].shape == (None, None, 8)
    assert_agree(model(x), [expected])
    pooled = keras(tmp_path, [*layers, layer("GlobalAveragePooling1D", "mean")], weights)
    assert_agree(pooled(x), [tensor(expected.sum(1) / np.reshape(lengths, (2, 1)))])


def test_attention_with_its_inputs_by_keyword(tmp_path):
    kernels, biases, out = floats(3, 3, 2, 4), floats(3, 2, 4), floats(2, 4, 3)
    weights = {"it/attention_output/kernel": out, "it/attention_output/bias": PAIR[0]}
    for part, kernel, bias in zip(("query", "key", "value"), kernels, biases):
        weights |= {f"it/{part}/kernel": kernel, f"it/{part}/bias": bias}
    call = [["a", 0, 0, {"value": ["b", 0, 0], "use_causal_mask": True}]]
    layers = [layer("InputLayer", name, batch_input_shape=[None, 6, 3]) for name in "ab"]
    layers.append(layer("MultiHeadAttention", num_heads=2, key_dim=4) | {"inbound_nodes": [call]})
    config = {"layers": layers, "input_layers": [["a", 0, 0], ["b", 0, 0]], "output_layers": [["it", 0, 0]]}
    heads = np.einsum("pbtc,pchd->pbhtd", [STEPS, STEPS[::-1], STEPS[::-1]], kernels) + biases[:, None, :, None]
    mixed = F.scaled_dot_product_attention(*torch.tensor(heads), is_causal=True).numpy()
    model = keras(tmp_path, config, weights, kind="Functional")
    assert_agree(model(STEPS, STEPS[::-1]), [np.einsum("bhtd,hdc->btc", mixed, out) + PAIR[0]])


def keras_tensor(name):
    return {"class_name": "__keras_tensor__", "config": {"keras_history": [name, 0, 0]}}


def test_functional_model_of_keras_3(tmp_path):
    def after(*names):
        tensors = [keras_tensor(name) for name in names]
        return {"inbound_nodes": [{"args": [tensors if names[1:] else tensors[0]], "kwargs": {}}]}

    policy = {"class_name": "DTypePolicy", "config": {"name": "float32"}}
    layers = [
        layer("InputLayer", "x", batch_shape=[None, 7, 6, 3], dtype="float32"),
        layer("DepthwiseConv2D", "scaled", activation="hard_sigmoid", use_bias=False, dtype=policy) | after("x"),
        layer("LeakyReLU", "leaky", negative_slope=0.5) | after("x"),
        layer("Subtract") | after("scaled", "leaky"),
    ]
    config = {"name": "net", "layers": layers, "input_layers": ["x", 0, 0], "output_layers": {"y": ["it", 0, 0]}}
    model = keras(tmp_path, config, {"net/scaled/kernel": PAIR[0].reshape(1, 1, 3, 1)}, "3.8.0", "Functional")
    assert_agree(model(IMAGE), [np.clip(IMAGE * PAIR[0] / 6 + 0.5, 0, 1) - np.maximum(IMAGE, IMAGE / 2)])


def test_a_mask_of_keras_3_is_used_once_and_then_refused(tmp_path):
    layers = [
        layer("Masking", "mask", batch_shape=[None, 2, 1]),
        layer("SimpleRNN", activation="linear", use_bias=False, return_sequences=True),
    ]
    weights = {"it/cell/kernel": [[1.0]], "it/cell/recurrent_kernel": [[2.0]]}
    assert keras(tmp_path, layers, weights, "3.16.0")([[[3], [0]]])["it"].tolist() == [[[3], [3]]]
    with pytest.raises(NotImplementedError, match="GlobalAveragePooling1D 'mean': a mask of Keras 3"):
        keras(tmp_path, [*layers, layer("GlobalAveragePooling1D", "mean")], weights, "3.16.0")


def test_a_query_that_sees_no_key_gets_the_mean_of_the_values(tmp_path):
    weights = {f"it/{part}/kernel": np.ones((1, 1, 1)) for part in ("query", "key", "value", "attention_output")}
    layers = [
        layer("InputLayer", "x", batch_input_shape=[None, 2, 1]),
        layer("Masking", "mask") | {"inbound_nodes": [[["x", 0, 0, {}]]]},
        layer("MultiHeadAttention", use_bias=False) | {"inbound_nodes": [[["mask", 0, 0, {"value": ["mask", 0, 0]}]]]},
    ]
    model = keras(
        tmp_path, {"layers": layers, "input_layers": ["x", 0, 0], "output_layers": ["it", 0, 0]}, weights, kind="Model"
    )
    assert model([[[3], [0]]])["it"].tolist() == [[[3], [1.5]]]


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    layers = [
        layer("Lambda", "a", function=["print('text, never code')"], batch_input_shape=[None, 3]),
        layer("LSTM", "b", stateful=True, activation="tanh"),
        layer("TimeDistributed", "c", layer=layer("Dense", activation="mine")),
        layer("Sequential", "d", layers=[layer("Custom")]),
    ]
    with pytest.raises(
        NotImplementedError, match=r"model\.json.*: Custom, LSTM with stateful, Lambda, the activation mine$"
    ):
        keras(tmp_path, layers, {})


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"inbound_nodes": [[["x", 0, 0, {}], ["_CONSTANT_VALUE", -1, [2.0], {}]]]}, "Average with constants"),
        ({"inbound_nodes": [[["x", 0, 0, {"training": True}]]]}, "Average with training"),
        ({"inbound_nodes": [[["x", 0, 0, {}]]], "module": "keras.src.ops.numpy"}, "keras.ops.Average"),
        ({"inbound_nodes": [{"args": [keras_tensor("x")], "kwargs": {"axis": 1}}]}, "keras.ops.Average"),
    ],
)
def test_a_call_that_means_more_than_the_layer_is_refused(tmp_path, extra, message):
    layers = [layer("InputLayer", "x", batch_input_shape=[None, 1]), layer("Average") | extra]
    with pytest.raises(NotImplementedError, match=f"{message}$"):
        keras(
            tmp_path, {"layers": layers, "input_layers": ["x", 0, 0], "output_layers": ["it", 0, 0]}, {}, kind="Model"
        )


def test_loading_runs_nothing_however_long_the_sequences(tmp_path):
    layers = [layer("SimpleRNN", batch_input_shape=[None, 10**8, 1], activation="tanh", return_sequences=True)]
    with sr.default_device("cpu"), counting() as moved:
        model = keras(tmp_path, layers, {"it/kernel": [[1.0]], "it/recurrent_kernel": [[1.0]], "it/bias": [1.0]})
    assert (model.outputs[0].shape, moved.launches) == ((None, 10**8, 1), 0)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"it/kernel": PAIR}, "Dense 'it': the weightsManifest lacks its weight 'bias'"),
        (
            {"it/kernel": PAIR, "it/bias": PAIR[0], "other/bias": PAIR[0]},
            r"no layer takes the weights \['other/bias'\]",
        ),
        ({"it/kernel": PAIR.T, "it/bias": PAIR[0]}, r"Dense 'it': matmul.*\(3, 2\)"),
    ],
)
def test_weights_that_do_not_fit_the_layers_are_refused(tmp_path, weights, message):
    with pytest.raises(ValueError, match=rf"model\.json: {message}"):
        keras(tmp_path, [layer("Dense", batch_input_shape=[None, 2])], weights)


def test_a_cycle_of_layers_is_refused(tmp_path):
    layers = [layer("ReLU", name) | {"inbound_nodes": [[[source, 0, 0, {}]]]} for name, source in ("ab", "ba")]
    with pytest.raises(ValueError, match=r"model\.json: the graph has a cycle through ReLU 'a'"):
        keras(tmp_path, {"layers": layers, "input_layers": [], "output_layers": [["a", 0, 0]]}, {}, kind="Model")
