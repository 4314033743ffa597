"""Returns freed heap memory to the operating system."""

import ctypes


def release_freed_memory() -> None:
    """Trim the heap: glibc retains what loading, a long text or a closed index has freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
