"""Questions about dtypes, shapes and the namespace."""

__all__: list[str] = []
