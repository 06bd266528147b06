"""A preload module for Dask's workers, which gives each its own adapter: `dask worker --preload shaderray.dask`."""

from shaderray._dask.worker import dask_setup

__all__ = ["dask_setup"]
