"""Pictures go in from the browser's sources, and out to a canvas, and stay on the GPU."""

import numpy as np
import pytest

import shaderray as sr

from chromium import run
from support import random_bits

# `painted` has the pixels of `pattern`, below.
_PICTURES = """
  const pixelsOf = (canvas) => [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data];
  const pattern = (height, width, alpha = () => 255) => new ImageData(
    Uint8ClampedArray.from({ length: 4 * height * width }, (_, k) => (k % 4 < 3 ? (k * 7) % 251 : alpha(k))), width);
  const painted = (height, width, canvas = document.createElement("canvas")) => {
    Object.assign(canvas, { height, width }).getContext("2d").putImageData(pattern(height, width), 0, 0);
    return canvas;
  };
"""


@pytest.fixture(scope="module")
def drawing_page(drawing_browser):
    with drawing_browser.new_page() as page:
        page.goto("/blank.html")
        yield page


@pytest.fixture(params=["webgpu", "webgl", "webgpu that cannot draw"])
def way(request):
    return request.param


@pytest.fixture
def backend(way):
    return way.split()[0]


@pytest.fixture
def page(request, page, way):
    return request.getfixturevalue("drawing_page") if way == "webgpu" else page


def pattern(height, width):
    pixels = (np.arange(4 * height * width) * 7 % 251).astype("u1").reshape(height, width, 4)
    pixels[..., 3] = 255
    return pixels


@pytest.mark.sampled
@pytest.mark.parametrize("shape", [(5, 7, 3), (1, 37, 61, 4)], ids=str)
def test_every_kind_of_source_gives_its_pixels(page, exported, backend, shape):
    height, width, channels = shape[-3:]
    body = f"""{_PICTURES}
      const fn = await load({{ backend }}), canvas = painted({height}, {width}), image = new Image(2, 2), found = [];
      image.src = canvas.toDataURL();
      await image.decode();
      const frame = new VideoFrame(canvas, {{ timestamp: 0 }}), offscreen = new OffscreenCanvas(1, 1);
      const sources = [canvas, painted({height}, {width}, offscreen), image, await createImageBitmap(canvas), frame];
      for (const source of [...sources, pattern({height}, {width})]) found.push(listed(await fn(source))[0]);
      frame.close();
      fn.dispose();
      return found;"""
    found = run(page, exported(lambda x: ~x, np.zeros(shape, "u1")), body, backend)
    assert found == [(~pattern(height, width)[..., :channels]).ravel().tolist()] * 6


def test_a_video_goes_to_a_canvas_with_no_read_back(page, exported, backend, way):
    body = f"""{_PICTURES}
      const fn = await load({{ backend }}), source = painted(16, 32), canvas = document.createElement("canvas");
      // A video has half as many colours as pixels along each side, so only smooth ones are well defined.
      const level = (k) => [2 * ((k >> 2) % 32), 2 * (k >> 7), 99, 255][k % 4];
      const slopes = new ImageData(Uint8ClampedArray.from({{ length: 2048 }}, (_, k) => level(k)), 32);
      const draw = () => source.getContext("2d").putImageData(slopes, 0, 0);
      draw();
      const video = Object.assign(document.createElement("video"), {{ muted: true }});
      const early = await refusal(fn(video));
      video.srcObject = source.captureStream();
      const redraw = setInterval(draw, 20);
      await video.play();
      const [reads, shown] = [await readsIn(() => fn(video, {{ out: [canvas] }})), new OffscreenCanvas(32, 16)];
      shown.getContext("2d").drawImage(video, 0, 0);
      clearInterval(redraw);
      video.srcObject.getTracks()[0].stop();
      fn.dispose();
      return [reads, early, canvas.height, canvas.width, pixelsOf(canvas), pixelsOf(shown)];"""
    url = exported(lambda x: x.swapaxes(0, 1), np.zeros((16, 32, 3), "u1"))
    reads, *found, pixels, shown = run(page, url, body, backend)
    assert reads == 0 or way == "webgpu that cannot draw"
    assert found == ["Error: <lambda>: input 0 (x) has not loaded yet", 32, 16]
    # A video's colours are converted, so the browser's own drawing of it is the reference. They may lie a
    # pixel apart, which is 2 levels, and each of the two conversions rounds.
    assert np.ptp(shown[::4]) > 50
    np.testing.assert_allclose(np.reshape(pixels, (32, 16, 4)).swapaxes(0, 1).ravel(), shown, atol=4)


