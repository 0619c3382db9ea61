"""Judging a folder without writing to it."""

import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.copies import TreeCopy, copy_edited, copy_ignored, share_history
from boundline_core.checkout.disk import Disk
from boundline_core.checkout.writes import NEW_FILE
from boundline_core.errors import EffectError
from boundline_core.records.tree import Edit, Entry, Tree, outside


class ReadOnlyCheckout(Checkout):
    """It is read once, and not around each command. Other trees are tried in temporary copies."""

    trial_started = "In a copy: {notice}"
    trial_finished = "The copy is dropped."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._tree = Tree({})
        self._outside_trial: tuple[Disk, Tree] | None = None
        self._generated: set[str] = set()  # files that a check made anew when a trial lacked them
        self._ignored: list[str] | None = None
        self.is_partial = False  # some files on disk are left out of the tree

    def close(self) -> None:
        """Nothing was written, so nothing is left to do."""

    def read(self, kept: Collection[str], left_out: Collection[str]) -> Tree:
        """Take the files on disk, less `left_out`, for the tree. Return all that were found."""
        found = self.disk.scan(kept, (), afresh=True)
        self._tree = Tree({path: found.files[path] for path in outside(found.files, left_out)})
        self.is_partial = found != self._tree
        return found

    def move_to_copy(self) -> None:
        """Go on in a copy, which has only the tree's files and which no other command watches."""
        self._disk = self._copy(self.layout.state / "judged", {})

    def changed_since_read(self) -> list[str]:
        edits = self._tree.edits_to(self.disk.scan(self._tree.files, ()))
        changed = [path for path, edit in edits.items() if edit.before and edit.is_protected]
        return [path for path in changed if path not in self._generated]

    def _scan(self) -> Tree:
        return self._tree

    def edits_since_base(self, tree: Tree) -> dict[str, Edit]:
        """Here the edits under `.boundline/` are the author's, and not an operator's."""
        return self.base.edits_to(tree)

    def plan_edit(self, path: str, before: Entry | None, content: bytes | None) -> Edit:
        raise EffectError("Without a session, no file is edited.")

    def plan_trial(self, contents: Mapping[str, bytes | None]) -> dict[str, Edit]:
        edits = {}
        for path, content in contents.items():
            old, now = self.base.files.get(path), self._tree.files.get(path)
            if Edit(old, now).is_protected:
                edits[path] = Edit(now, None if content is None else self._entry_like(content, old, now))
        return edits

    def begin_trial(self, edits: Mapping[str, Edit]) -> None:
        copy = self._copy(Path(tempfile.mkdtemp(dir=self.layout.state)), edits)
        self._outside_trial = self.disk, self._tree
        self._disk, self._tree = copy, self._tree.after(edits)

    def end_trial(self, edits: Mapping[str, Edit]) -> dict[str, Edit]:
        if self._outside_trial:
            copy = self.root
            (self._disk, self._tree), self._outside_trial = self._outside_trial, None
            removed = [path for path, edit in edits.items() if not edit.after]
            self._generated.update(path for path in removed if os.path.lexists(copy / path))
            shutil.rmtree(copy.parent, ignore_errors=True)
        return {}

    def _copy(self, folder: Path, edits: Mapping[str, Edit]) -> Disk:
        """Lay out the tree with these edits, under the name that the original's folder has."""
        original = self.layout.checkout
        if self._ignored is None:  # before the first copy, and so those of the original
            self._ignored = self.disk.listing.ignored()
        copy = TreeCopy(folder / original.name)
        share_history(original, copy.root)
        copy_edited(self.root, copy, self._tree, edits, self.snapshots.get)
        copy_ignored(original, copy, self._ignored, self._runners())
        return Disk(copy.root, self.largest_file)

    def _entry_like(self, content: bytes, *versions: Entry | None) -> Entry:
        """Return the version that has this content, or else a file with the mode of the first plain one."""
        name, known = self.snapshots.put(content), list(filter(None, versions))
        for entry in known:
            if entry.digest == name:
                return entry
        return Entry(name, next((entry.mode for entry in known if not entry.is_link), NEW_FILE))
