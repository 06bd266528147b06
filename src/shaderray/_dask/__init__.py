"""Our arrays as Dask's chunks. If Dask is imported later, it calls the entry point in `_shaderray_dask` instead."""

import sys
from importlib import import_module

if sys.modules.get("dask") is not None:
    import_module("shaderray._dask.registration")
