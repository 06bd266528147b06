"""shaderray under Pyodide, in a page and in a worker. What runs there is in helpers/pyodide_side."""

import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from functools import cache
from hashlib import sha256

import numpy as np
import pytest
from playwright.sync_api import Error, expect

from pages import ROOT, snippets_in
from pyodide_sessions import PLACES, Session, lay_out, lay_out_for_tests

_NO_JSPI = "delete WebAssembly.Suspending; delete WebAssembly.promising;"
_NO_WEBGL = "OffscreenCanvas.prototype.getContext = () => null;"
_PIXELS = "(canvas) => new Uint8Array(canvas.getContext('2d').getImageData(0, 0, 256, 256).data.buffer).toBase64()"


@pytest.fixture(scope="module")
def base(site):
    lay_out_for_tests(site / "pyodide")
    return "/pyodide"


@pytest.fixture(scope="module")
def session_in(browser, base):
    @cache
    def session_in(place):
        opened.append(session := Session(browser, base, place))
        session.run("import behaviour")
        return session

    opened = []
    yield session_in
    for session in opened:
        session.page.close()


@pytest.fixture(params=PLACES)
def place(request):
    return request.param


@pytest.fixture
def there(session_in, place):
    return session_in(place)


def test_check_passes(there, place, backend, full):
    share = (0, 1) if full else ({"page": 0, "worker": 34}[place] + (backend == "webgl"), 35)
    assert there.call("results", "check", backend, share) == []


def test_every_family_agrees_with_numpy(there, place, backend, full):
    assert there.call("results", "families", backend, (0, 1) if full else (PLACES.index(place), 2)) == []


def test_large_integers_become_the_nearest_floats(session_in, backend):
    session_in("page").call("results", "casts", backend)


def test_a_gradient(there, backend):
    assert there.call("results", "gradient", backend) == []


def test_the_accelerators_module(there, place):
    there.call("results", "accelerator", {"page": "webgl", "worker": "webgpu"}[place])


def test_random_programs(there, place, backend, full):
    first = 100 * PLACES.index(place)
    assert there.call("results", "random_programs", backend, [*range(first, first + (100 if full else 3))]) == []


@pytest.mark.parametrize(
    "name",
    [
        "a_batch_is_one_call",
        "transfers_keep_every_byte",
        "nothing_leaks",
        "tasks_take_turns",
        "a_refused_shader_raises",
        "a_full_memory_raises",
        "a_lost_device_raises_and_opens_again",
    ],
)
def test_behaviour(there, backend, name):
    there.call("behaviour", name, backend)


def test_an_error_in_a_users_kernel_names_its_line(session_in):
    session_in("page").call("behaviour", "an_error_in_a_users_kernel_names_its_line")


def test_the_default_is_webgpu(there):
    assert there.call("behaviour", "default")[0] == "webgpu"


def test_where_python_cannot_wait_webgpu_says_so_and_works_on_later(there):
    there.run("import shaderray as sr; x = sr.asarray([1, 2], device='webgpu') + 1")
    with pytest.raises(Error, match=r"DeviceError: .* JSPI"):
        there.run("x.tolist()", can_wait=False)
    assert there.run("str(x.tolist())") == "[2, 3]"
    assert there.run("str((x.to_device('webgl') + 1).tolist())") == "[3, 4]"
    assert there.call("behaviour", "default", can_wait=False)[0] == "webgl"


@pytest.mark.full_only
@pytest.mark.parametrize(("preamble", "kind"), [(_NO_JSPI, "webgl"), (_NO_JSPI + _NO_WEBGL, "cpu")])
def test_the_default_of_a_lesser_browser(browser, base, preamble, kind):
    session = Session(browser, base, "page", preamble)
    with session.page:
        found, warned = session.call("behaviour", "default")
    assert found == kind
    assert kind == "webgl" or "found no GPU" in warned[0]


@pytest.mark.full_only
def test_the_wheel_installs_as_the_docs_say(browser, folder, tmp_path):
    lay_out(folder, ["micropip==0.11.1"])
    lock = json.loads((folder / "pyodide-lock.json").read_text())
    for wheel in folder.glob("*.whl"):  # these stand for the packages of Pyodide's own distribution
        name, version, *_ = wheel.name.split("-")
        facts = {"file_name": wheel.name, "version": version, "sha256": sha256(wheel.read_bytes()).hexdigest()}
        lock["packages"][name] |= facts
    (folder / "pyodide-lock.json").write_text(json.dumps(lock))
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    offline = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"
    subprocess.run([sys.executable, "-m", "pip", "wheel", *offline, "--wheel-dir", folder, tmp_path], check=True)
    (snippet,) = snippets_in("js", ROOT / "docs" / "pyodide.md")
    (folder / "main.js").write_text(f'import {{ loadPyodide }} from "./pyodide.mjs";\n{snippet}export default total;')
    (folder / "index.html").write_text("<!doctype html>")
    with browser.new_page() as page:
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.goto(f"/{folder.name}/index.html")
        total = page.evaluate("async () => (await import('./main.js')).default")
    assert total == pytest.approx(np.tanh(np.arange(100_000)).sum(), rel=1e-6)


@pytest.fixture
def playground(browser, tmp_path):
    command = sys.executable, ROOT / "examples" / "playground.py", "--port", "0"
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server,
        browser.new_page() as page,
    ):
        try:
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            yield page
        finally:
            server.terminate()  # a job in the background ignores SIGINT


def test_the_playground_draws_what_numpy_computes(playground):
    def run(code, ending):
        playground.get_by_label("Python code").fill(code)
        playground.get_by_role("button", name="Run").click()
        expect(playground.locator("#status")).to_contain_text(ending, timeout=300_000)

    expect(playground.locator("#status")).to_contain_text("on webgpu", timeout=300_000)
    code = playground.get_by_label("Python code").input_value().replace("while True", "for _ in range(2)")
    run(code, "Finished")
    exec(code.replace("import shaderray", "import numpy"), names := {})
    expected = np.clip([*names["frames"]()][-1], 0, 1) * 255
    pixels = np.frombuffer(b64decode(playground.locator("canvas").evaluate(_PIXELS)), "u1").reshape(256, 256, 4)
    assert abs(pixels[..., :3] - expected).max() < 0.6
    assert expected.std() > 10
    run("def frames():\n    yield int('<b>one</b>')", "line 2, in frames\n    yield int('<b>one</b>')")
    run("frames = lambda: [[1, 2]]", "a frame has the shape")


@pytest.mark.full_only
def test_the_benchmark_runs():
    command = sys.executable, ROOT / "benchmarks" / "in_pyodide.py", "--calls", "20", "--runs", "1"
    printed = subprocess.check_output(command, text=True)
    assert printed.count("from import to a first result") == printed.count("one-operation") == 2
