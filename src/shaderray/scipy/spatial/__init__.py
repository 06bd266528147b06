"""`scipy.spatial` on the device."""

import typing as _typing

from shaderray._array.missing_names import lazy_modules as _lazy_modules

__all__ = ["distance"]

if _typing.TYPE_CHECKING:
    from shaderray.scipy.spatial import distance
else:
    __getattr__, __dir__ = _lazy_modules(__name__, tuple(__all__))
