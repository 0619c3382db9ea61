"""The user's private checkouts: where they lie, who holds each, and freeing them."""

import contextlib
import itertools
import json
import math
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import IO

import attrs

from boundline_core.checkout.copies.files import remove
from boundline_core.layout import pool_folder
from boundline_core.storage import digest, to_json, write_atomically

VERSION = 1


@attrs.frozen(kw_only=True)
class Note:
    """What `checkout.json` says of a slot."""

    workspace: str = ""
    session: str | None = None  # whose files it holds; None while it is being changed
    size: int = 0  # in bytes, when it was last brought up to date


class Slot:
    """A numbered folder in the pool, which holds one checkout. One process at a time holds its lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = folder / "files"
        self.environments = folder / "environments"
        self.stamps = folder / "stamps.json"
        self.hashes = folder / "hashes.json"
        self.worker_mark = folder / "worker-began"
        self._note = folder / "checkout.json"
        self._lock: IO[str] | None = None

    def try_lock(self) -> bool:
        """Take the lock if it is free. It lies beside the slot, and so outlasts its deletion."""
        import fcntl

        lock = self.folder.with_suffix(".lock").open("a")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return False
        self._lock = lock
        return True

    def release(self) -> None:
        if self._lock:
            self._lock.close()

    def read_note(self) -> Note:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(self._note.read_bytes())
            if saved.pop("version") == VERSION:
                return Note(**saved)
        return Note()

    def write_note(self, note: Note) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(self._note, to_json({"version": VERSION, **attrs.asdict(note)}), sync=False)

    def last_used(self) -> float:
        return self._note.stat().st_mtime if self._note.exists() else 0

    def delete(self) -> None:
        self._note.unlink(missing_ok=True)
        remove(str(self.folder))


def claim_slot(workspace: Path, session: str | None, spared: Collection[str] = ()) -> Slot:
    """Lock a slot: the session's own, or else the first that is free and holds none of the `spared`."""
    folder = folder_for(workspace)
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    for slot in slots_of(workspace):
        if session and slot.read_note().session == session and slot.try_lock():
            return slot
    slots = (Slot(folder / str(number)) for number in itertools.count(1))
    return next(slot for slot in slots if slot.read_note().session not in spared and slot.try_lock())


def slots_of(workspace: Path) -> list[Slot]:
    return [Slot(folder) for folder in sorted(folder_for(workspace).glob("*/")) if folder.is_dir()]


def free_slots(slots: Iterable[Slot], wanted: float = math.inf) -> int:
    """Delete those that nobody holds, the longest unused first, until `wanted` bytes are freed."""
    freed = 0
    for slot in sorted(slots, key=Slot.last_used):
        if freed < wanted and slot.try_lock():
            freed += slot.read_note().size
            slot.delete()
            slot.release()
    return freed


def keep_under_cap(cap: int) -> None:
    """Delete other checkouts, of any workspace, until all of them together take at most `cap` bytes."""
    slots = [Slot(folder) for folder in pool_folder().glob("*/*/") if folder.is_dir()]
    free_slots(slots, sum(slot.read_note().size for slot in slots) - cap)


def folder_for(workspace: Path) -> Path:
    return pool_folder() / digest(os.fsencode(workspace))[:12]
