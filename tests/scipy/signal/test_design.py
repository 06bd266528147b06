"""The functions that design filters are SciPy's own."""

import subprocess
import sys

import scipy.signal

import shaderray as sr
from shaderray._scipy.signal import design
from shaderray.scipy import signal

from support import assert_close, moderate


def test_each_is_scipys_object():
    assert all(getattr(signal, name) is getattr(scipy.signal, name) for name in design.NAMES)
    assert set(design.NAMES) <= set(dir(signal)) & set(signal.__all__)


def test_a_program_needs_only_our_module(on_cpu):
    x, sos = moderate(200, "f8"), signal.butter(4, 0.2, output="sos")
    found = signal.sosfilt(sos, sr.asarray(x) * signal.windows.hann(200), zi=signal.sosfilt_zi(sos))[0]
    assert_close(found, scipy.signal.sosfilt(sos, x * signal.windows.hann(200), zi=signal.sosfilt_zi(sos))[0], 32)


def output(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_scipy_is_not_imported_before_the_first_use():
    assert output("import sys, shaderray.scipy.signal; print('scipy' in sys.modules)").stdout == "False\n"


def test_without_scipy_the_error_names_the_extra():
    done = output(
        "import sys; sys.modules['scipy'] = None\n"
        "from shaderray.scipy.signal import *; print(welch.__name__)\n"
        "from shaderray.scipy.signal import butter"
    )
    assert done.stdout == "welch\n"
    assert "ImportError: butter: SciPy is needed to design filters and windows; install shaderray[scipy]" in done.stderr
