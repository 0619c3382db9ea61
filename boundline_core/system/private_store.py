"""A workspace's private store: the folder, outside it, for whatever holds content of its ignored files.

Packaging tools and `docker build` read no nested `.gitignore`, so anything under `.boundline/` may be
published. A store is named after the workspace's key and its path. The key finds it again after a move,
and the path gives a copy of the workspace a store of its own, so that neither prunes the other's.
"""

import contextlib
import json
import os
import shutil
import time
from pathlib import Path

from boundline_core.errors import BoundlineError, pausing_when_full
from boundline_core.layout import Layout, spare_folders
from boundline_core.storage import digest, sync_path, to_json, write_atomically
from boundline_core.system.lock import turn

VERSION = 1
GRACE_SECONDS = 30 * 24 * 3600  # a workspace that is missing may have moved, or be on a disk that is out
_OWNER, _MISSING = "workspace.json", "missing"


class PrivateStore:
    """The folder outside the workspace at `root` that holds copies of its ignored files."""

    def __init__(self, root: Path) -> None:
        self._layout = Layout(root)

    @staticmethod
    def homes() -> list[Path]:
        """Return the folders that hold stores: the usual one, and one for a home that is read-only."""
        import platformdirs

        return [platformdirs.user_state_path("boundline") / "stores", *spare_folders("stores")]

    def find(self) -> Path | None:
        """Return the folder to read, if there is one. After a move or a copy it is still the original's."""
        return next(iter(self.related()), None)

    def related(self) -> list[Path]:
        """Return the stores of this workspace and its copies: its own first, then any that a move left."""
        if not (key := self._layout.key()):
            return []
        name = self._name()

        def likelihood(store: Path) -> tuple[bool, bool, float]:
            return store.name == name, not self._is_in_use(store), store.stat().st_mtime

        stores = [store for home in self.homes() for store in home.glob(f"{key}-*")]
        return sorted(stores, key=likelihood, reverse=True)

    def claim(self) -> Path:
        """Return the folder to write, which is this workspace's alone. Only a writer may ask."""
        with turn(self._layout):
            self._layout.make_key()
            found = self.find()
            if found and found.name == self._name() and os.access(found, os.W_OK):
                (found / _MISSING).unlink(missing_ok=True)
                return found
            cause = "it lies inside the workspace"
            for home in self.homes():
                if not home.resolve().is_relative_to(self._layout.home):
                    try:
                        with pausing_when_full():
                            return self._establish(home / self._name(), found)
                    except OSError as error:
                        cause = str(error.strerror).lower()
        raise BoundlineError(
            f"Copies of ignored files are kept in {self.homes()[0]}, but {cause}.",
            code="store_unwritable",
            next_command="export XDG_STATE_HOME=DIR",
        )

    @classmethod
    def remove_orphans(cls) -> None:
        """Note the stores whose workspace is missing, and delete those that have been so for a month."""
        for home in cls.homes():
            for store in home.glob("*"):
                with contextlib.suppress(OSError):  # another workspace's trouble is not this one's
                    mark = store / _MISSING
                    if cls._is_in_use(store):
                        mark.unlink(missing_ok=True)
                    elif not mark.exists():
                        mark.touch()
                    elif time.time() - mark.stat().st_mtime > GRACE_SECONDS:
                        shutil.rmtree(store)

    def _name(self) -> str:
        return f"{self._layout.key()}-{digest(os.fsencode(self._layout.home))[:12]}"

    def _establish(self, store: Path, earlier: Path | None) -> Path:
        """Make `store` all at once: from the one that a move left behind, from a copy, or empty."""
        store.parent.mkdir(0o700, parents=True, exist_ok=True)
        if earlier and earlier.parent == store.parent and not self._is_in_use(earlier):
            draft = earlier
        else:
            draft = store.with_name(f"draft-{store.name}")
            shutil.rmtree(draft, ignore_errors=True)
            if earlier:
                shutil.copytree(earlier, draft, symlinks=True)
                os.sync()
            draft.mkdir(0o700, exist_ok=True)
        (draft / _MISSING).unlink(missing_ok=True)
        write_atomically(draft / _OWNER, to_json({"version": VERSION, "workspace": str(self._layout.home)}))
        draft.rename(store)
        sync_path(store.parent)
        self.remove_orphans()
        return store

    @classmethod
    def _is_in_use(cls, store: Path) -> bool:
        try:
            root = Path(json.loads((store / _OWNER).read_bytes())["workspace"])
            return cls(root)._name() == store.name
        except (OSError, ValueError, KeyError, TypeError):
            return False
