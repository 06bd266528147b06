"""Comparing arrays as wholes, or within a tolerance."""

__all__: list[str] = []
