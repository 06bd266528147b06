"""Lays out a folder from which a page can start Pyodide, with NumPy and this checkout's shaderray, and no network.

Pyodide comes from npm, and the wheels for it from pip. Both are fetched once, into node_modules.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parent.parent
PYODIDE = ROOT / "node_modules" / "pyodide"
NUMPY = "numpy==2.6.0"

_WHEELS = ROOT / "node_modules" / ".cache" / "pyodide-wheels"
_RUNTIME = "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"
_START = """import { loadPyodide } from "./pyodide.mjs";

export async function start(options) {
  const pyodide = await loadPyodide(options);
  const address = (name) => new URL(name, import.meta.url).href;
  await pyodide.loadPackage(WHEELS.map(address), { messageCallback() {} });
  const sources = await (await fetch(address("sources.zip"))).arrayBuffer();
  pyodide.unpackArchive(sources, "zip", { extractDir: pyodide.runPython("import site; site.getsitepackages()[0]") });
  return pyodide;
}
"""


def wheels(requirement):
    """Return the wheels that Pyodide needs for a requirement."""
    info = json.loads((PYODIDE / "pyodide-lock.json").read_text(encoding="utf-8"))["info"]
    platform = f"pyemscripten_{info['abi_version']}_{info['arch']}"
    folder = _WHEELS / platform / requirement
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            wanted = "--only-binary", ":all:", "--platform", platform, "--python-version", info["python"]
            pip = sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"
            subprocess.run([*pip, *wanted, "--dest", Path(draft, "wheels"), requirement], check=True)
            if not folder.exists():  # another process may have been quicker
                Path(draft, "wheels").rename(folder)
    return sorted(folder.glob("*.whl"))


def lay_out(folder, requirements=(), sources=()):
    """Fill `folder`. Its start.js exports `start()`, which returns Pyodide with all of that installed.

    Each of `sources` is a folder whose modules are to be importable too.
    """
    if not PYODIDE.exists():
        npm = shutil.which("npm") or sys.exit("This needs npm on PATH, to fetch Pyodide.")
        subprocess.run([npm, "install", "--no-audit", "--no-fund"], cwd=ROOT, check=True)
    packages = [wheel for requirement in (NUMPY, *requirements) for wheel in wheels(requirement)]
    folder.mkdir(parents=True, exist_ok=True)
    for path in [*packages, *(PYODIDE / name for name in _RUNTIME)]:
        shutil.copy(path, folder)
    with ZipFile(folder / "sources.zip", "w") as archive:
        for root in (ROOT / "src", *sources):
            for path in root.rglob("*.*"):
                if path.is_file() and "__pycache__" not in path.parts:
                    archive.write(path, path.relative_to(root))
    names = json.dumps([path.name for path in packages])
    (folder / "start.js").write_text(_START.replace("WHEELS", names), encoding="utf-8")
