"""Sets up a fresh machine that has only Python, and then runs the example, the tests or the linters.

Packages go into .venv in the checkout. Further arguments are passed on to the example or to pytest.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / "python"

# Mesa's Vulkan and EGL drivers, which render in software where there is no GPU.
DRIVERS = {
    "apt-get": "apt-get update && apt-get install -y mesa-vulkan-drivers libvulkan1 libegl1 libgl1 libgl1-mesa-dri",
    "dnf": "dnf install -y mesa-vulkan-drivers vulkan-loader mesa-libEGL mesa-libGL mesa-dri-drivers",
    "pacman": "pacman -S --needed --noconfirm vulkan-swrast vulkan-icd-loader mesa",
}


def run(*command, **options):
    if status := subprocess.run(command, **options).returncode:
        sys.exit(status)


def install(extra):
    if not shutil.which("pip", path=BIN):
        venv.create(BIN.parent, with_pip=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f"{ROOT}[{extra}]")


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def has_shader_devices():
    return succeeds(PYTHON, "-c", "import shaderray as sr; sr.stats('webgpu'); sr.stats('webgl')")


def install_drivers():
    line = next((line for manager, line in DRIVERS.items() if shutil.which(manager)), None)
    if line is None:
        run(PYTHON, "-m", "shaderray", "info")
        sys.exit("The tests need a webgpu and a webgl device. Install the drivers named above.")
    if os.geteuid() == 0:
        run("sh", "-c", line)
    elif shutil.which("sudo") and succeeds("sudo", "-n", "true"):
        run("sudo", "sh", "-c", line)
    else:
        sys.exit(f"The tests need Vulkan and EGL drivers. Install them with:\nsudo sh -c {shlex.quote(line)}")


def example(arguments):
    install("examples")
    run(PYTHON, ROOT / "examples" / "hillshade.py", *arguments)


def test(arguments):
    install("test")
    if not has_shader_devices():
        install_drivers()
    run(PYTHON, "-m", "pytest", "-q", "-n", "auto", *arguments, cwd=ROOT)


def lint(_):
    install("lint")
    for tool, *arguments in (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",)):
        run(BIN / tool, *arguments, cwd=ROOT)


def main():
    tasks = {"example": example, "test": test, "lint": lint}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything has checked the version
        sys.exit("shaderray needs Python 3.11 or later")
    tasks[options.task](options.arguments)


if __name__ == "__main__":
    main()
