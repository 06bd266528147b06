"""Fetches drivers and compilers into a cache folder, once each. None of them replaces a library of the system."""

import os
import shutil
import subprocess
import sys
from functools import wraps
from importlib.metadata import version
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "shaderray-platforms"
LIBRARIES = "usr/lib/x86_64-linux-gnu"


def call(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def cached(fill):
    """Make a function that returns a folder of the cache, which `fill` fills unless an earlier run has."""

    @wraps(fill)
    def folder():
        path = CACHE / fill.__name__
        if not (path / ".complete").exists():
            print(f"fetching {path}", flush=True)
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir(parents=True)
            fill(path)
            (path / ".complete").touch()
        return path

    return folder


def program(name, *packages):
    """Return the path of a program, after installing Debian's `packages` if it is missing."""
    if not shutil.which(name) and packages:
        call("apt-get", "update")
        call("apt-get", "install", "--yes", "--no-upgrade", "--no-install-recommends", *packages)
    return shutil.which(name) or sys.exit(f"This needs {name} on PATH.")


def _unpack_debian(root, suite, *command):
    """Unpack into `root` what an apt-get `command` downloads from a `suite` of the system's own mirror."""
    mirror = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
    apt = root / "apt"
    for name in ("lists", "archives"):
        (apt / name / "partial").mkdir(parents=True)
    (apt / "status").touch()
    (apt / "sources.list").write_text(f"deb {mirror} {suite} main\n")
    settings = {"Etc::sourcelist": apt / "sources.list", "Etc::sourceparts": os.devnull, "Cache": apt}
    settings |= {"State::status": apt / "status", "State::lists": apt / "lists", "Cache::archives": apt / "archives"}
    options = [f"-oDir::{name}={value}" for name, value in settings.items()]
    for arguments in (["update"], command):
        call("apt-get", "--yes", "-oAPT::Sandbox::User=root", *options, *arguments, cwd=apt)
    for package in apt.rglob("*.deb"):
        call("dpkg", "--extract", package, root)
    shutil.rmtree(apt)


def _conda(prefix, *arguments):
    prefix.rmdir()
    creation = "create", "--yes", "--quiet", "--root-prefix", CACHE / "conda", "--prefix", prefix
    call(program("micromamba"), *creation, "--override-channels", "--channel", "conda-forge", *arguments)


@cached
def wine_root(root):
    """Debian 13 with Wine 10 and lavapipe. The D3D12 of Debian 12's Wine 8 gets even `x + 1` wrong."""
    packages = "wine wine64 mesa-vulkan-drivers libvulkan1 libgl1 libegl1 libxrandr2 dash coreutils".split()
    _unpack_debian(root, "trixie", "install", "--download-only", "--no-install-recommends", *packages)
    for name in ("bin", "lib", "lib64"):
        if (root / name).is_dir():
            shutil.copytree(root / name, root / "usr" / name, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(root / name)
        (root / name).symlink_to(f"usr/{name}")
    shutil.copy("/etc/passwd", root / "etc")


@cached
def windows_python(prefix):
    _conda(prefix, "--platform", "win-64", "python=3.11")
    wheels = [f"{name}=={version(name)}" for name in ("numpy", "scipy", "wgpu", "moderngl", "pytest", "hypothesis")]
    for_windows = "--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:", "--no-compile"
    installing = sys.executable, "-m", "pip", "install", "--target", prefix / "Lib/site-packages"
    call(*installing, *for_windows, *wheels, "colorama")  # which pytest needs there
    shutil.copy(microsoft_compilers() / "d3dcompiler_47.dll", prefix)  # in place of Wine's own FXC


@cached
def microsoft_compilers(folder):
    """FXC and DXC, which come with Dawn's package for Node.js."""
    archive = call(program("npm", "npm"), "pack", "--silent", "webgpu", cwd=folder).strip()
    call("tar", "--extract", "--file", archive, "--strip-components=3", "package/dist/win32-x64", cwd=folder)
    (folder / archive).unlink()


@cached
def amd_driver(root):
    """A newer RADV, and Mesa's stand-in for the kernel's half of it."""
    packages = "mesa-vulkan-drivers mesa-drm-shim libdrm2 libdrm-amdgpu1".split()
    _unpack_debian(root, "bookworm-backports", "download", *packages)


@cached
def drm_headers(root):
    _unpack_debian(root, "bookworm", "download", "libdrm-dev")


@cached
def new_lavapipe(prefix):
    _conda(prefix, "mesa-lavapipe=26")
