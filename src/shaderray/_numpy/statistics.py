"""Means, variances and correlations."""

__all__: list[str] = []
