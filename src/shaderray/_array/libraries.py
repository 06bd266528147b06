"""Tells a program's own modules from installed libraries."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_LIBRARIES = ("numpy", "scipy", "shaderray")  # even where they are not installed in the usual place


def is_users(names: Mapping[str, Any]) -> bool:
    """Tell by its globals whether a module is the program's own."""
    name, file = names.get("__name__"), names.get("__file__")
    return name in ("__main__", "__mp_main__") or not _is_installed(str(name), str(file))


@lru_cache(maxsize=4096)
def _is_installed(name: str, file: str) -> bool:
    is_in_library_folder = re.search(r"(^|[\\/])(site|dist)-packages[\\/]", file) is not None
    return is_in_library_folder or name.partition(".")[0] in _LIBRARIES
