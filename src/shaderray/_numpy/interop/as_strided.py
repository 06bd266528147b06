"""Keeps `numpy.lib.stride_tricks.as_strided` within memory that exists.

It converts its argument as `numpy.asarray` does, and then reads at the strides it was given, which callers such as
Matplotlib's `plot_surface` take from `x.strides`. In a compact copy those lead to other elements, or past its end.

It does not dispatch, so the calling frame is the one sign of it. To do without that, `strides` would have to differ
from NumPy's, or every `numpy.asarray` of a slice would download all that lies beneath, as any of it may be read.
"""

from inspect import unwrap
from types import FrameType
from typing import Any

from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from shaderray._graph.node import Cell
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import View, contiguous, host_view
from shaderray._runtime.transfers import download

_AS_STRIDED = unwrap(as_strided).__code__


def is_numpys_as_strided(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code is _AS_STRIDED


def within_its_memory(cell: Cell, view: View) -> NDArray[Any]:
    """Return `view` with its own strides, in a download of the whole cell. It is read-only: a write would be lost."""
    whole = contiguous(view.dtype, (cell.node.nbytes // view.dtype.itemsize,))
    memory = download(cell, whole, "conversion to NumPy", Purpose.NUMBERS | Purpose.HANDING_OVER)
    memory.flags.writeable = False
    return host_view(memory, view if view.size else view._replace(offset=min(max(view.offset, 0), memory.size)))
