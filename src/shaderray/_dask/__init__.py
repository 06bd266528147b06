"""Registers our arrays with each part of Dask once that part is imported, be it before shaderray or after."""

from importlib import import_module

from shaderray._dask import chunks
from shaderray._dask.imports import when_imported
from shaderray._numpy.ndarray import Array

when_imported("dask.sizeof", lambda module: module.sizeof.register(Array, chunks.settled_size))
when_imported("dask.tokenize", lambda module: module.normalize_token.register(Array, chunks.token))
when_imported("dask.array", lambda _: import_module("shaderray._dask.backend"))
when_imported("distributed.protocol", lambda module: module.dask_serialize.register(Array, chunks.serialize))
when_imported("distributed.protocol", lambda module: module.dask_deserialize.register(Array, chunks.deserialize))
