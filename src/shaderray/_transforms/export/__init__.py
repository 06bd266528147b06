"""`export`: a function as a JavaScript module."""
