"""Filter design, which stays SciPy's: its functions take and give a few numbers on the host."""

from importlib.util import find_spec
from typing import Any

from shaderray._scipy.signal.coefficients import designs

NAMES = """
    bessel butter cheby1 cheby2 ellip buttord cheb1ord cheb2ord ellipord iirdesign iirfilter iirnotch iirpeak
    firls firwin firwin2 kaiserord remez savgol_coeffs get_window windows lfilter_zi lfiltic sosfilt_zi
    freqz freqz_sos sosfreqz group_delay bilinear sos2tf sos2zpk tf2sos tf2zpk zpk2sos zpk2tf
""".split()


def available() -> list[str]:
    """Without SciPy none is listed, so that `import *` and `help` still work."""
    return NAMES if find_spec("scipy") else []


def scipys(name: str) -> Any:
    return getattr(designs(name, "filters and windows"), name)
