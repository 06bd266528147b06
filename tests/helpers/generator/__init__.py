"""Makes random programs from seeds, and compares them with NumPy. Start at `programs.py`."""
