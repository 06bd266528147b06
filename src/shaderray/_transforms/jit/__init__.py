"""`jit`: traces a function once, and then runs its plan."""
