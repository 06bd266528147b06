"""`scipy.fft`: NumPy's transforms under SciPy's signatures, and the cosine and sine transforms."""
