"""A faster way to allocate fields, for the processes that wxaudit itself starts."""

import ctypes
import sys
from contextlib import suppress

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # glibc's numbers for these settings


def keep_freed_memory() -> None:
    """Stops glibc from returning each freed field to the system, only to fault it in again.

    It lasts as long as the process, so the library never calls it in a caller's.
    """
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(MMAP_THRESHOLD, 32 << 20)
            mallopt(TRIM_THRESHOLD, 1 << 30)
