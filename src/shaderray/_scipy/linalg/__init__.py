"""What `scipy.linalg` adds to the linear algebra of NumPy."""
