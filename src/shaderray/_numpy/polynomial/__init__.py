"""Polynomials: the old functions, highest power first, and the series of `polynomial`, lowest degree first."""
