"""SciPy's functions, a folder for each of its packages. They are composed of NumPy's, so that none needs SciPy."""
