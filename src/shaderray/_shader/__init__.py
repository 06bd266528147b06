"""The shader IR, its printers, its math functions, and the lowering of types that a GPU lacks."""
