"""Grids of coordinates, and index builders."""

__all__: list[str] = []
