"""Names for annotations, as in `numpy.typing`. `NDArray[float32]` is an `Array`: type checkers do not follow dtypes."""

import types as _types
import typing as _typing

from numpy.typing import ArrayLike, DTypeLike

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._array.ndarray import Array as _Array

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

_Scalar = _typing.TypeVar("_Scalar")

if _typing.TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    NDArray = TypeAliasType("NDArray", _Array, type_params=(_Scalar,))
else:
    NDArray = _types.GenericAlias(_Array, (_Scalar,))
    __getattr__ = _missing_attribute(__name__)
