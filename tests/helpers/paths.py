"""Forces work down one of the runtime's paths, which otherwise only long loops or large arrays take."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import shaderray as sr
from shaderray._array import macros
from shaderray._runtime import churn, laziness
from shaderray._runtime.interpreter import Interpreter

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
def taking(path):
    sr.synchronize()  # which ends a streak
    with ExitStack() as stack:
        for target, values in PATHS.get(path, {}).items():
            stack.enter_context(mock.patch.multiple(target, **values))
        yield
    sr.synchronize()
