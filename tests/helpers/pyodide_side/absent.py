"""Stands in for the references of the tests that have no wheel for Pyodide on PyPI. They import, and refuse to run."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Absent(ModuleType):
    def __init__(self, name, refuse):
        super().__init__(name)
        self._refuse = refuse

    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}", self._refuse)

    def __call__(self, *args, **keywords):
        self._refuse(f"{self.__name__} is not installed under Pyodide")
        return self


class _Finder:
    def __init__(self, packages, refuse):
        self._packages, self._refuse = packages, refuse

    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] in self._packages else None

    def create_module(self, spec):
        return _Absent(spec.name, self._refuse)

    def exec_module(self, module):
        """There is nothing in it."""


def stand_in(packages, refuse):
    """A call of anything in `packages` then calls `refuse` with a reason, which is to raise."""
    sys.meta_path.append(_Finder(packages, refuse))
