"""Averages, variances, quantiles and histograms."""
