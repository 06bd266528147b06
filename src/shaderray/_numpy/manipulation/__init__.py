"""Reshaping, joining, splitting, padding and rearranging."""
