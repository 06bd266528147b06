"""The drivers, a folder each, and the registry that finds them by name."""
