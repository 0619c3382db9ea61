"""How the process manages its memory."""

import atexit
import functools
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_FIRST_COLLECTION, _LATER_COLLECTIONS = 750_000, 50_000  # new objects; a run's imports make half a million


def collect_rarely() -> None:
    """Imports allocate much and free little, so no collection is made among them, nor on the way out."""

    def settle(phase: str, info: object) -> None:
        gc.callbacks.remove(settle)  # or it would swallow a Ctrl+C that comes during a collection
        gc.set_threshold(_LATER_COLLECTIONS)

    gc.set_threshold(_FIRST_COLLECTION)
    gc.callbacks.append(settle)
    atexit.register(gc.freeze)


@functools.cache
def share_one_heap() -> None:
    """Or threads multiply a large tree's memory: glibc gives each a heap that no other can reuse."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
            mallopt(_M_MMAP_THRESHOLD, 2**18)  # or it keeps the memory of every large table that is freed
            mallopt(_M_TRIM_THRESHOLD, 2**22)
