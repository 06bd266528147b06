"""NumPy on any GPU: array expressions, compiled to WebGPU and WebGL shaders."""

from shaderray._errors import DeviceError as DeviceError
from shaderray._errors import PerformanceWarning as PerformanceWarning
from shaderray._numpy.complexes import *
from shaderray._numpy.constants import *
from shaderray._numpy.conversion import *
from shaderray._numpy.creation import *
from shaderray._numpy.elementwise import *
from shaderray._numpy.execution import *
from shaderray._numpy.gathering import *
from shaderray._numpy.joining import *
from shaderray._numpy.ndarray import *
from shaderray._numpy.padding import *
from shaderray._numpy.selection import *
from shaderray._numpy.shapes import *
from shaderray._numpy.ufuncs import *
from shaderray._numpy.writing import *

__version__ = "0.1.0"
