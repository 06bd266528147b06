"""`sr.image`: resampling pictures of shape (..., height, width, channels), and choosing among boxes."""
