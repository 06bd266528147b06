"""Rounding, signs, and the parts of floats."""

__all__: list[str] = []
