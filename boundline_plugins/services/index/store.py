"""The index's folder. Nobody waits for a writer: new tables get new names, and then the manifest is swapped.

If two refreshes overlap, each makes a whole index and the later swap wins. All who use the folder share a
lock, and tables that no manifest names any more are deleted only by a process that finds itself alone.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from boundline_plugins.services.index.manifest import STORED_NAME, Manifest, Stored


class Damaged(Exception):
    """The message is the cause, as a clause."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = folder / "manifest.json"
        self.stale_mark = folder / "stale"  # left by the git hooks
        self._has_written = False

    @contextlib.contextmanager
    def locked(self, how: int = fcntl.LOCK_SH) -> Iterator[None]:
        """The lock is on the parent, which outlives `clean`."""
        descriptor = os.open(self.folder.parent, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, how)
            yield
        finally:
            os.close(descriptor)

    def load(self) -> Manifest | None:
        """Every table is hashed, as DuckDB may read a damaged one without complaint."""
        try:
            manifest = Manifest.from_data(json.loads(self._manifest.read_bytes()))
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            raise Damaged("a file stands in the folder's place") from None
        except (json.JSONDecodeError, UnicodeError, RecursionError):
            raise Damaged("manifest.json is damaged") from None
        except ValueError as error:
            raise Damaged(f"manifest.json {error}") from None
        for stored in manifest.stored():
            if not (file := self.folder / stored.name).is_file() or self.describe(file) != stored:
                raise Damaged(f"{stored.name} is {'damaged' if file.exists() else 'missing'}")
        return manifest

    def save(self, manifest: Manifest) -> None:
        draft = self.new_file("manifest.tmp")
        draft.write_text(json.dumps(manifest.as_data(), separators=(",", ":")))
        draft.replace(self._manifest)

    def new_file(self, suffix: str) -> Path:
        self._has_written = True
        self.folder.mkdir(exist_ok=True)
        if not (ignore := self.folder / ".gitignore").exists():
            ignore.write_text("*\n")
        return self.folder / f"{secrets.token_hex(8)}.{suffix}"

    def describe(self, file: Path) -> Stored:
        with file.open("rb") as opened:
            return Stored(file.name, file.stat().st_size, hashlib.file_digest(opened, "sha256").hexdigest())

    def sweep(self) -> None:
        if not self._has_written:
            return
        with contextlib.suppress(BlockingIOError, Damaged), self.locked(fcntl.LOCK_EX | fcntl.LOCK_NB):
            self._delete(but={stored.name for stored in (self.load() or Manifest()).stored()})
            self._has_written = False

    def clean(self) -> None:
        with self.locked(fcntl.LOCK_EX):
            for file in (self._manifest, self.stale_mark, self.folder / ".gitignore"):
                file.unlink(missing_ok=True)
            self._delete(but=set())
            with contextlib.suppress(OSError):  # what else is in it is not ours
                self.folder.rmdir()

    def _delete(self, but: set[str]) -> None:
        for file in self.folder.glob("*"):
            if STORED_NAME.fullmatch(file.name) and file.name not in but:
                file.unlink()
