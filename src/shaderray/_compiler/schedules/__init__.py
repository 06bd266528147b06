"""A module for each family of kernels: it chooses a form for the sizes at hand, and adds the launches to a plan."""
