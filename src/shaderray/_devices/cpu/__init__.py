"""The same plans, evaluated by NumPy."""
