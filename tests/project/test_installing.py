"""The package as users get it, used from outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from pages import ROOT

_OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"
_EXPORT = "import shaderray as sr; sr.export(sr.tanh, sr.zeros(4, sr.float32)); print(sr.__file__)"


def pip(command, *arguments):
    subprocess.run([sys.executable, "-m", "pip", command, *_OFFLINE, *arguments], check=True)


def as_a_wheel(source):
    pip("wheel", "--wheel-dir", source.parent, source)
    return next(source.parent.glob("shaderray-*-py3-none-any.whl"))


def as_a_git_url(source):
    git = "git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for command in ("init --quiet", "add .", "commit --quiet --message all"):
        subprocess.run([*git, *command.split()], cwd=source, check=True)
    return f"git+{source.as_uri()}"


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.mark.full_only
@pytest.mark.parametrize("packed", [as_a_wheel, as_a_git_url])
def test_an_installed_package_is_whole_and_runs_the_example_and_exports(packed, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip("install", "--no-compile", "--target", site, packed(source))
    shutil.rmtree(source)
    assert files_in(site / "shaderray") == files_in(ROOT / "src" / "shaderray")

    def output(*command):
        variables = os.environ | {"PYTHONPATH": str(site), "SHADERRAY_DEVICE": "cpu"}
        return subprocess.check_output([sys.executable, *command], cwd=tmp_path, env=variables, text=True)

    assert "kernels launched" in output(shutil.copy(ROOT / "examples" / "hillshade.py", tmp_path))
    assert (tmp_path / "hillshade.png").read_bytes().startswith(b"\x89PNG")
    assert output("-c", _EXPORT).startswith(str(site))
    assert {"index.js", "index.d.ts", "index.html"} <= {path.name for path in (tmp_path / "out").iterdir()}
    assert (site / "_shaderray_dask.py").is_file()
    assert "check" in output(next((site / "bin").glob("shaderray*")), "--help")  # Python can run Windows' .exe too
