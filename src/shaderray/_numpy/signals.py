"""Interpolation, gradients and convolution."""

__all__: list[str] = []
