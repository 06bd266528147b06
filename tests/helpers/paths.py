"""Forces work down one of the runtime's paths, which otherwise only long loops or large arrays take."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from unittest import mock

import shaderray as sr
from shaderray._array import macros
from shaderray._compiler.templates import Templates
from shaderray._runtime import churn, laziness
from shaderray._runtime.cache import Cache
from shaderray._runtime.interpreter import Interpreter
from shaderray._runtime.pool import Pool

_HASTY = {"_NODES": 5, "_NODES_AT_A_STORE": 3, "_KEPT_BYTES": 1 << 12, "_EXCERPT_BYTES": 1 << 10, "_CHECKS": 1}
_AS_ON_A_GPU = {Interpreter: {"serves_software": True}}

PATHS = {
    "lazy": _AS_ON_A_GPU,
    "fused": {Interpreter: {"is_small": lambda *_: False}, macros: {"_SMALL": 0}},  # small work is compiled too
    "eager": {**_AS_ON_A_GPU, laziness: {"_STREAK": 1}},  # small work is interpreted as it is called
    "hasty": {laziness: _HASTY, macros: {"_SMALL": 0}},  # work starts in the middle of most functions
    "pieces": {laziness: {"_NODES": 20, "_NODES_AT_A_STORE": 12}, churn: {"_RECORDS": 0, "_COMPILES": 2}},
}


@contextmanager
def binding(max_bytes):
    """Lower the default device's binding, so that small arrays lie in parts. Use only arrays that are made within."""
    backend = sr.zeros(0).device._backend
    target, usual = replace(backend.target, max_bytes=max_bytes), backend.pool
    pool = usual if target.language == "numpy" else Pool(usual._create, usual._discard, max_bytes, is_on_host=False)
    caches = {"_plans": Cache(512), "_templates": Templates(), "macros": Cache(1024)}
    caches |= {"excerpts": [], "since_count": None}  # they would compute what was left pending under another binding
    backend.synchronize()
    backend.tables.clear()
    with mock.patch.object(backend, "target", target), mock.patch.multiple(backend, pool=pool, **caches):
        try:
            yield
        finally:
            backend.synchronize()
            backend.tables.clear()


@contextmanager
def taking(path):
    sr.synchronize()  # which ends a streak
    with ExitStack() as stack:
        for target, values in PATHS.get(path, {}).items():
            stack.enter_context(mock.patch.multiple(target, **values))
        yield
    sr.synchronize()
