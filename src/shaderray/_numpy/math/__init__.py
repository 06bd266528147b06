"""Elementwise functions, and those of sampled functions and polynomials."""
