"""The core of the array: its class, views, ufuncs, assignment, and the calls that make graph nodes."""
