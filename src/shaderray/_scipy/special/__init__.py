"""`sr.special`: composed of NumPy's operations and fitted polynomials, so that no device needs SciPy."""
