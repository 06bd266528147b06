"""How many dimensions an operator's inputs may have.

Our functions broadcast, so most would take an operand of another rank, and read its axes as other axes than were meant.
A rule has a word for each input, in order, and leaves any further inputs free:

| `2` | exactly two dimensions     | `0-1` | from none to one                    | `3+`  | three or more |
| `=` | as many as the first input | `one` | a single element, in whatever shape | `any` | no rule       |
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import shaderray as sr
from shaderray._models.values import Value


def _need(word: str, x: Value, first: Value) -> str | None:
    """Return in words what `x` should have, unless it does."""
    if word == "any":
        return None
    if word == "one":
        return None if x.size == 1 else "one element"
    if word == "=":
        return None if x.ndim == first.ndim else f"{first.ndim} dimensions, as input 0 has"
    if word.endswith("+"):
        return None if x.ndim >= int(word[:-1]) else f"{word[:-1]} or more dimensions"
    least, _, most = word.partition("-")
    return None if int(least) <= x.ndim <= int(most or least) else f"{word.replace('-', ' to ')} dimensions"


def _checked(words: Sequence[str], function: Callable[..., Any], *values: Value) -> Any:
    for position, (word, x) in enumerate(zip(words, values)):
        if x is not None and (need := _need(word, x, values[0])):
            raise ValueError(f"input {position} needs {need}, not shape {x.shape}")
    return function(*values)


def with_ranks(rule: str | None, function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function`, such that it refuses inputs that break `rule`."""
    return function if rule is None else partial(_checked, rule.split(), function)


def tiled(x: Value, counts: Sequence[int]) -> sr.Array:
    if len(counts) != x.ndim:
        raise ValueError(f"needs a count for each axis of shape {x.shape}, not {counts}")
    return sr.tile(x, counts)


def require_updates(x: Value, indices: Value, updates: Value) -> None:
    """Raise unless `updates` is one number, or has a slice of `x` for each tuple of coordinates in `indices`."""
    wanted = indices.shape[:-1] + x.shape[indices.shape[-1] :]
    if updates.ndim not in (0, len(wanted)):
        raise ValueError(f"indices of shape {indices.shape} need updates of shape {wanted}, not {updates.shape}")


def rules(table: dict[str, str]) -> dict[str, str]:
    """Return the rule of each operator, from a table whose keys may each name several."""
    return {name: rule for names, rule in table.items() for name in names.split()}
