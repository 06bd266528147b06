"""Repeating, rolling, inserting and deleting elements."""

__all__: list[str] = []
