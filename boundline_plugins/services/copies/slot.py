"""A numbered folder in the pool, which holds one checkout."""

import contextlib
import fcntl
import json
import os
from pathlib import Path
from typing import IO, Any, Literal

import attrs

from boundline_core.api import checkout_lost, write_atomically
from boundline_plugins.services.copies.files import remove, size_of, status

VERSION = 1


@attrs.frozen(kw_only=True)
class Note:
    """What `checkout.json` says of a slot."""

    workspace: str = ""
    session: str | None = None  # whose work it holds
    #: It is like the user's folder once it is `copied`, and has the session's edits once it is `ready`.
    state: Literal["copying", "copied", "ready"] = "copying"
    is_irreplaceable: bool = False  # some of that work is too large for checkpoints


class Slot:
    """One process at a time holds its lock, which lies beside it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = folder / "files"
        self.stamps = folder / "stamps.json"
        self._note = folder / "checkout.json"
        self._size = folder / "size.json"
        self._lock_file = folder.with_suffix(".lock")
        self._lock: IO[str] | None = None

    def try_lock(self) -> bool:
        """Take the lock if it is free."""
        while not self._has_lock():  # its last holder may have deleted the file
            self.release()
            for folder in reversed(self.folder.parents[:3]):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                self._lock = self._lock_file.open("a")
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except FileNotFoundError:  # a prune has just removed the folder
                continue
            except BlockingIOError:
                self.release()
                return False
        return True

    def renew_lock(self) -> None:
        """Take the lock again if it was deleted with the pool. Another may have taken the slot since."""
        if not self.try_lock():
            raise checkout_lost()

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def _has_lock(self) -> bool:
        info = status(str(self._lock_file))
        return bool(self._lock and info and os.path.samestat(info, os.fstat(self._lock.fileno())))

    @property
    def is_intact(self) -> bool:
        """Whether its lock and its own files are there, as they are after an update."""
        return self._has_lock() and self._note.exists() and self.stamps.exists()

    def read_note(self) -> Note:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(self._note.read_bytes())
            if saved.pop("version") == VERSION:
                return Note(**saved)
        return Note()

    def write_note(self, note: Note) -> None:
        self.folder.mkdir(0o700, exist_ok=True)
        write_atomically(
            self._note, json.dumps({"version": VERSION, **attrs.asdict(note)}).encode(), sync=False
        )

    def amend_note(self, **changes: Any) -> None:
        """Change the note, unless the slot has been deleted."""
        if self._has_lock() and self._note.exists():
            self.write_note(attrs.evolve(self.read_note(), **changes))

    def last_used(self) -> int:
        info = status(str(self._note))
        return info.st_mtime_ns if info else 0

    def size(self) -> int:
        """Return the bytes in it, with all that builds have added. It is measured once after each use."""
        used = self.last_used()
        with contextlib.suppress(OSError, ValueError, TypeError):
            *header, size = json.loads(self._size.read_bytes())
            if header == [VERSION, used]:
                return int(size)
        size = size_of(self.folder)
        with contextlib.suppress(OSError):
            self._size.write_text(json.dumps([VERSION, used, size]))
        return size

    def delete(self) -> None:
        """Delete what it holds. Only the lock's holder may."""
        self._note.unlink(missing_ok=True)
        remove(str(self.folder))

    def free(self) -> int:
        """Delete it with its lock, unless somebody holds that. Return the bytes that were freed."""
        size = size_of(self.folder)
        with contextlib.suppress(OSError):  # a container may have left files that are root's
            if not self.try_lock():
                return 0
            self.delete()
            self._lock_file.unlink()
            self.folder.parent.rmdir()
        self.release()
        return size - size_of(self.folder)
