"""Folding axes."""

__all__: list[str] = []
