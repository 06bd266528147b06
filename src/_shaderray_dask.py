"""The entry point by which Dask tells shaderray that it is being imported.

It lies outside the package, so that a program that uses Dask alone does not pay for importing shaderray.
"""

import sys
from importlib import import_module


def register(sizeof: object) -> None:
    if "shaderray" in sys.modules:  # or else shaderray finds Dask when its own turn comes
        import_module("shaderray._dask.registration")
