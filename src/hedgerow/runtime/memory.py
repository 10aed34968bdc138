"""Giving freed memory back to the system."""

import ctypes
import sys


def release_memory() -> None:
    """glibc keeps what large temporary arrays leave behind, which can outweigh the models themselves."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
