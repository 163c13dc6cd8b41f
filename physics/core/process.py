"""Settings that make audits faster, and last as long as the process.

They are for the processes that wxaudit itself starts. The library never changes a caller's.
"""

import ctypes
import gc
import mmap
import os
import sys
from contextlib import suppress

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -3, -4, -8  # glibc's numbers
USUAL_MMAP_MAX = 65536
HEAP_BYTES = 960 << 20  # addresses only: memory is taken as they are used
SWITCH_SECONDS = 2e-4  # a thread back from a kernel waits this long for the other; usually 5 ms
YOUNG_OBJECTS = 20_000  # between collections; imports and reports make many, and no garbage


def tune_for_audits() -> None:
    """Tunes this process's memory allocator, threads and garbage collector for audits."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle, they spin; read when NumPy loads
    keep_freed_memory()
    _use_huge_pages()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(YOUNG_OBJECTS)


def keep_freed_memory() -> None:
    """Stops glibc from returning each freed field to the system, only to fault it in again."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(MMAP_THRESHOLD, 32 << 20)
            mallopt(TRIM_THRESHOLD, 1 << 30)


def return_freed_memory() -> None:
    """Gives freed memory back to the system. It changes no setting, so any process may call it."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def _use_huge_pages() -> None:
    """Backs the heap with huge pages, so that a field is 2 pages to fault in and not 1,000."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            libc = ctypes.CDLL(None)
            libc.malloc.restype = ctypes.c_void_p
            libc.mallopt(ARENA_MAX, 1)  # threads share the one heap
            libc.mallopt(MMAP_MAX, 0)
            heap = libc.malloc(ctypes.c_size_t(HEAP_BYTES))
            libc.mallopt(MMAP_MAX, USUAL_MMAP_MAX)
            if heap:
                page = ctypes.c_void_p(heap - heap % mmap.PAGESIZE)
                libc.madvise(page, ctypes.c_size_t(HEAP_BYTES), mmap.MADV_HUGEPAGE)
                libc.free(ctypes.c_void_p(heap))
