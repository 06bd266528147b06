"""Compute shaders, through wgpu."""
