"""Splitting arrays."""

__all__: list[str] = []
