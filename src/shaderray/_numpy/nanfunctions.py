"""Reductions that pass over NaN."""

__all__: list[str] = []