def test_canvases_get_each_size_and_their_alpha(page, exported, backend):
    noise = random_bits((40, 50, 3), "u1")

    def function(x):
        x[0, 0, :3] = 9
        return x[::-1], x.sum(), sr.asarray(noise)

    body = f"""{_PICTURES}
      const fn = await load({{ backend }}), out = [painted(3, 5), null, new OffscreenCanvas(1, 1)], found = [];
      const context = out[0].getContext("2d");
      context.globalAlpha = 0.5;
      context.translate(1, 1);
      for (const [height, width] of [[3, 5], [70, 33], [3, 5]]) {{
        const outputs = await fn(pattern(height, width, (k) => [255, 0, 255, 128][(k >> 2) % 4]), {{ out }});
        const pixels = [out[0], out[2]].map(pixelsOf);
        found.push([outputs[0].data === out[0], outputs[1].data[0], context.globalAlpha, ...pixels]);
      }}
      fn.dispose();
      return found;"""
    shapes = [(3, 5), (70, 33), (3, 5)]
    url = exported([(function, np.zeros((*shape, 4), "u1")) for shape in shapes[:2]])
    found = run(page, url, body, backend)
    assert found[0][2] == 0.5
    for shape, (is_given, total, _, pixels, other) in zip(shapes, found, strict=True):
        x = pattern(*shape)
        x[..., 3] = np.resize([255, 0, 255, 128], shape)
        x[0, 0, :3] = 9
        assert (is_given, total, other) == (True, x.sum(), np.dstack([noise, np.full((40, 50), 255)]).ravel().tolist())
        # A canvas keeps its colours times their alpha.
        pixels, alpha = np.reshape(pixels, x.shape)[::-1], x[..., 3:]
        assert np.array_equal(pixels[..., 3:], alpha)
        assert (abs(pixels - x) <= np.select([alpha == 255, alpha == 128], [0, 1], 255)).all()


def test_what_is_no_picture_or_has_another_size_is_refused(page, exported, backend):
    body = f"""{_PICTURES}
      const fn = await load({{ backend }}), good = painted(2, 3), x = floats(0, 0, 0);
      const taken = new OffscreenCanvas(1, 1);
      taken.getContext("bitmaprenderer");
      const outs = [[null, good], [taken, null], [new Image(), null], [good, null]];
      const calls = [[painted(3, 2), x], [good, good], ...outs.map((out) => [good, x, {{ out }}])];
      return Promise.all(calls.map((args) => refusal(fn(...args)))).finally(fn.dispose);"""
    url = exported(lambda picture, x: (picture, x), np.zeros((2, 3, 3), "u1"), np.zeros(3, "f4"))
    no_picture = "is float32 of shape [3]; a picture is uint8 of shape [height,width,3 or 4]"
    assert [message.replace("<lambda>: ", "") for message in run(page, url, body, backend)] == [
        "RangeError: input 0 (picture) must be 3 wide and 2 high, not 2 wide and 3 high; "
        "createImageBitmap can resize it",
        f"TypeError: input 1 (x) {no_picture}",
        f"TypeError: out[1] {no_picture}",
        'TypeError: out[0] is a canvas that has another context than "2d"',
        "TypeError: out[0] must be a GPUBuffer or a canvas, not HTMLImageElement",
        "no error",
    ]
