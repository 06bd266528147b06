"""NumPy's functions, a folder for each chapter of its reference. They build graph nodes, and hold no shader code.

A module's `__all__` lists its public names, which `shaderray` offers as its own.
"""

# These complete the core's classes.
from shaderray._numpy import methods, operators  # noqa: F401
from shaderray._numpy.reductions import ufunc_methods  # noqa: F401
