"""Enters our arrays in Dask's tables. This is imported only once both libraries are."""

from importlib import import_module
from types import ModuleType

from dask.sizeof import sizeof

from shaderray._array.ndarray import Array
from shaderray._dask import chunks
from shaderray._dask.imports import when_imported


def _register_serializers(protocol: ModuleType) -> None:
    protocol.dask_serialize.register(Array, chunks.serialize)
    protocol.dask_deserialize.register(Array, chunks.deserialize)


sizeof.register(Array, chunks.settled_size)
when_imported("dask.array", lambda _: import_module("shaderray._dask.backend"))
when_imported("distributed.protocol", _register_serializers)
