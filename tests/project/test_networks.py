"""The examples of neural networks, and their benchmark."""

import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import shaderray as sr

from support import counting

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script(monkeypatch):
    """Returns a function that imports an example or a benchmark, and sets its arguments."""
    for folder in ("examples", "benchmarks"):
        monkeypatch.syspath_prepend(ROOT / folder)

    def load(name, *arguments):
        monkeypatch.setattr(sys, "argv", [f"{name}.py", *map(str, arguments)])
        return import_module(name)

    return load


@pytest.mark.full_only
def test_the_digits_are_learnt(script, capsys):
    with sr.default_device("webgpu"):
        script("digits").main()
    printed = capsys.readouterr()
    assert float(re.search(r"450 held-out digits: ([\d.]+)%", printed.out)[1]) >= 97
    assert "100%|" in printed.err


def test_resnet_gives_pytorchs_logits_for_a_photograph(script, full):
    classify, model = script("classify"), script("networks").pytorch_resnet18().eval()
    weights = classify.read_weights()
    model.load_state_dict({name: torch.tensor(x) for name, x in weights.items()})
    with sr.default_device("webgpu" if full else "cpu"):
        batch = classify.prepared(classify.read_photograph(None))
        logits = np.asarray(classify.resnet18(classify.from_pytorch(weights), batch))
    expected = model(torch.tensor(np.asarray(batch)).movedim(-1, 1)).detach().numpy()
    assert np.abs(logits - expected).max() < 1e-3
    assert {"monastery", "palace"} < {classify.read_names()[number] for number in logits[0].argsort()[-5:]}


def test_photographs_of_any_kind_are_read_alike(script, tmp_path, capsys):
    grey = np.arange(0, 240, 20, dtype="u1").reshape(3, 4)
    on_its_side = Image.Exif()
    on_its_side[0x0112] = 6
    Image.fromarray(grey).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(grey.astype("u2") * 257).save(tmp_path / "deep.png")
    Image.fromarray(np.rot90(grey)).convert("RGBA").save(tmp_path / "turned.png", exif=on_its_side)
    for path in tmp_path.iterdir():
        assert np.array_equal(script("classify").read_photograph(path), np.dstack([grey] * 3))
    (tmp_path / "text.jpg").write_text("not a picture")
    for name in ("text.jpg", "missing.jpg"):
        with pytest.raises(SystemExit):
            script("classify", tmp_path / name).main()
        assert f"cannot read {tmp_path / name}" in capsys.readouterr().err


@pytest.mark.full_only
def test_a_training_step_of_resnet_is_pytorchs(script, capsys, monkeypatch):
    """The benchmark exits if a logit, the loss or an update differs."""
    benchmark = script("networks", "--small")
    monkeypatch.setattr(benchmark.Runner, "seconds_of", lambda self, call: 1)
    with sr.default_device("cpu"):
        benchmark.main()
    assert "training step, batch 4" in capsys.readouterr().out


@pytest.mark.sampled
def test_a_decoder_gives_pytorchs_tokens_and_then_plans_nothing(device, script):
    benchmark = script("decoder")
    config, prompt = benchmark.SMALL, [5, 9, 2]
    weights = benchmark.random_weights(config)
    stream = benchmark.example.Decoder(config, weights, 16).generate(prompt, 12)
    tokens = [next(stream), next(stream)]
    with counting() as moved:
        tokens += stream
    assert tokens == list(benchmark.TorchDecoder(config, weights, 16, "cpu").generate(prompt, 12))
    assert len(set(tokens)) > 3  # a decoder that repeats one token would hide a stale cache
    assert (moved.plans, moved.compiles) == (0, 0)


@pytest.mark.full_only
def test_smollm_gives_pytorchs_answer(script, capsys):
    generate = script("generate", "What is the capital of France?", "--tokens", 12)
    with sr.default_device("webgpu"):
        generate.main()
    tokenizer = generate.Tokenizer.from_file(generate.hf_hub_download(generate.REPOSITORY, "tokenizer.json")).compile()
    prompt = list(tokenizer.encode(generate.CHAT.format(sys.argv[1])).ids)
    reference = script("decoder").TorchDecoder(generate.read_config(), generate.read_weights(), 64, "cpu")
    tokens = list(reference.generate(prompt, 12))
    assert capsys.readouterr().out == tokenizer.decode(tokens[: tokens.index(2)]) + "\n"
    assert "Paris" in tokenizer.decode(tokens)
