"""Calls a function once another library's module has been imported, without importing it.

Dask has no entry point or protocol for chunk types and serialisers, and needs both before it calls anything of ours.
Its one entry point runs in the midst of `import dask`, when `dask.array` and `distributed` cannot be imported yet. So a
finder waits for those two, only in a program that has imported both Dask and shaderray.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeAlias

Callback: TypeAlias = Callable[[ModuleType], object]

_waiting: defaultdict[str, list[Callback]] = defaultdict(list)


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader is not None
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for callback in _waiting.pop(self._spec.name, ()):
            callback(module)


class _Finder:
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            if (spec := finder.find_spec(name, path, target)) is not None:
                spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


def when_imported(name: str, callback: Callback) -> None:
    if (module := sys.modules.get(name)) is not None:
        callback(module)
        return
    _waiting[name].append(callback)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
