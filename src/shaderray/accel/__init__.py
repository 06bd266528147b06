"""The accelerator: any NumPy program, unchanged, with its large numeric work on the GPU.

Run `python -m shaderray.accel script.py`, or `%load_ext shaderray.accel`, or `import shaderray.accel.numpy as np`.
"""

import typing as _typing

from shaderray._accel import imports as _imports
from shaderray._accel.mirrors import mirrored as _mirrored
from shaderray._accel.reporting import report
from shaderray._pickled import name_publicly as _name_publicly

__all__ = ["load_ipython_extension", "numpy", "report", "unload_ipython_extension"]

_name_publicly(globals(), __name__)


def load_ipython_extension(shell: _typing.Any) -> None:
    """Serve `%load_ext shaderray.accel`. NumPy's modules are accelerated even if the session has imported them."""
    if _imports.install():
        shell.user_ns.update({name: _mirrored(value) for name, value in shell.user_ns.items()})


def unload_ipython_extension(shell: _typing.Any) -> None:
    """Serve `%unload_ext shaderray.accel`: later imports give NumPy itself."""
    _imports.uninstall()
