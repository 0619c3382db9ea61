"""Keeping threads from multiplying the memory that a large tree takes."""

import functools
import sys

_M_ARENA_MAX = -8


@functools.cache
def share_one_heap() -> None:
    """Otherwise glibc gives each thread a heap of its own, and none reuses what another has freed."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
