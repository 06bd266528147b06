"""A user's own WGSL, as a function of arrays."""
