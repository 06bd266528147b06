"""The shader IR, its printers, its math functions, and the lowering of types that a GPU lacks."""

import time

IMPORTED_AT = time.time()  # the cache on disk is not used with source that has changed since
