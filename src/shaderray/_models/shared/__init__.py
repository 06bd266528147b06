"""Operators that both formats need, as plain functions of arrays."""
