"""Finds the sentences nearest in meaning to a query, by the ONNX model Xenova/all-MiniLM-L6-v2 (90 MB, Apache 2.0).

The model and its tokenizer come from the Hugging Face hub.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

import shaderray as sr

REPOSITORY, LONGEST, BATCH = "Xenova/all-MiniLM-L6-v2", 256, 32
SENTENCES = [
    "The train to the coast leaves at nine.",
    "Knead the dough and let it rise overnight.",
    "A shader runs on thousands of threads at once.",
    "The cat is asleep on the windowsill.",
    "Heavy rain is expected this weekend.",
    "Interest rates went up again in March.",
]


def read_tokenizer():
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.truncation = Truncation(LONGEST)
    tokenizer.padding = Padding(pad_to_multiple_of=8)  # the model is traced again for each new length
    return tokenizer.compile()


def read_model():
    return read_tokenizer(), sr.models.load(hf_hub_download(REPOSITORY, "onnx/model.onnx"))


def read_sentences(path):
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    if not (sentences := [*filter(None, map(str.strip, lines))]):
        raise ValueError(f"{path} holds no sentence")
    return sentences


def tokens(tokenizer, sentences):
    rows = tokenizer.encode_batch(sentences)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {name: np.array([getattr(row, field) for row in rows]) for name, field in fields.items()}


def embed(model, inputs):
    """Return the mean of each sentence's token states, as a unit vector."""
    states = model(inputs)["last_hidden_state"]
    totals = states.sum(1, where=inputs["attention_mask"][..., None] == 1)
    return totals / sr.linalg.norm(totals, axis=1, keepdims=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default="How do I bake bread?")
    parser.add_argument("--file", type=Path, help="UTF-8 text to search, a sentence a line")
    options = parser.parse_args()
    try:
        texts = [options.query, *(read_sentences(options.file) if options.file else SENTENCES)]
    except ValueError as error:
        parser.error(str(error))

    tokenizer, model = read_model()
    batches = (tokens(tokenizer, texts[start : start + BATCH]) for start in range(0, len(texts), BATCH))
    vectors = sr.concatenate([embed(model, inputs) for inputs in batches])
    scores, places = sr.nn.top_k(vectors[1:] @ vectors[0], min(3, len(texts) - 1))
    sys.stdout.reconfigure(errors="backslashreplace")
    print(options.query)
    for score, place in zip(scores.tolist(), places.tolist()):
        print(f"  {score:5.2f}  {texts[1 + place]}")


if __name__ == "__main__":
    main()
