"""SciPy's functions, under SciPy's names."""
