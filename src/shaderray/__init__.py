"""NumPy on any GPU: array expressions, compiled to WebGPU and WebGL shaders."""

import typing as _typing

from shaderray import _dask as _dask
from shaderray import emath as emath
from shaderray import fft as fft
from shaderray import image as image
from shaderray import lib as lib
from shaderray import linalg as linalg
from shaderray import models as models
from shaderray import nn as nn
from shaderray import random as random
from shaderray import special as special
from shaderray._array.assignment import *
from shaderray._array.conversion import *
from shaderray._array.missing_names import lazy_modules as _lazy_modules
from shaderray._array.ndarray import *
from shaderray._array.ufuncs import *
from shaderray._errors import DeviceError as DeviceError
from shaderray._errors import PerformanceWarning as PerformanceWarning
from shaderray._numpy.constants import *
from shaderray._numpy.creation.arrays import *
from shaderray._numpy.creation.diagonals import *
from shaderray._numpy.creation.from_data import *
from shaderray._numpy.creation.grids import *
from shaderray._numpy.creation.logarithmic import *
from shaderray._numpy.errorstate import *
from shaderray._numpy.execution import *
from shaderray._numpy.indexing.choose_put import *
from shaderray._numpy.indexing.gather import *
from shaderray._numpy.indexing.iterators import *
from shaderray._numpy.indexing.masks import *
from shaderray._numpy.indexing.where_clip import *
from shaderray._numpy.inspection import *
from shaderray._numpy.interop.host import *
from shaderray._numpy.interop.protocols import *
from shaderray._numpy.io.files import *
from shaderray._numpy.io.pickling import _restore as _restore  # every pickle names this path
from shaderray._numpy.io.printing import *
from shaderray._numpy.linalg.dot_products import *
from shaderray._numpy.linalg.einsum import *
from shaderray._numpy.manipulation.along_axis import *
from shaderray._numpy.manipulation.joining import *
from shaderray._numpy.manipulation.padding import *
from shaderray._numpy.manipulation.rearranging import *
from shaderray._numpy.manipulation.shapes import *
from shaderray._numpy.manipulation.splitting import *
from shaderray._numpy.manipulation.trimming import *
from shaderray._numpy.math.arithmetic import *
from shaderray._numpy.math.bits import *
from shaderray._numpy.math.comparisons import *
from shaderray._numpy.math.complex_parts import *
from shaderray._numpy.math.interpolation_calculus import *
from shaderray._numpy.math.rounding import *
from shaderray._numpy.math.transcendental import *
from shaderray._numpy.math.windows import *
from shaderray._numpy.polynomial.descending import *
from shaderray._numpy.reductions.cumulative import *
from shaderray._numpy.reductions.nanfunctions import *
from shaderray._numpy.reductions.sums_extremes import *
from shaderray._numpy.sorting.sets import *
from shaderray._numpy.sorting.sorts import *
from shaderray._numpy.statistics.averages import *
from shaderray._numpy.statistics.histograms import *
from shaderray._numpy.statistics.quantiles import *
from shaderray._numpy.user_kernels.wgsl import *
from shaderray._pickled import fix_paths as _fix_paths
from shaderray._transforms.export.function import *
from shaderray._transforms.grad.functions import *
from shaderray._transforms.jit.function import *
from shaderray._transforms.vmap.function import *

__version__ = "0.1.0"

_fix_paths()

if _typing.TYPE_CHECKING:
    from shaderray import polynomial as polynomial
    from shaderray import scipy as scipy
    from shaderray import testing as testing
    from shaderray import typing as typing
else:  # type checkers would accept any name if they saw this, and they know no other name for TYPE_CHECKING
    __getattr__, __dir__ = _lazy_modules(__name__, ("polynomial", "scipy", "testing", "typing"))
