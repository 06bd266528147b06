"""Sorting and partitioning."""

__all__: list[str] = []
