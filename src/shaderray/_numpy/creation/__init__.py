"""New arrays: from data, filled, ranges, grids, diagonals and triangles."""
