"""How other libraries reach our arrays."""
