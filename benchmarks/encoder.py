"""Times a MiniLM-shaped text encoder, loaded from an ONNX file, beside PyTorch eager in true float32.

The weights are random. The graph is spelled as exporters spell it for opset 11, with layer norm and GELU in steps and
with shapes that are computed. The inputs are on the device, and the output stays there.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from runners import Runner
from torch.nn import functional

import shaderray as sr

WARM_SECONDS = 2  # a GPU that has idled through the compiles takes a while to come back to its full speed
WIDTH, HEADS, HIDDEN, WORDS, POSITIONS, EPSILON = 384, 12, 1536, 30522, 512, 1e-12
DEPTH = WIDTH // HEADS
DENSE = dict.fromkeys(("query", "key", "value", "mix"), (WIDTH, WIDTH)) | {
    "up": (WIDTH, HIDDEN),
    "down": (HIDDEN, WIDTH),
}


def random_weights(layers, words=WORDS):
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    weights = {"words": normal((words, WIDTH)), "positions": normal((POSITIONS, WIDTH))}
    for name in ["embedded", *(f"{layer}.{norm}" for layer in range(layers) for norm in ("attended", "fed"))]:
        weights |= {f"{name}.weight": 1 + normal(WIDTH) / 10, f"{name}.bias": normal(WIDTH) / 10}
    for layer in range(layers):
        for name, shape in DENSE.items():
            weights[f"{layer}.{name}.weight"] = normal(shape) / shape[0] ** 0.5
            weights[f"{layer}.{name}.bias"] = normal(shape[1]) / 10
    return weights


def onnx_model(weights, layers):
    nodes = []

    def node(operator, *inputs, **attributes):
        names = [x if isinstance(x, str) else node("Constant", value=numpy_helper.from_array(x)) for x in inputs]
        nodes.append(helper.make_node(operator, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    real = partial(np.array, dtype=np.float32)

    def size(x, axis):
        return node("Unsqueeze", node("Gather", node("Shape", x), np.array(axis)), axes=[0])

    def reshaped(x, *last):
        return node("Reshape", x, node("Concat", size(x, 0), size(x, 1), np.array(last), axis=0))

    def dense(x, name):
        return node("Add", node("MatMul", x, f"{name}.weight"), f"{name}.bias")

    def heads(x, name, order):
        return node("Transpose", reshaped(dense(x, name), HEADS, DEPTH), perm=order)

    def norm(x, name):
        centred = node("Sub", x, node("ReduceMean", x, axes=[-1]))
        variance = node("ReduceMean", node("Pow", centred, real(2)), axes=[-1])
        scaled = node("Div", centred, node("Sqrt", node("Add", variance, real(EPSILON))))
        return node("Add", node("Mul", scaled, f"{name}.weight"), f"{name}.bias")

    def gelu(x):
        return node("Mul", node("Mul", x, node("Add", node("Erf", node("Div", x, real(2**0.5))), real(1))), real(0.5))

    seen = node("Cast", node("Unsqueeze", "attention_mask", axes=[1, 2]), to=TensorProto.FLOAT)
    mask = node("Mul", node("Sub", real(1), seen), real(np.finfo(np.float32).min))
    places = node("Slice", np.arange(POSITIONS), np.array([0]), size("input_ids", 1))
    x = norm(node("Add", node("Gather", "words", "input_ids"), node("Gather", "positions", places)), "embedded")
    for n in range(layers):
        scores = node("MatMul", heads(x, f"{n}.query", [0, 2, 1, 3]), heads(x, f"{n}.key", [0, 2, 3, 1]))
        shares = node("Softmax", node("Add", node("Div", scores, real(DEPTH**0.5)), mask), axis=3)
        mixed = node("Transpose", node("MatMul", shares, heads(x, f"{n}.value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = norm(node("Add", dense(reshaped(mixed, WIDTH), f"{n}.mix"), x), f"{n}.attended")
        x = norm(node("Add", dense(gelu(dense(x, f"{n}.up")), f"{n}.down"), x), f"{n}.fed")
    nodes.append(helper.make_node("Identity", [x], ["states"]))

    port, shape = helper.make_tensor_value_info, ["batch", "length"]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [port(name, TensorProto.INT64, shape) for name in ("input_ids", "attention_mask")],
        [port("states", TensorProto.FLOAT, [*shape, WIDTH])],
        [numpy_helper.from_array(x, name) for name, x in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6)


def stepwise_attention(query, key, value, mask):
    return torch.softmax(query @ key.mT / DEPTH**0.5 + mask, -1) @ value


@torch.inference_mode()
def torch_encoder(weights, layers, attention, ids, seen):
    def dense(x, name):
        return functional.linear(x, weights[f"{name}.weight"].T, weights[f"{name}.bias"])

    def norm(x, name):
        return functional.layer_norm(x, (WIDTH,), weights[f"{name}.weight"], weights[f"{name}.bias"], EPSILON)

    mask = (1.0 - seen[:, None, None].float()) * torch.finfo(torch.float32).min
    x = norm(functional.embedding(ids, weights["words"]) + weights["positions"][: ids.shape[1]], "embedded")
    for n in range(layers):
        parts = (dense(x, f"{n}.{name}").unflatten(2, (HEADS, DEPTH)) for name in ("query", "key", "value"))
        mixed = attention(*(part.transpose(1, 2) for part in parts), mask).transpose(1, 2).flatten(2)
        x = norm(dense(mixed, f"{n}.mix") + x, f"{n}.attended")
        x = norm(dense(functional.gelu(dense(x, f"{n}.up")), f"{n}.down") + x, f"{n}.fed")
    return x


def milliseconds(call, wait):
    runner = Runner()
    runner.wait = lambda result: wait()
    return 1e3 * runner.seconds_of(call)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="one layer and a few tokens, for software drivers")
    parser.add_argument("--profile", action="store_true", help="list the time of each kernel")
    options = parser.parse_args()
    layers, batch, length, words = (1, 2, 16, 100) if options.small else (6, 32, 128, WORDS)

    weights, rng = random_weights(layers, words), np.random.default_rng(1)
    inputs = rng.integers(words, size=(batch, length)), 1 * (np.arange(length) <= rng.integers(length, size=(batch, 1)))
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(onnx_model(weights, layers), Path(folder, "encoder.onnx"))
        model = sr.models.load(folder)
    arrays = list(map(sr.asarray, inputs))
    start = time.perf_counter()
    found = np.asarray(model(*arrays)["states"])
    first, before = time.perf_counter() - start, sr.stats().launches
    sr.compute(*model(*arrays).values())
    launches = sr.stats().launches - before
    start = time.perf_counter()
    while time.perf_counter() - start < WARM_SECONDS:
        np.asarray(model(*arrays)["states"][0, 0])
    ours = milliseconds(lambda: sr.compute(*model(*arrays).values()), sr.synchronize)
    print(f"{layers} layers, batch {batch}, length {length}, on {arrays[0].device!r}")
    print(f"shaderray: {ours:.2f} ms, {launches} launches; first call {first:.1f} s")

    torch.set_float32_matmul_precision("highest")
    device, wait = ("cuda", torch.cuda.synchronize) if torch.cuda.is_available() else ("cpu", torch.cpu.synchronize)
    tensors = {name: torch.as_tensor(x, device=device) for name, x in weights.items()}
    for name, attention in (("stepwise", stepwise_attention), ("fused", functional.scaled_dot_product_attention)):
        call = partial(torch_encoder, tensors, layers, attention, *(torch.as_tensor(x, device=device) for x in inputs))
        np.testing.assert_allclose(found, call().cpu().numpy(), rtol=0, atol=1e-4)
        theirs = milliseconds(call, wait)
        print(f"PyTorch on {device}, {name} attention: {theirs:.2f} ms; ratio {ours / theirs:.2f}")
    if options.profile:
        with sr.profile() as profile:
            sr.compute(*model(*arrays).values())
        print(profile)


if __name__ == "__main__":
    main()
