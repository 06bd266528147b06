"""Iterative solvers, which know a matrix only by its products."""
