"""An operator or a layer takes its inputs by position, and by keyword what it needs of its attributes."""

from collections.abc import Callable, Mapping
from functools import cache
from inspect import Parameter, signature
from typing import Any, TypeAlias

Operator: TypeAlias = Callable[..., Any]

_signature = cache(signature)


@cache
def options_of(function: Operator) -> Mapping[str, Parameter]:
    return {name: one for name, one in _signature(function).parameters.items() if one.kind is Parameter.KEYWORD_ONLY}


def require_arguments(function: Operator, count: int, options: Mapping[str, Any]) -> None:
    """Raise as the model is loaded, unless `function` can be called with `count` inputs and these options."""
    try:
        _signature(function).bind(*[None] * count, **options)
    except TypeError as error:
        raise ValueError(f"with {count} inputs and these attributes: {error}") from error


def unary(function: Operator) -> Operator:
    """Return `function` without its other parameters, so that no file can give it an `out`."""
    return lambda x: function(x)


def binary(function: Operator) -> Operator:
    return lambda x, y: function(x, y)
