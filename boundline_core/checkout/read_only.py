"""Judging a folder without writing to it."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from boundline_core.checkout import writes
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.writes import NEW_FILE
from boundline_core.errors import EffectError
from boundline_core.records.tree import Edit, Entry, Tree, files_in, outside


class ReadOnlyCheckout(Checkout):
    """It is read once, and not around each command."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._tree = Tree({})
        self._outside_trial: Tree | None = None
        self._generated: set[str] = set()  # files that a check made anew when a trial lacked them
        self.is_partial = False  # some files on disk are left out of the tree

    def read(self, kept: Collection[str], left_out: Collection[str]) -> Tree:
        """Take the files on disk, less `left_out`, for the tree. Return all that were found."""
        found = self.disk.scan(kept, (), afresh=True)
        self._tree = Tree({path: found.files[path] for path in outside(found.files, left_out)})
        self.is_partial = found != self._tree
        return found

    def move_to_copy(self) -> None:
        """Go on in a copy, which has only the tree's files and which no other command watches."""
        self._borrow_copy()

    def written(self) -> list[str]:
        """Return the files that are new, changed or gone since the tree was read."""
        return list(self._tree.edits_to(self.scan_with(self._tree.files)))

    def changed_since_read(self) -> list[str]:
        edits = self._tree.edits_to(self.scan_with(self._tree.files))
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
        return writes.with_folders(self.disk, edits)

    def begin_trial(self, edits: Mapping[str, Edit]) -> None:
        super().begin_trial(edits)
        self._outside_trial, self._tree = self._tree, self._tree.after(edits)

    def end_trial(self, edits: Mapping[str, Edit]) -> None:
        if self._outside_trial:
            self._tree, self._outside_trial = self._outside_trial, None
            removed = [path for path, edit in files_in(edits).items() if not edit.after]
            self._generated.update(path for path in removed if os.path.lexists(self.root / path))
        super().end_trial(edits)

    def _entry_like(self, content: bytes, *versions: Entry | None) -> Entry:
        """Return the version that has this content, or else a file with the mode of the first plain one."""
        name, known = self.snapshots.put(content), list(filter(None, versions))
        for entry in known:
            if entry.digest == name:
                return entry
        return Entry(name, next((entry.mode for entry in known if not entry.is_link), NEW_FILE))
