"""Saving, loading and exchanging arrays."""

__all__: list[str] = []
