"""Every snippet in the README and the docs. Those in JavaScript run in tests/browser."""

import json
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from distributed import Client, LocalCluster

import shaderray as sr
from shaderray._cli.main import main

from onnx_files import parsed, saved
from pages import PAGES, ROOT, snippets, snippets_in
from systems import CAN_LINK
from tensorflowjs import PUBLISHED

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# What makes a long command short. Of two values for an option, the later one counts.
SHORTER = {
    "benchmarks/run.py": "--tables peers --rows slice --scale 0.02 --no-peers",
    "tests/random_programs.py": "--processes 1",
    "tools/accuracy.py": "--only sqrt --count 100 --jobs 1",
}


@each_page
def test_the_links_and_the_scripts_of_a_page_exist(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\(([\w./-]+\.\w+|(?=#))#?([\w-]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], f"{path}#{anchor}"
    for path in re.findall(r"\b(?:benchmarks|examples|tests|tools)/[\w/]+\.(?:py|txt)", text):
        assert (ROOT / path).exists(), path


@each_page
def test_no_snippet_is_in_a_language_that_nothing_runs(page):
    allowed = {"python", "sh", "text", *["js"] * (page.stem in ("export", "pyodide"))}  # text is printed output
    assert {language for language, _ in snippets(page)} <= allowed


@each_page
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"sr": sr, "np": np}
    with sr.default_device("webgpu"):
        for snippet in snippets_in("python", page):
            exec(snippet, names)


def _provide_models(folder):
    text = "f (int64[1, N] ids, int64[1, N] attention_mask) => (int64[1, N] y) { y = Mul(ids, attention_mask) }"
    saved(parsed(text), folder)
    for name in ("ids", "mask"):
        np.save(folder / name, np.ones((1, 5), "i8"))
    shutil.copytree(PUBLISHED["esrgan-x2"].parent, folder, dirs_exist_ok=True)


def _set_up_and_run(task):
    """Run tools/run.py, but for its installers, which need the network, and for pytest, which is running."""
    tool = runpy.run_path(str(ROOT / "tools" / "run.py"))["main"]
    stubs = {"run": (run := mock.Mock()), "install": mock.Mock(), "succeeds": mock.Mock(), "PYTHON": sys.executable}
    with (
        mock.patch.dict(tool.__globals__, stubs),
        mock.patch("sys.argv", ["run.py", task]),
        mock.patch.dict("os.environ"),
    ):
        tool()
    subprocess.run([*run.call_args.args, *["--version"] * (task == "test")], check=True)


def _start_workers(line):
    """Let a scheduler on this machine see the workers come, each with a device. There are two at most, on one GPU."""
    here = "127.0.0.1"
    with LocalCluster(n_workers=0, host=here, dashboard_address=f"{here}:0") as cluster, Client(cluster) as client:
        line = line.replace("SCHEDULER", f"{cluster.scheduler_address} --host {here} --no-dashboard")
        line = line.replace("dask worker", f"{shlex.quote(sys.executable)} -m dask worker")
        line = line.replace("--nworkers 4", "--nworkers 2").replace("webgpu:1", "webgpu:0")
        with subprocess.Popen(line, shell=True, start_new_session=True) as shell:
            try:
                client.wait_for_workers(2 if "--nworkers" in line else 1, timeout=120)
                found = client.run(lambda: os.environ["SHADERRAY_DEVICE"])
            finally:
                os.killpg(shell.pid, signal.SIGKILL)
    assert set(found.values()) == {"webgpu:0" if "webgpu" in line else "cpu:0"}


def _run(line, folder, full):
    match words := shlex.split(line, comments=True):
        case ["dask", "worker", *_] | [_, "dask", "worker", *_]:
            if full and os.name == "posix":  # the line is for a POSIX shell
                _start_workers(line)
        case ["python", "examples/hillshade_cluster.py", "--kill"]:
            pass  # dask/test_worker.py runs just this, on a smaller grid
        case ["python", "examples/playground.py"]:
            pass  # it never ends; browser/test_pyodide.py runs it
        case ["shaderray", *arguments]:
            _provide_models(folder)
            assert main(arguments) == 0
        case ["python3", "tools/run.py", task]:
            _set_up_and_run(task)
        case ["python", "benchmarks/chart.py", results, chart]:  # it needs a peer's time, and they all need CUDA
            timed = json.loads(Path(results).read_text())
            timed["tables"]["peers"]["rows"]["slice"]["CuPy"] = 1.0
            Path(results).write_text(json.dumps(timed))
            subprocess.run([sys.executable, ROOT / words[1], results, chart], check=True)
        case ["python", "-m", "shaderray.accel", *_]:
            (folder / "script.py").write_text("import numpy as np\nassert np.ones(10**6).base is None")
            subprocess.run([sys.executable, *words[1:]], check=True)
        case ["python", script, *arguments]:
            arguments = ["2" if word == "20000" else word for word in arguments]  # the number of random programs
            subprocess.run([sys.executable, ROOT / script, *arguments, *SHORTER.get(script, "").split()], check=True)
        case ["npm", "install", package]:
            assert package in json.loads((ROOT / "package.json").read_text())["devDependencies"]
            if not CAN_LINK:
                pytest.skip("this user may not make symbolic links")
            (folder / "node_modules").symlink_to(ROOT / "node_modules", target_is_directory=True)
        case [*_, "--xfails-file", path]:  # the Array API's suite is no package, so it is not installed
            assert Path(path.replace("PATH/TO", str(ROOT))).is_file()
        case _:
            pytest.fail(f"nothing runs `{line}`")


@pytest.mark.parametrize("page", [page for page in PAGES if snippets_in("sh", page)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, monkeypatch, full):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHADERRAY_DEVICE", "cpu")
    (tmp_path / "docs").mkdir()
    with sr.default_device("cpu"):
        for line in "".join(snippets_in("sh", page)).replace("\\\n", " ").splitlines():
            _run(line, tmp_path, full)
