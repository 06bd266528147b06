"""The exceptions and the warning that are shaderray's own."""

import os
import sys
import warnings

ADVICE = (  # for whatever we lack
    "to use NumPy's on the host, convert the arrays with numpy.asarray, "
    "or run the plain NumPy program under `python -m shaderray.accel`"
)
SCIPYS_ADVICE = ADVICE.replace("NumPy's", "SciPy's")


class DeviceError(RuntimeError):
    """There is no such device, or it was lost."""

    __module__ = "shaderray"


class CompileError(DeviceError):
    """The driver refused a shader. The message is its compiler's."""


class GoneError(DeviceError):
    """Values are needed that are no longer on their device."""


class ForkError(DeviceError):
    """A forked child used a driver of its parent's."""


class PerformanceWarning(RuntimeWarning):
    """Work is emulated, or runs in software."""

    __module__ = "shaderray"


def warn_performance(message: str) -> None:
    warn_user(message, PerformanceWarning)


def warn_user(message: str, category: type[Warning]) -> None:
    """Warn from the line of the caller's that led here."""
    package = os.path.dirname(__file__)
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
