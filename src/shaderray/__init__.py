"""NumPy on any GPU: array expressions, compiled to WebGPU and WebGL shaders."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from shaderray import _dask as _dask
from shaderray import fft as fft
from shaderray import image as image
from shaderray import lib as lib
from shaderray import linalg as linalg
from shaderray import models as models
from shaderray import nn as nn
from shaderray import random as random
from shaderray import special as special
from shaderray._errors import DeviceError as DeviceError
from shaderray._errors import PerformanceWarning as PerformanceWarning
from shaderray._numpy.applying import *
from shaderray._numpy.choosing import *
from shaderray._numpy.closeness import *
from shaderray._numpy.complexes import *
from shaderray._numpy.constants import *
from shaderray._numpy.constructors import *
from shaderray._numpy.contraction import *
from shaderray._numpy.conversion import *
from shaderray._numpy.creation import *
from shaderray._numpy.cumulative import *
from shaderray._numpy.elementwise import *
from shaderray._numpy.errorstate import *
from shaderray._numpy.execution import *
from shaderray._numpy.gathering import *
from shaderray._numpy.geometric import *
from shaderray._numpy.grids import *
from shaderray._numpy.histograms import *
from shaderray._numpy.inspection import *
from shaderray._numpy.joining import *
from shaderray._numpy.lacking import missing_attribute as _missing_attribute
from shaderray._numpy.matrices import *
from shaderray._numpy.nanfunctions import *
from shaderray._numpy.ndarray import *
from shaderray._numpy.padding import *
from shaderray._numpy.pickling import _restore as _restore  # every pickle names this path
from shaderray._numpy.polynomials import *
from shaderray._numpy.printing import *
from shaderray._numpy.products import *
from shaderray._numpy.protocols import *
from shaderray._numpy.quantiles import *
from shaderray._numpy.rearranging import *
from shaderray._numpy.reductions import *
from shaderray._numpy.rounding import *
from shaderray._numpy.searching import *
from shaderray._numpy.selection import *
from shaderray._numpy.sets import *
from shaderray._numpy.shapes import *
from shaderray._numpy.signals import *
from shaderray._numpy.sorting import *
from shaderray._numpy.splitting import *
from shaderray._numpy.statistics import *
from shaderray._numpy.storage import *
from shaderray._numpy.transcendental import *
from shaderray._numpy.ufuncs import *
from shaderray._numpy.wgsl import *
from shaderray._numpy.writing import *
from shaderray._transforms.differentiation import *
from shaderray._transforms.export.function import *
from shaderray._transforms.jit.function import *
from shaderray._transforms.vectorizing import *

__version__ = "0.1.0"

if not _TYPE_CHECKING:  # or else type checkers would accept any name
    __getattr__ = _missing_attribute(__name__)
