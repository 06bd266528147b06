"""`vmap`: a trace of one example, and the rules that give each node an axis for all."""
