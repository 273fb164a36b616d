"""What the peers' processes ask of the C library."""

import ctypes


def keep_freed_memory() -> None:
    """Spares PyTorch the page faults of glibc's defaults, as our pool spares us."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)
