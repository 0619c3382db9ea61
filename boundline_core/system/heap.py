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
    _tell_glibc("mallopt", _M_ARENA_MAX, 1)
    _tell_glibc("mallopt", _M_MMAP_THRESHOLD, 2**18)  # or it keeps every large table that is freed
    _tell_glibc("mallopt", _M_TRIM_THRESHOLD, 2**22)


def release_free_memory() -> None:
    """Give back what a library such as DuckDB has freed, which Python's own objects cannot reuse."""
    _tell_glibc("malloc_trim", 0)


def _tell_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)
