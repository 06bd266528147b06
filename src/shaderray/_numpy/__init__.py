"""The array, and NumPy's functions, a module a chapter. They build graph nodes and launch nothing.

A module's `__all__` lists its public names, which `shaderray` offers as its own.
"""

# The array's methods call the chapters, which all need the array. Loading them first unties that knot.
from shaderray._numpy import methods  # noqa: F401
