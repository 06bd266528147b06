"""Diagonals and triangles."""

__all__: list[str] = []
