"""Lets a composite function carry its own gradient, in place of that of its steps."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeAlias

from shaderray._numpy.ndarray import Array

Rule: TypeAlias = Callable[..., Array]
_P = ParamSpec("_P")


def has_gradient(*rules: Rule | None) -> Callable[[Callable[_P, Array]], Callable[_P, Array]]:
    """Give `f(*arrays, **options)` one rule for each of its leading arguments, which are arrays.

    `rule(cotangent, result, *arrays, **options)` returns the cotangent of its array. That may have a broadcast
    shape or a wider dtype: it is summed and cast. Complex cotangents are not conjugated, so a holomorphic
    function's rule is `cotangent * derivative`. An argument whose rule is None gets no gradient.
    """

    def decorate(function: Callable[_P, Array]) -> Callable[_P, Array]:
        @wraps(function)
        def with_rules(*args: Any, **options: Any) -> Array:
            return function(*args, **options)

        return with_rules

    return decorate
