"""Runs Python for Windows under Wine, whose Direct3D 12 is Microsoft's FXC, then vkd3d, then lavapipe."""

import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import downloads
from downloads import CACHE, cached, program

ROOT = Path(__file__).resolve().parents[2]


@contextmanager
def screen():
    """Yield the name of a display that shows nowhere."""
    command = program("Xvfb", "xvfb"), "-displayfd", "1", "-nolisten", "tcp"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def _inside(drive, display, *command):
    """Return a command line that runs `command` in Wine's own Debian. Its mounts and processes end with it."""
    root, python = downloads.wine_root(), downloads.windows_python()
    settings = {
        "DISPLAY": display,
        "PYTHONPATH": f"Z:{ROOT}/src",
        "PYTHONPYCACHEPREFIX": f"Z:{drive}/bytecode",
        "PYTHONUTF8": 1,
        "VK_DRIVER_FILES": "/usr/share/vulkan/icd.d/lvp_icd.json",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;ucrtbase,d3dcompiler_47=n,b",
        "WINEPATH": f"Z:{python}/Library/bin",
        "WINEPREFIX": drive,
        "XDG_CACHE_HOME": drive,
        "XDG_RUNTIME_DIR": "/tmp",
    }
    steps = [("mount", "--mkdir", "--types", "tmpfs", "none", root / "tmp")]
    steps += [("mount", "--mkdir", "--bind", folder, f"{root}{folder}") for folder in ("/dev", "/proc", CACHE, ROOT)]
    steps += [("chroot", root, "env", f"--chdir={ROOT}", *(f"{name}={x}" for name, x in settings.items()), *command)]
    script = " && ".join(shlex.join(map(str, step)) for step in steps) + ' "$@"'
    return ["unshare", "--mount-proc", "--pid", "--kill-child", "sh", "-c", script, "sh"]


@cached
def windows_drive(drive):
    with screen() as display:
        boot = "/usr/lib/wine/wine64 wineboot --init && /usr/lib/wine/wineserver64 --wait"
        downloads.call(*_inside(drive, display, "dash", "-c", boot), stderr=subprocess.DEVNULL)


@contextmanager
def windows():
    """Yield the command line of Python for Windows. It starts in the checkout."""
    drive = windows_drive()
    with screen() as display:
        yield _inside(drive, display, "/usr/lib/wine/wine64", downloads.windows_python() / "python.exe")
