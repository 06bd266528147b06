"""The kernels of the factorisations, for compute shaders. Most work in place, on blocks that are stored by columns."""
