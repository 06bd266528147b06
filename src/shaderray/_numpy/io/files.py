"""Saving and loading arrays, through NumPy's own readers and writers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from shaderray._array.arguments import refuse, to_host
from shaderray._array.conversion import asarray, on_device
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._devices.registry import resolve
from shaderray._graph.tracing import Purpose

__all__ = [
    "frombuffer", "fromfile", "fromiter", "fromstring", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez",
    "savez_compressed",
]  # fmt: skip


class Archive(Mapping[str, Array]):
    """An open .npz file. Each array is uploaded when it is asked for, to the device that was the default at `load`."""

    def __init__(self, archive: Any) -> None:
        self._archive, self._device = archive, resolve(None)
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> Array:
        return asarray(self._archive[name], device=self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    @property
    def f(self) -> Any:
        """The arrays as attributes."""
        return type(self._archive.f)(self)

    def close(self) -> None:
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _saved(value: ArrayLike, operation: str) -> Any:
    return to_host(value, operation, Purpose.HANDING_OVER)


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an array to a .npy file.

    >>> import io
    >>> sr.save(io.BytesIO(), sr.arange(2))
    """
    np.save(file, _saved(arr, "save"), allow_pickle)


def _save_several(writer: Any, file: Any, args: Iterable[Any], allow_pickle: bool, named: dict[str, Any]) -> None:
    arrays = [_saved(x, writer.__name__) for x in args]
    writer(file, *arrays, allow_pickle=allow_pickle, **{key: _saved(named[key], writer.__name__) for key in named})


def savez(file: Any, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """Write several arrays to a .npz file.

    >>> import io
    >>> sr.savez(io.BytesIO(), x=sr.arange(2))
    """
    _save_several(np.savez, file, args, allow_pickle, kwds)


def savez_compressed(file: Any, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """Write several arrays to a compressed .npz file.

    >>> import io
    >>> sr.savez_compressed(io.BytesIO(), x=sr.arange(2))
    """
    _save_several(np.savez_compressed, file, args, allow_pickle, kwds)


def load(file: Any, mmap_mode: None = None, *args: Any, **keywords: Any) -> Any:
    """Return the array of a .npy file, or a mapping of those in a .npz file. The arguments are NumPy's.

    >>> import io
    >>> sr.save(file := io.BytesIO(), sr.arange(2))
    >>> sr.load(io.BytesIO(file.getvalue()))
    Array([0, 1])
    """
    refuse("load", mmap_mode=mmap_mode)
    found = np.load(file, None, *args, **keywords)
    if isinstance(found, np.lib.npyio.NpzFile):
        return Archive(found)
    return asarray(found) if isinstance(found, np.ndarray) else found


def savetxt(fname: Any, X: ArrayLike, *args: Any, **keywords: Any) -> None:
    """Write a vector or a matrix as text. The arguments are NumPy's.

    >>> import sys
    >>> sr.savetxt(sys.stdout, sr.eye(1, 2), "%d")
    1 0
    """
    np.savetxt(fname, _saved(X, "savetxt"), *args, **keywords)


def _table(found: Any, operation: str) -> Any:
    """Upload what a reader found. With `unpack`, columns that differ in dtype come as a list."""
    if isinstance(found, list):
        return [_table(column, operation) for column in found]
    if found.dtype.names:
        raise TypeError(
            f"{operation}: shaderray has no records, such as these with the fields {found.dtype.names}; "
            "pass unpack=True for an array of each column, or skip any header and give one dtype"
        )
    return on_device(found, resolve(None), operation)


def loadtxt(fname: Any, *args: Any, like: None = None, **keywords: Any) -> Array:
    """Return a table of numbers read from text. The arguments are NumPy's.

    >>> sr.loadtxt(["1,2"], delimiter=",")
    Array([1., 2.])
    """
    refuse("loadtxt", like=like)
    return _table(np.loadtxt(fname, *args, **keywords), "loadtxt")  # type: ignore[no-any-return]


def genfromtxt(fname: Any, *args: Any, like: None = None, **keywords: Any) -> Array:
    """Return a table of numbers read from text, in which some may be missing. The arguments are NumPy's.

    >>> sr.genfromtxt(["1,,3"], delimiter=",")
    Array([ 1., nan,  3.])
    """
    refuse("genfromtxt", like=like, usemask=keywords.get("usemask") or None)
    return _table(np.genfromtxt(fname, *args, **keywords), "genfromtxt")  # type: ignore[no-any-return]


def fromfile(
    file: Any, dtype: DTypeLike = None, count: int = -1, sep: str = "", offset: int = 0, *, like: None = None
) -> Array:
    """Return the numbers in a file of raw bytes, or of text if there is a `sep`, as `Array.tofile` writes them.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.arange(3).tofile(f"{folder}/x")
    ...     sr.fromfile(f"{folder}/x", int)
    Array([0, 1, 2])
    """
    refuse("fromfile", like=like)
    return on_device(np.fromfile(file, np.dtype(dtype), count, sep, offset), resolve(None), "fromfile")


def fromstring(
    string: str | bytes, dtype: DTypeLike = float, count: int = -1, sep: str = "", *, like: None = None
) -> Array:
    """Return the numbers in a text, between which stands `sep`.

    >>> sr.fromstring("1, 2", sep=",")
    Array([1., 2.])
    """
    refuse("fromstring", like=like)
    return on_device(np.fromstring(string, dtype, count, sep=sep), resolve(None), "fromstring")


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0, *, like: None = None) -> Array:
    """Return a copy of the bytes of `buffer`, as a vector.

    >>> sr.frombuffer(b"ab", sr.uint8)
    Array([97, 98], dtype=uint8)
    """
    refuse("frombuffer", like=like)
    return asarray(np.frombuffer(buffer, dtype, count, offset))


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1, *, like: None = None) -> Array:
    """Return the numbers that an iterable yields.

    >>> sr.fromiter((n * n for n in range(3)), int)
    Array([0, 1, 4])
    """
    refuse("fromiter", like=like)
    return asarray(np.fromiter(iter, dtype, count))
