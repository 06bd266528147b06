"""Sets up a fresh machine that has only Python, and then runs the example, the tests, the linters or other platforms.

Packages go into .venv and node_modules in the checkout. Further arguments are passed on to the task.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / "python"

INSTALLERS = {
    "apt-get": "apt-get update && apt-get install -y",
    "dnf": "dnf install -y",
    "pacman": "pacman -S --needed --noconfirm",
}
# Mesa's Vulkan and EGL drivers, which render in software where there is no GPU.
DRIVERS = {
    "apt-get": "mesa-vulkan-drivers libvulkan1 libegl1 libgl1 libgl1-mesa-dri",
    "dnf": "mesa-vulkan-drivers vulkan-loader mesa-libEGL mesa-libGL mesa-dri-drivers",
    "pacman": "vulkan-swrast vulkan-icd-loader mesa",
}


def run(*command, **options):
    if status := subprocess.run(command, **options).returncode:
        sys.exit(status)


def install(extra):
    if not shutil.which("pip", path=BIN):
        venv.create(BIN.parent, with_pip=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f"{ROOT}[{extra}]")


def succeeds(*command, **options):
    return subprocess.run(command, capture_output=True, **options).returncode == 0


def has_shader_devices():
    return succeeds(PYTHON, "-c", "import shaderray as sr; sr.stats('webgpu'); sr.stats('webgl')")


def has_browser():
    return succeeds(PYTHON, "-c", "import chromium; assert chromium.find_browser()", cwd=ROOT / "tests" / "helpers")


def install_system(what, packages):
    line = next((f"{line} {packages[name]}" for name, line in INSTALLERS.items() if shutil.which(name)), None)
    if line is None or sys.platform != "linux":
        sys.exit(f"This needs {what}; install that, and try again.")
    if os.geteuid() == 0:
        run("sh", "-c", line)
    elif shutil.which("sudo") and succeeds("sudo", "-n", "true"):
        run("sudo", "sh", "-c", line)
    else:
        sys.exit(f"This needs {what}. Install that with:\nsudo sh -c {shlex.quote(line)}")


def install_program(name):
    if not shutil.which(name):
        install_system(f"{name} on PATH", dict.fromkeys(INSTALLERS, name))


def install_drivers():
    if not has_shader_devices():
        install_system(f"drivers for WebGPU and OpenGL 3.3 (see `{BIN / 'shaderray'} info`)", DRIVERS)


def npm(*arguments):
    run(shutil.which("npm"), *arguments, "--no-audit", "--no-fund", cwd=ROOT)


def install_with_npm(extra):
    install_program("npm")
    with ThreadPoolExecutor() as pool:
        installing = pool.submit(npm, "install")
        install(extra)
    installing.result()


def example(arguments):
    install("examples")
    run(PYTHON, ROOT / "examples" / "hillshade.py", *arguments)


def test(arguments):
    install_with_npm("test")
    install_drivers()
    if not has_browser():
        install_system("Chromium, Chrome or Edge, or its path in CHROMIUM", dict.fromkeys(INSTALLERS, "chromium"))
    install_program("git")
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # each core has a process, and idle threads of BLAS would spin
    run(PYTHON, "-m", "pytest", "-q", "-n", "auto", *arguments, cwd=ROOT)


def lint(_):
    install_with_npm("lint")
    for tool, *arguments in (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",)):
        run(BIN / tool, *arguments, cwd=ROOT)
    npm("run", "lint")


def platforms(arguments):
    install("platforms")
    install_drivers()
    run(PYTHON, ROOT / "tools" / "platforms" / "main.py", *arguments)


def main():
    tasks = {"example": example, "test": test, "lint": lint, "platforms": platforms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything has checked the version
        sys.exit("shaderray needs Python 3.11 or later")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process of the tests would compile shaderray again
    os.environ["PYTHONUTF8"] = "1"  # on Windows, text files and pipes would be in the local code page
    tasks[options.task](options.arguments)


if __name__ == "__main__":
    main()
