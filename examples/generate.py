"""Answers a prompt by the language model HuggingFaceTB/SmolLM2-135M-Instruct (270 MB, Apache 2.0), greedily.

The weights and the tokenizer come from the Hugging Face hub. The network is a Llama decoder, written with `sr.nn`.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import shaderray as sr

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = (
    "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n"
    "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
)


def read_config():
    return json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_bytes())


def read_weights():
    """The file holds bfloat16, which is the upper half of a float32."""
    tensors = safetensors.deserialize(Path(hf_hub_download(REPOSITORY, "model.safetensors")).read_bytes())
    return {
        name: (np.frombuffer(tensor["data"], "u2").astype("u4") << 16).view("f4").reshape(tensor["shape"])
        for name, tensor in tensors
    }


class Layer:
    def __init__(self, config, weights, name, length):
        def joined(*parts):
            return sr.asarray(np.concatenate([weights[f"{name}.{part}.weight"] for part in parts]))

        self.heads, self.groups = config["num_attention_heads"], config["num_key_value_heads"]
        self.base, self.epsilon = config["rope_theta"], config["rms_norm_eps"]
        self.first_norm, self.second_norm = joined("input_layernorm"), joined("post_attention_layernorm")
        self.project, self.mix = joined(*(f"self_attn.{part}_proj" for part in "qkv")), joined("self_attn.o_proj")
        self.up, self.down = joined("mlp.gate_proj", "mlp.up_proj"), joined("mlp.down_proj")
        self.cache = sr.zeros((2 * self.groups, length, config["hidden_size"] // self.heads), sr.float32)

    def __call__(self, x, position):
        count, places = len(x), position + sr.arange(len(x), dtype=sr.int32)
        projected = sr.nn.rms_norm(x, self.first_norm, epsilon=self.epsilon) @ self.project.T
        heads = projected.reshape(count, self.heads + 2 * self.groups, -1).swapaxes(0, 1)
        turned = sr.nn.rotary_embedding(heads[: -self.groups], places, base=self.base)
        self.cache[:, position : position + count] = sr.concatenate([turned[self.heads :], heads[-self.groups :]])
        keys, values = sr.split(self.cache, 2)
        mixed = sr.nn.attention(turned[: self.heads], keys, values, causal=True, offset=position, grouped=True)
        x = x + mixed.swapaxes(0, 1).reshape(count, -1) @ self.mix.T
        gate, up = sr.split(sr.nn.rms_norm(x, self.second_norm, epsilon=self.epsilon) @ self.up.T, 2, -1)
        return x + (sr.nn.silu(gate) * up) @ self.down.T


class Decoder:
    """Its caches hold `length` tokens."""

    def __init__(self, config, weights, length):
        self.words, self.norm = (sr.asarray(weights[f"model.{name}.weight"]) for name in ("embed_tokens", "norm"))
        self.layers = [Layer(config, weights, f"model.layers.{n}", length) for n in range(config["num_hidden_layers"])]
        self.epsilon = config["rms_norm_eps"]

    @sr.jit
    def step(self, tokens, position):
        """Return the likeliest token after `tokens`. `position` is a run-time number, so one trace serves them all."""
        x = sr.take(self.words, tokens, 0, mode="clip")
        for layer in self.layers:
            x = layer(x, position)
        return sr.argmax(sr.nn.rms_norm(x[-1:], self.norm, epsilon=self.epsilon) @ self.words.T, -1)

    def generate(self, prompt, count):
        """Yield `count` tokens. Each goes into the next step without leaving the device."""
        tokens, position = sr.asarray(prompt), 0
        for _ in range(count):
            tokens, position = self.step(tokens, position), position + len(tokens)
            yield tokens.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="What is a graphics card for?")
    parser.add_argument("--tokens", type=int, default=64, help="the most that the answer may have")
    options = parser.parse_args()
    config, tokenizer = read_config(), Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    prompt = list(tokenizer.encode(CHAT.format(options.prompt)).ids)
    room = config["max_position_embeddings"] - len(prompt)
    if not 0 < options.tokens <= room:
        parser.error(f"after a prompt of {len(prompt)} tokens, there is room for 1 to {max(room, 0)} more")

    decoder = Decoder(config, read_weights(), len(prompt) + options.tokens)
    sys.stdout.reconfigure(errors="backslashreplace")
    answer, shown, times = [], "", []
    for token in decoder.generate(prompt, options.tokens):
        times.append(time.perf_counter())
        if token == config["eos_token_id"]:
            break
        answer.append(token)
        text = tokenizer.decode(answer).rstrip("\N{REPLACEMENT CHARACTER}")  # a token may end within a character
        print(text[len(shown) :], end="", flush=True)
        shown = text
    print()
    if len(times) > 2:  # the first two are traced and compiled
        print(f"{(len(times) - 2) / (times[-1] - times[1]):.1f} tokens a second", file=sys.stderr)


if __name__ == "__main__":
    main()
