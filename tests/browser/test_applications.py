"""The pages of the simulation and of the sentence search, as a visitor sees them."""

import json
import sys
from importlib import import_module
from io import BytesIO
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from playwright.sync_api import expect

import shaderray as sr

from chromium import BACKENDS
from pages import ROOT

PATIENCE = 900_000  # ms; a software driver takes minutes over the real encoder
# Counts the reads, and gives a frame only when `next` is called.
_WATCH = """
  window.reads = 0;
  for (const [{ prototype }, name] of [[GPUBuffer, "mapAsync"], [WebGL2RenderingContext, "readPixels"]]) {
    const original = prototype[name];
    prototype[name] = function (...args) { reads++; return original.apply(this, args); };
  }
  window.requestAnimationFrame = (callback) => { window.next = callback; };"""
QUERIES = [
    "How do I bake bread?",
    "Crème BRÛLÉE\u200b isn't 3.5$—or <b>unaffordable</b>?\n東京 🙂 " + "x" * 101,
    " ".join(f"rain {number}" for number in range(140)),
]


@pytest.fixture
def example(monkeypatch, folder):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", ["example", "-o", str(folder)])
    return import_module


def test_the_reaction_moves_as_in_numpy_with_no_read_back(drawing_browser, folder, example, monkeypatch, full):
    reaction = example("reaction_page")
    if not full:
        monkeypatch.setattr(reaction, "STEPS_A_FRAME", 1)
    reaction.main()
    side, (restart, touch, advance) = reaction.SIDE, reaction.simulation(np)
    with sr.default_device("cpu"):
        restart(np.asarray(sr.random.default_rng(5).random((side // reaction.SPOT,) * 2, "f4")))
    rates = np.float32([0.037, 0.06])
    expected = [advance(*rates), touch(40, 100) or advance(*rates), advance(*rates)]
    for backend in BACKENDS:
        with drawing_browser.new_page() as page:
            page.add_init_script(_WATCH)
            page.goto(f"/{folder.name}/reaction.html?backend={backend}&seed=5")
            page.locator("canvas").evaluate(f"({{ style }}) => style.cssText = 'position:fixed;inset:0;width:{side}px'")
            for frame, picture in enumerate(expected, 1):
                expect(page.locator("#status")).to_have_text(f"Frame {frame} on {backend}.", timeout=PATIENCE)
                shot = Image.open(BytesIO(page.screenshot(clip={"x": 0, "y": 0, "width": side, "height": side})))
                np.testing.assert_allclose(np.asarray(shot.convert("RGB"), int), picture, atol=1)
                if frame == 1:
                    page.mouse.click(40, 100)
                page.evaluate("next()")
            assert page.evaluate("reads") == 0


def _assert_finds(browser, folder, search, encode, sentences, queries):
    """`encode` gives the states of the tokens of one text."""
    tokenizer = search.Tokenizer.from_file(search.hf_hub_download(search.REPOSITORY, "tokenizer.json"))
    tokenizer.truncation = tokenizer.padding = None
    tokenizer = tokenizer.compile()

    def embedded(text):
        first, *ids, last = tokenizer.encode_batch([text])[0].ids
        room = search.LONGEST - 2
        total = sum(encode(np.array([[first, *ids[at : at + room], last]])).sum(0) for at in range(0, len(ids), room))
        return len(ids), total / np.linalg.norm(total)

    vectors = np.array([embedded(sentence)[1] for sentence in sentences])
    for backend in BACKENDS:
        with browser.new_page() as page:
            page.goto(f"/{folder.name}/search.html?backend={backend}")
            for query in queries:
                count, vector = embedded(query)
                if query != page.input_value("#query"):
                    page.fill("#query", query)
                expect(page.locator("#status")).to_contain_text(f"Read {count} tokens on {backend}", timeout=PATIENCE)
                places = np.argsort(-vectors @ vector)[:5]
                assert page.locator("li span").all_text_contents() == [sentences[place] for place in places]
                scores = page.locator("data").evaluate_all("(all) => all.map(({ value }) => Number(value))")
                np.testing.assert_allclose(scores, vectors[places] @ vector, atol=1e-5)
            page.fill("#query", " ")
            expect(page.locator("li")).to_have_count(0)


def test_the_search_takes_queries_of_any_length(browser, folder, example):
    search, rng = example("search"), np.random.default_rng(0)
    described = Path(search.hf_hub_download(search.REPOSITORY, "tokenizer.json"))
    vocabulary, sentences = json.loads(described.read_bytes())["model"]["vocab"], [*search.SENTENCES[:3], "<i>é</i>"]
    words, places = (rng.standard_normal((count, 4), "f4") for count in (len(vocabulary), search.LONGEST))

    def encode(ids, xp=np):
        return xp.asarray(words)[ids] * xp.asarray(places)[: ids.shape[1]]

    def model(inputs=(), **named):
        return {"last_hidden_state": encode(dict(inputs, **named)["input_ids"], sr)}

    with sr.default_device("cpu"):
        example("search_page").export_page(search.read_tokenizer(), model, vocabulary, sentences, folder)
    assert (folder / "weights.bin").stat().st_size < 1.01 * (words.nbytes + places.nbytes)
    _assert_finds(browser, folder, search, lambda ids: encode(ids)[0], sentences, QUERIES)


@pytest.mark.full_only
def test_the_search_gives_onnxruntimes_scores(browser, folder, example):
    search = example("search")
    example("search_page").main()
    session = onnxruntime.InferenceSession(search.hf_hub_download(search.REPOSITORY, "onnx/model.onnx"))

    def encode(ids):
        return session.run(None, {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids})[0][0]

    _assert_finds(browser, folder, search, encode, search.SENTENCES, QUERIES[:2])
