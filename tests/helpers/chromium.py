"""Runs exported functions in Chromium, on pages that a server of its own gives from a folder."""

import os
import shutil
import sys
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

BACKENDS = ("webgpu", "webgl")
FLAGS = ["--enable-unsafe-webgpu", "--enable-unsafe-swiftshader", "--disable-quic"]
# Without a GPU, these let WebGPU draw to a canvas. They slow down every page, so only the tests of pictures use them.
DRAWING_FLAGS = ["--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"]

_CALL = """async ({ url, backend, calls }) => {
  const fn = await (await import(url)).load({ backend });
  setTimeout(fn.dispose, 200_000); // so that a call that never ends is refused
  const results = [];
  for (const inputs of calls) {
    const outputs = await fn(...inputs.map(([type, text]) => new window[type](Uint8Array.fromBase64(text).buffer)));
    results.push(outputs.map(({ data, shape, dtype }) =>
      ({ type: data.constructor.name, text: new Uint8Array(data.buffer).toBase64(), shape, dtype })));
  }
  fn.dispose();
  return [fn.backend, results];
}"""
_PRELUDE = """
  const { load } = await import(url);
  const floats = (...values) => Float32Array.from(values);
  const listed = (outputs) => outputs.map(({ data }) => [...data]);
  const refusal = (promise) => promise.then(() => "no error", (error) => `${error.name}: ${error.message}`);
  // Runs `work` while `owner[name]` is replaced by what `change` makes of it.
  const patching = async (owner, name, change, work) => {
    const original = owner[name];
    owner[name] = change(original);
    try { return await work(); } finally { owner[name] = original; }
  };
  const spying = (owner, name, seen, work) => patching(
    owner, name, (original) => function (...args) { return seen[seen.push(original.apply(this, args)) - 1]; }, work);
  // Returns how often `work` moves data from the GPU to the page.
  const readsIn = async (work) => {
    const seen = [];
    await spying(GPUBuffer.prototype, "mapAsync", seen, () =>
      spying(WebGL2RenderingContext.prototype, "readPixels", seen, work));
    return seen.length;
  };
"""
_TYPED_ARRAYS = {
    "bool": "Uint8",
    "int64": "BigInt64",
    "uint64": "BigUint64",
    "complex64": "Float32",
    "complex128": "Float64",
}


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        """Requests are not worth a line each."""


def _installed():
    """Yield where Windows and macOS keep browsers, which is not on PATH."""
    if sys.platform == "win32":
        for folder, name in (("Chromium", "chrome"), ("Google/Chrome", "chrome"), ("Microsoft/Edge", "msedge")):
            for root in filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"))):
                yield Path(root, folder, "Application", f"{name}.exe")
    if sys.platform == "darwin":
        for name in ("Chromium", "Google Chrome", "Microsoft Edge"):
            for root in (Path("/"), Path.home()):
                yield root / "Applications" / f"{name}.app" / "Contents" / "MacOS" / name


def find_browser():
    """Return the path of Chromium, or of a browser that is built on it."""
    if chosen := os.environ.get("CHROMIUM"):
        return shutil.which(chosen)
    on_path = map(shutil.which, ("chromium", "chromium-browser", "google-chrome", "microsoft-edge"))
    return next((str(path) for path in [*_installed(), *on_path] if path and Path(path).is_file()), None)


@contextmanager
def browser_on(folder):
    """Yield a browser context whose relative addresses lead into `folder`."""
    program = find_browser()
    assert program, "found no Chromium, Chrome or Edge; install one, or set CHROMIUM to its path"
    (folder / "blank.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with (
                sync_playwright() as playwright,
                playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
            ):
                yield browser.new_context(base_url=f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def typed_array(dtype):
    name = np.dtype(dtype).name
    return _TYPED_ARRAYS.get(name, name.capitalize()) + "Array"


def run(page, url, body, backend=None):
    """Return what `body` does, as an async function that has the module's `load`, `backend` and a few helpers."""
    return page.evaluate(f"async ([url, backend]) => {{ {_PRELUDE} {body} }}", [url, backend])


def run_exported(page, url, backend, *calls):
    """Load the module at `url`, call it on each list of NumPy arrays, and return a list of the outputs of each call."""
    given = [[(typed_array(x.dtype), b64encode(x.tobytes()).decode()) for x in map(np.asarray, call)] for call in calls]
    used, results = page.evaluate(_CALL, {"url": url, "backend": backend, "calls": given})
    assert used == backend
    assert all(output["type"] == typed_array(output["dtype"]) for outputs in results for output in outputs)
    return [
        [np.frombuffer(b64decode(o["text"]), o["dtype"]).reshape(o["shape"]) for o in outputs] for outputs in results
    ]
