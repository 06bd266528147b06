"""The examples, in the browser."""

import runpy
import sys
from base64 import b64decode
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_digits

import shaderray as sr

from chromium import BACKENDS, run_exported
from pages import ROOT, snippets_in

EXAMPLES = ROOT / "examples"
_PIXELS = """(canvas) =>
  new Uint8Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer).toBase64()"""


def example(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


def test_the_hillshade_follows_its_sliders(browser, folder, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["hillshade_page.py", "-o", str(folder)])
    example("hillshade_page").main()
    hillshade = example("hillshade")
    heights = hillshade.read_heights(None)
    for backend in BACKENDS:
        with browser.new_page() as page:
            page.goto(f"/{folder.name}/hillshade.html?backend={backend}")
            expect(page.locator("#status")).to_contain_text(f"Drawn on {backend}", timeout=120_000)
            for azimuth, altitude in [(315, 45), (100, 20)]:
                page.get_by_label("Bearing of the sun").fill(str(azimuth))
                page.get_by_label("Height of the sun").fill(str(altitude))
                expect(page.locator("output")).to_have_text([f"{azimuth}°", f"{altitude}°"], timeout=120_000)
                pixels = np.frombuffer(b64decode(page.locator("canvas").evaluate(_PIXELS)), "u1")
                expected = hillshade.render(np, heights, None, azimuth, altitude)[0]
                gaps = abs(pixels.reshape(*heights.shape, 4)[..., :3].astype(int) - expected)
                assert (gaps.max() <= 1, np.count_nonzero(gaps) < 100) == (True, True)


def _network_in_numpy(layers, x):
    for kernel, bias in (layers["first"], layers["second"]):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0,), (1,), (1,), (0,)]), (3, 3), (1, 2))
        x = np.maximum(np.einsum("nhwcij,ijco->nhwo", windows, kernel) + bias, 0)
        x = x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max(axis=(2, 4))
    x = x.reshape(len(x), -1)
    x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
    return x @ layers["last"][0] + layers["last"][1]


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_the_digits_network(page, exported, device):
    digits, data = example("digits"), load_digits()
    images, labels = (data.images[..., None] / 16).astype("f4"), data.target.astype("i4")
    layers = digits.train(images[64:], labels[64:], 2, np.random.default_rng(0))
    url = exported(lambda images: digits.network(layers, images), images[:64])
    expected = _network_in_numpy(digits.each_array(np.asarray, layers), images[:64].astype("f8"))
    for backend in BACKENDS:
        ((logits,),) = run_exported(page, url, backend, [images[:64]])
        np.testing.assert_allclose(logits, expected, rtol=0, atol=32 * np.finfo("f4").eps * abs(expected).max())
        assert (logits.argmax(axis=1) == labels[:64]).mean() > 0.85


def test_the_javascript_of_the_docs_runs(page, folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    text, names = ROOT / "docs" / "export.md", {}
    with sr.default_device("cpu"):
        exec("".join(snippets_in("python", text)), names)
    first, second, *others = snippets_in("js", text)
    device = "const device = await (await navigator.gpu.requestAdapter()).requestDevice();"
    last = "looped = [...(await fn(state, 0.5))[0].data];"
    ending = "export default [[...data], shape, dtype, looped, [...sums.data], specks];"
    others += ["const specks = [...canvas.getContext('2d').getImageData(0, 0, 64, 48).data];", ending]
    (folder / "main.js").write_text("\n".join([first, "let looped;", device, "{", second, last, "}", *others]))
    found = page.evaluate(f"async () => (await import('/{folder.name}/main.js')).default")
    data, shape, dtype, looped, sums, specks = found
    with sr.default_device("cpu"):
        assert (sums, specks[::4]) == (
            [4, 5, 6],
            (255 * (sr.random.default_rng(42).random(48 * 64, "f4") < 0.1)).tolist(),
        )
    expected = np.tanh(0.5 * np.arange(1, 7))
    assert (shape, dtype) == ([2, 3], "float32")
    np.testing.assert_allclose(data, expected, rtol=1e-6)
    for _ in range(101):
        expected = np.tanh(0.5 * expected)
    np.testing.assert_allclose(looped, expected, rtol=1e-5)
