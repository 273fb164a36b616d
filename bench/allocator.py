"""Tunes the C library's allocator for the processes that we compare against."""

import ctypes


def keep_freed_memory() -> None:
    """Makes glibc keep freed memory, as our pool does, so that PyTorch avoids repeated page faults."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)
