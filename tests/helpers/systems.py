"""Marks for the tests that need what only some operating systems have."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest


def _can_link():
    with TemporaryDirectory() as folder:
        with suppress(OSError):  # Windows allows it only to administrators, and in developer mode
            Path(folder, "link").symlink_to("nothing")
        return Path(folder, "link").is_symlink()


def on_linux(what):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {what}")


def on_posix(what):
    return pytest.mark.skipif(os.name != "posix", reason=f"Windows lacks {what}")


CAN_LINK = _can_link()
needs_links = pytest.mark.skipif(not CAN_LINK, reason="this user may not make symbolic links")
needs_fork = on_linux("a fork that is safe beside the system's libraries")


def require_higher_precision(dtype):
    """Skip where longdouble is float64, as on Windows and Apple's processors, if `dtype` needs more of a reference."""
    if np.finfo(dtype).bits == 64 and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("longdouble is no more precise than float64 here")
