"""The expression graph: nodes, views and dtypes. Plain data, with no knowledge of devices."""
