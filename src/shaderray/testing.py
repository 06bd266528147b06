"""The assertions of `numpy.testing`. Those that compare download our arrays first, also from lists and dicts."""

import functools as _functools
import typing as _typing

import numpy.testing as _testing
from numpy.testing import (
    SkipTest,
    TestCase,
    assert_,
    assert_no_gc_cycles,
    assert_no_warnings,
    assert_raises,
    assert_raises_regex,
    assert_string_equal,
    assert_warns,
    clear_and_catch_warnings,
    suppress_warnings,
)

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._array.ndarray import SCALAR as _SCALAR
from shaderray._array.ndarray import Array as _Array
from shaderray._graph.tracing import Purpose as _Purpose

__all__ = [
    "SkipTest", "TestCase", "assert_", "assert_allclose", "assert_almost_equal", "assert_approx_equal",
    "assert_array_almost_equal", "assert_array_almost_equal_nulp", "assert_array_compare", "assert_array_equal",
    "assert_array_less", "assert_array_max_ulp", "assert_equal", "assert_no_gc_cycles", "assert_no_warnings",
    "assert_raises", "assert_raises_regex", "assert_string_equal", "assert_warns", "build_err_msg",
    "clear_and_catch_warnings", "print_assert_equal", "suppress_warnings",
]  # fmt: skip


def _downloaded(value: _typing.Any) -> _typing.Any:
    if isinstance(value, _Array):
        data = value._read("an assertion", _Purpose.LOOKING)
        return data[()] if value._mode == _SCALAR else data
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_downloaded, value))
    return {key: _downloaded(item) for key, item in value.items()} if isinstance(value, dict) else value


def _on_host(assertion: _typing.Callable[..., _typing.Any]) -> _typing.Callable[..., _typing.Any]:
    @_functools.wraps(assertion, assigned=("__name__", "__qualname__"))
    def compare(*args: _typing.Any, **keywords: _typing.Any) -> _typing.Any:
        __tracebackhide__ = True  # pytest then shows the caller's line
        return assertion(*_downloaded(args), **_downloaded(keywords))

    compare.__doc__ = f"Download the arguments, and call `numpy.testing.{assertion.__name__}`."
    return compare


assert_allclose = _on_host(_testing.assert_allclose)
assert_almost_equal = _on_host(_testing.assert_almost_equal)
assert_approx_equal = _on_host(_testing.assert_approx_equal)
assert_array_almost_equal = _on_host(_testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = _on_host(_testing.assert_array_almost_equal_nulp)
assert_array_compare = _on_host(_testing.assert_array_compare)
assert_array_equal = _on_host(_testing.assert_array_equal)
assert_array_less = _on_host(_testing.assert_array_less)
assert_array_max_ulp = _on_host(_testing.assert_array_max_ulp)
assert_equal = _on_host(_testing.assert_equal)
build_err_msg = _on_host(_testing.build_err_msg)
print_assert_equal = _on_host(_testing.print_assert_equal)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
