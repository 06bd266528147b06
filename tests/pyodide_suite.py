"""Runs pytest on these tests inside Pyodide, in Chromium. The arguments are pytest's.

python tests/pyodide_suite.py tests/numpy/sorting -k "cpu or webgl"

A test is skipped where it calls a reference that has no wheel there, such as SciPy. One that needs a thread, a process
or a native driver fails.
"""

import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("helpers")))
from chromium import browser_on
from pages import ROOT
from pyodide_sessions import Session, lay_out

_PYTEST = """
import os, site, absent, pytest
os.chdir(os.path.join(site.getsitepackages()[0], "checkout"))
absent.stand_in(
    "scipy mpmath torch psutil pandas sklearn skimage PIL einops".split(),
    lambda reason: "PYTEST_CURRENT_TEST" in os.environ and pytest.skip(reason),
)
options = "-p no:cacheprovider --capture=sys --color=no -W ignore::hypothesis.errors.HypothesisWarning".split()
int(pytest.main([*options, *{!r}]))
"""


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, checkout = Path(name, "site"), Path(name, "sources", "checkout")
        for part in ("tests", "tools"):
            shutil.copytree(ROOT / part, checkout / part)
        shutil.copy(ROOT / "pyproject.toml", checkout)
        requirements = [f"{package}=={version(package)}" for package in ("pytest", "hypothesis")]
        lay_out(folder / "pyodide", requirements, [checkout.parent, ROOT / "tests" / "helpers" / "pyodide_side"])
        with browser_on(folder) as browser:
            browser.on("console", lambda message: message.type == "log" and print(message.text, flush=True))
            return Session(browser, "/pyodide", "page").run(_PYTEST.format(sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(main())
