"""Arithmetic and math functions written in the IR, because drivers get them wrong or lack them."""
