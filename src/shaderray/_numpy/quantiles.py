"""Medians and percentiles."""

__all__: list[str] = []
