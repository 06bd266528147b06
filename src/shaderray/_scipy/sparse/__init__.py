"""Sparse arrays: a pattern that never changes, and a vector of values."""
