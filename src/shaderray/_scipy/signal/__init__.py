"""`scipy.signal`: convolutions, recursive filters, resampling and spectra. Filter design stays SciPy's."""
