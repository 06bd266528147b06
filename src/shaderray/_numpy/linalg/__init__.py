"""Linear algebra on stacks of matrices. `shaderray.linalg` offers the public names."""
