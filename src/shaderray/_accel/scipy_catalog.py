"""What the accelerator knows of SciPy's functions. `scipy.special` needs no entry: its ufuncs dispatch."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from shaderray._accel import costs
from shaderray._accel.catalog import Kind, Routine, routine_for
from shaderray._accel.costs import Estimate


def _each(module: str, names: str, estimate: Estimate) -> dict[str, Estimate]:
    return {f"scipy.{module}.{name}": estimate for name in names.split()}


_TRANSFORMS = " ".join(
    f"{i}{name}" for i in ("", "i") for name in "fft fft2 fftn rfft rfft2 rfftn dct dctn dst dstn".split()
)

FUNCTIONS = {
    **_each("fft", _TRANSFORMS, costs.fourier),
}


def of_function(path: str, real: Callable[..., Any]) -> Routine:
    module, _, name = path.rpartition(".")
    ours = getattr(import_module(f"shaderray.{module}"), name)
    return routine_for(path.removeprefix("scipy."), (Kind.COMPUTING, FUNCTIONS[path]), real, ours)
