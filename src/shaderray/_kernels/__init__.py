"""Kernel families. Each builds shader IR from a description that holds structure, and no size."""
