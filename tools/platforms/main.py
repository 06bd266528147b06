"""Tries the drivers and shader compilers of GPUs that this machine does not have. Needs Debian 12, and root."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import downloads
import wine
from downloads import LIBRARIES

HERE = Path(__file__).resolve().parent
TRIALS = "tools/platforms/trials.py"
CHECK = "-c", "import sys; from shaderray._cli.main import main; sys.exit(main())", "check"
SYSTEM_DRIVERS = Path("/usr/share/vulkan/icd.d")


def run(*command, **settings):
    """Show a command's output. Return whether it succeeded, and its last line."""
    environment = os.environ | {"XDG_RUNTIME_DIR": tempfile.gettempdir()} | {k: str(x) for k, x in settings.items()}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=wine.ROOT, env=environment, **options) as process:
        last = ""
        for line in process.stdout:
            print(line, end="", flush=True)
            last = line.strip() or last
    return process.returncode == 0, last


def on_windows(*arguments, **settings):
    with wine.windows() as python:
        return run(*python, *arguments, **settings)


def d3d12(only):
    yield "check", on_windows(*CHECK, "webgpu:0")


def fxc(only):
    yield "kernels", on_windows(TRIALS, "fxc", only)


def programs(only):
    yield "random programs", on_windows("tests/random_programs.py", "200", "--brief", "--devices", "webgpu:0")


def dxc(only):
    compiler = downloads.microsoft_compilers() / "dxcompiler.dll"
    yield "HLSL", on_windows(TRIALS, "dxc", only, DXC=f"Z:{compiler}")


def intel(only):
    headers = downloads.drm_headers() / "usr/include"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "intel_kernel.so")
        includes = f"-I{headers}", f"-I{headers}/libdrm"
        compiler = downloads.program("gcc", "gcc", "libc6-dev")
        downloads.call(compiler, "-shared", "-fPIC", *includes, "-o", library, HERE / "intel_kernel.c")
        settings = {
            "VK_ICD_FILENAMES": SYSTEM_DRIVERS / "intel_icd.x86_64.json",
            "LD_PRELOAD": library,
            "INTEL_NO_HW": 1,
            "INTEL_DEBUG": "cs",
            "MESA_SHADER_CACHE_DISABLE": "true",
            "NODEVICE_SELECT": 1,
            "__EGL_VENDOR_LIBRARY_FILENAMES": "",  # or Mesa's GL would find the GPU too
        }
        yield "Xe", run(sys.executable, TRIALS, "intel", only, **settings)


def amd(only):
    root = downloads.amd_driver()
    settings = {
        "VK_ICD_FILENAMES": root / "usr/share/vulkan/icd.d/radeon_icd.json",
        "LD_LIBRARY_PATH": root / LIBRARIES,
        "LD_PRELOAD": root / LIBRARIES / "libamdgpu_noop_drm_shim.so",
        "RADV_DEBUG": "shaderstats,nocache",
        "__EGL_VENDOR_LIBRARY_FILENAMES": "",
    }
    for gpu in ("renoir", "navi21"):
        yield gpu, run(sys.executable, TRIALS, "amd", only, AMDGPU_GPU_ID=gpu, **settings)


def _values(only, **settings):
    return run(sys.executable, TRIALS, "values", only, **settings)


def subgroups(only):
    lavapipe = partial(_values, only, VK_ICD_FILENAMES=SYSTEM_DRIVERS / "lvp_icd.x86_64.json")
    for size in (4, 8, 16):
        yield f"of {size}", lavapipe(LP_NATIVE_VECTOR_WIDTH=32 * size)


def misreporting(only):
    driver = downloads.new_lavapipe() / "share/vulkan/icd.d/lvp_icd.x86_64.json"
    yield "32 claimed, 16 used", _values(only, VK_ICD_FILENAMES=driver, LP_NATIVE_VECTOR_WIDTH=1024)


def desktop_gl(only):
    as_on_macos = {
        "MESA_GL_VERSION_OVERRIDE": "4.1",
        "MESA_GLSL_VERSION_OVERRIDE": "410",
        "MESA_EXTENSION_OVERRIDE": "-GL_ARB_ES3_compatibility",
    }
    yield "without GLSL ES", run(sys.executable, *CHECK, "webgl", **as_on_macos)


def firefox(only):
    browser = downloads.program("firefox-esr", "firefox-esr")
    with wine.screen() as display:
        settings = {"DISPLAY": display, "VK_ICD_FILENAMES": SYSTEM_DRIVERS / "lvp_icd.x86_64.json"}
        for backend in ("webgpu", "webgl"):
            yield backend, run(sys.executable, HERE / "firefox.py", browser, backend, only, **settings)


def pyodide(only):
    browser = downloads.program("firefox-esr", "firefox-esr")
    downloads.program("npm", "npm")
    with wine.screen() as display:
        yield "webgl in Firefox", run(sys.executable, HERE / "firefox_pyodide.py", browser, only, DISPLAY=display)


PLATFORMS = {
    platform.__name__.replace("_", "-"): platform
    for platform in (intel, amd, subgroups, misreporting, desktop_gl, firefox, pyodide, dxc, d3d12, fxc, programs)
}


def main():
    parser = argparse.ArgumentParser(prog="run.py platforms", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(PLATFORMS)}; by default all")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run just the cases whose names match")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PLATFORMS):
        parser.error(f"no platform is named {' or '.join(sorted(unknown))}; the names are {', '.join(PLATFORMS)}")
    rows = []
    for name in options.names or PLATFORMS:
        print(f"\n== {name}", flush=True)
        try:
            for part, outcome in PLATFORMS[name](options.only):
                rows.append((name, part, *outcome))
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            rows.append((name, "setting up", False, str(error)))
    print()
    for name, part, has_passed, summary in rows:
        print(f"{name:14}{part:21}{'ok' if has_passed else 'MISS':6}{summary}")
    return not all(has_passed for _, _, has_passed, _ in rows)


if __name__ == "__main__":
    sys.exit(main())
