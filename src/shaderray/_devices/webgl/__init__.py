"""Fragment shaders, through moderngl."""
