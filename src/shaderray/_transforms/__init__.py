"""Function transforms: from a function to a graph, and from that to another graph or to a plan."""
