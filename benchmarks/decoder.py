"""Times greedy decoding at batch 1, in SmolLM2-135M's shape, beside PyTorch eager in true float32.

The weights are random. Both sides keep a cache of a fixed length, and read each token as it is made.
"""

import argparse
import runpy
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional

import shaderray as sr

example = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "examples" / "generate.py")))

CONFIG = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "num_hidden_layers": 30,
    "vocab_size": 49152,
    "rope_theta": 100000,
    "rms_norm_eps": 1e-5,
}
SMALL = CONFIG | {"hidden_size": 144, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": 200}


def random_weights(config):
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    width, hidden = config["hidden_size"], config["intermediate_size"]
    narrow = width // config["num_attention_heads"] * config["num_key_value_heads"]
    shapes = {f"self_attn.{name}": (rows, width) for name, rows in zip("qkvo", (width, narrow, narrow, width))}
    shapes |= {"mlp.gate": (hidden, width), "mlp.up": (hidden, width), "mlp.down": (width, hidden)}
    weights = {"embed_tokens": normal((config["vocab_size"], width)) / 10, "norm": 1 + normal(width) / 10}
    for n in range(config["num_hidden_layers"]):
        weights |= {f"layers.{n}.{name}_proj": normal(shape) / shape[1] ** 0.5 for name, shape in shapes.items()}
        weights |= {f"layers.{n}.{name}_layernorm": 1 + normal(width) / 10 for name in ("input", "post_attention")}
    return {f"model.{name}.weight": x for name, x in weights.items()}


class TorchDecoder:
    """A Llama decoder from PyTorch's fused norm and attention, with no modules and with its angles in a table."""

    def __init__(self, config, weights, length, device):
        self.config, self.device = config, device
        self.weights = {name[6:-7]: torch.as_tensor(x, device=device) for name, x in weights.items()}
        self.depth = depth = config["hidden_size"] // config["num_attention_heads"]
        self.caches = [
            torch.zeros(2, 1, config["num_key_value_heads"], length, depth, device=device).unbind()
            for _ in range(config["num_hidden_layers"])
        ]
        angles = torch.outer(torch.arange(length), config["rope_theta"] ** -(torch.arange(0, depth, 2) / depth))
        self.cos, self.sin = (part(angles).repeat(1, 2).to(device) for part in (torch.cos, torch.sin))

    @torch.inference_mode()
    def step(self, tokens, position):
        weights, end = self.weights, position + len(tokens)
        cos, sin = self.cos[position:end], self.sin[position:end]

        def norm(x, name):
            return functional.rms_norm(x, x.shape[-1:], weights[name], self.config["rms_norm_eps"])

        def dense(x, name):
            return functional.linear(x, weights[f"{name}_proj"])

        def turned(x):
            first, second = x.chunk(2, -1)
            return x * cos + torch.cat([-second, first], -1) * sin

        x = functional.embedding(tokens[None], weights["embed_tokens"])
        for n, (keys, values) in enumerate(self.caches):
            normal = norm(x, f"layers.{n}.input_layernorm")
            query, key, value = (
                dense(normal, f"layers.{n}.self_attn.{part}").unflatten(2, (-1, self.depth)).transpose(1, 2)
                for part in "qkv"
            )
            keys[:, :, position:end], values[:, :, position:end] = turned(key), value
            mixed = functional.scaled_dot_product_attention(
                turned(query), keys[:, :, :end], values[:, :, :end], is_causal=not position, enable_gqa=True
            )
            x = x + dense(mixed.transpose(1, 2).flatten(2), f"layers.{n}.self_attn.o")
            normal = norm(x, f"layers.{n}.post_attention_layernorm")
            gated = functional.silu(dense(normal, f"layers.{n}.mlp.gate")) * dense(normal, f"layers.{n}.mlp.up")
            x = x + dense(gated, f"layers.{n}.mlp.down")
        return functional.linear(norm(x[:, -1], "norm"), weights["embed_tokens"]).argmax(-1)

    def generate(self, prompt, count):
        tokens, position = torch.tensor(prompt, device=self.device), 0
        for _ in range(count):
            tokens, position = self.step(tokens, position), position + len(tokens)
            yield tokens.item()


def timed(decoder, prompt, count, repeats):
    """Return the tokens, and the milliseconds of each after the first, in the median run."""
    runs = []
    for _ in range(repeats + 1):
        stream = decoder.generate(prompt, count)
        first, start = next(stream), time.perf_counter()
        tokens = [first, *stream]
        runs.append(1e3 * (time.perf_counter() - start) / (count - 1))
    return tokens, np.median(runs[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="two narrow layers and a few tokens, for software drivers")
    parser.add_argument("--profile", action="store_true", help="list the time of each kernel")
    options = parser.parse_args()
    config, length, count, repeats = (SMALL, 4, 6, 1) if options.small else (CONFIG, 32, 224, 5)
    weights, prompt = random_weights(config), np.random.default_rng(1).integers(200, size=length).tolist()

    decoder = example.Decoder(config, weights, length + count)
    found, ours = timed(decoder, prompt, count, repeats)
    token, before = sr.asarray(found[:1]), sr.stats()
    decoder.step(token, length).item()
    print(f"{config['num_hidden_layers']} layers, {count} tokens after {length}, on {token.device!r}")
    print(f"shaderray: {ours:.2f} ms a token, {sr.stats().launches - before.launches} launches")

    torch.set_float32_matmul_precision("highest")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    wanted, theirs = timed(TorchDecoder(config, weights, length + count, device), prompt, count, repeats)
    print(f"PyTorch on {device}: {theirs:.2f} ms a token; shaderray is {theirs / ours:.2f} times as fast")
    if found != wanted:
        raise SystemExit(f"the tokens differ, from number {np.argmax(np.not_equal(found, wanted))} on")
    if options.profile:
        with sr.profile() as profile:
            decoder.step(token, length).item()
        print(profile)


if __name__ == "__main__":
    main()
