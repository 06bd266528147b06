"""Lets a child that was forked after a driver was loaded end with its own status.

Mesa's Vulkan driver has a C exit handler that joins its threads. A child has none of them, and dies there by SIGSEGV.
Python cannot remove that handler, and `os._exit` in one of `atexit` would lose the status and skip the flushing of
files. glibc's `on_exit` is given the status, and runs its latest handler first, once Python has finished.
"""

import ctypes


def skip_drivers_exit_handlers() -> None:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)
