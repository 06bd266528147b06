"""Operands that carry labels, as those of pandas and xarray do.

NumPy hands such an operand back to its library, which aligns by label and skips NaN. We compute on the bare values.
"""

from typing import Any

from shaderray._errors import warn_user


def is_labelled(value: Any) -> bool:
    kind = type(value)
    return hasattr(kind, "loc") or hasattr(kind, "dims")


def warn_of_labels(value: Any) -> None:
    warn_user(
        f"shaderray takes only the values of a {type(value).__name__}: its labels are dropped, so nothing is aligned "
        "by them, and NaN is not skipped. Use its own method or NumPy's function, or pass sr.asarray(x)",
        UserWarning,
    )
