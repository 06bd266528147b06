"""Sums, products and extremes along axes, whole and running."""
