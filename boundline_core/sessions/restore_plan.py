"""Working out the edits that take back what a session did, and nothing that anyone else did."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from boundline_core.checkout import writes
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.errors import BoundlineError
from boundline_core.journal.ledger import RecordedEdit
from boundline_core.records.merge import merge
from boundline_core.records.tree import Edit, Entry, is_folder, parent_of, parents, same_content

OnConflict = Literal["stop", "keep", "overwrite"]
_ELSEWHERE = (
    "git ignores it, so its earlier content was kept outside the workspace, with the user who ran the "
    "session, and is missing or damaged here"
)


class RestorePlan:
    """The way from the files on disk back to a position in the session. `command` asked for it."""

    def __init__(self, checkout: Checkout, position: int, on_conflict: OnConflict, command: str) -> None:
        self._checkout, self._on_conflict, self._command = checkout, on_conflict, command
        self.edits: dict[str, Edit] = {}  # in the user's folder
        self.unlanded: dict[str, Edit] = {}  # in the private checkout, where nobody else works
        self.merged: list[str] = []
        self.conflicts: dict[str, str] = {}
        self.left: dict[str, str] = {}

        to_reverse = checkout.session.ledger.since(position)
        self.is_needed = bool(to_reverse)
        for path, history in to_reverse.items():
            if landed := [each for each in history if each.landed]:
                self._plan(path, landed)
            if others := [each.edit for each in history if not each.landed]:
                self.unlanded[path] = Edit(others[-1].after, others[0].before)
        obstacles = {path: reason for path in self.edits if (reason := self._obstacle(path))}
        for path, reason in obstacles.items():
            del self.edits[path]
            if not is_folder(path):
                self.left[path] = reason
        self.edits |= writes.missing_folders(checkout.disk, self.edits)

    def _plan(self, path: str, history: Sequence[RecordedEdit]) -> None:
        found, original = self._checkout.disk.entry(path), history[0].edit.before
        if found == original:
            return
        if is_folder(path):
            if found == history[-1].edit.after or not original:
                self.edits[path] = Edit(found, original)
            return
        if not Edit(original, found).is_protected:
            self.left[path] = "it is too large for checkpoints, or unreadable"
            if original and original.is_protected:
                self.left[path] += "; move it away to get the earlier one"
            return
        try:
            wanted = self._reversed(path, found, history)
            if wanted and wanted != found:
                self._checkout.snapshots.get(wanted.digest)  # damage must come to light before any write
        except BoundlineError as error:
            if error.code == "checkpoint_damaged" and self._checkout.ignored_among([path]):
                self.left[path] = _ELSEWHERE
                return
            if self._on_conflict != "keep":
                raise BoundlineError(
                    f"Nothing was changed, because {path} cannot be brought back. {error} "
                    "With `--conflicts keep` the other files go back.",
                    code=error.code,
                    next_command=f"{self._command} --conflicts keep",
                ) from error
            self.left[path] = "its checkpoint is damaged"
            return
        if wanted != found:
            self.edits[path] = Edit(found, wanted)
            if not same_content(wanted, original):
                self.merged.append(path)

    def _reversed(self, path: str, found: Entry | None, history: Sequence[RecordedEdit]) -> Entry | None:
        """Return what is left of `found` without these edits, or `found` if a conflict stands."""
        entry = found
        if found and not same_content(found, history[-1].edit.after):
            self._checkout.snapshots.put(self._checkout.disk.content(path))
        for recorded in reversed(history):
            try:
                entry = _without(self._checkout.snapshots, recorded, entry)
            except _Conflict as conflict:
                if self._on_conflict == "overwrite" and Edit(recorded.edit.before, None).is_protected:
                    self.conflicts[path], entry = str(conflict), recorded.edit.before
                    continue
                (self.left if recorded.incidental else self.conflicts)[path] = str(conflict)
                return entry if recorded.incidental else found
        return entry

    def _obstacle(self, path: str) -> str | None:
        folder = self._checkout.root / (home := parent_of(path))
        if self.edits[path].after and self._is_blocked(path):
            return "something else stands in its place"
        if home not in self.edits and folder.is_dir() and not os.access(folder, os.W_OK):
            return "its folder is read-only; make it writable and undo again"
        return None

    def _is_blocked(self, path: str) -> bool:
        """Return whether a file stands where a folder must, or a folder where a file must, and is to stay."""
        disk = self._checkout.disk
        others = [folder[:-1] for folder in parents(f"{path}.") if disk.entry(folder[:-1])]
        if not is_folder(path) and disk.entry(f"{path}/"):
            for folder, inner, names in os.walk(disk.root / path):
                home = f"{Path(folder).relative_to(disk.root)}/"
                links = [name for name in inner if Path(folder, name).is_symlink()]
                others += [home + name for name in ("", *names, *links)]
        return any(other not in self.edits or self.edits[other].after for other in others)


class _Conflict(Exception):
    """An edit cannot be reversed without losing someone else's edit."""


def _without(snapshots: Snapshots, recorded: RecordedEdit, entry: Entry | None) -> Entry | None:
    before, after = recorded.edit.before, recorded.edit.after
    if entry == before:
        return entry
    if not recorded.edit.is_protected:
        if entry or (before and not before.is_protected):
            raise _Conflict("it was too large for checkpoints, or unreadable")
        return before
    if recorded.uncertainty and entry:
        raise _Conflict(recorded.uncertainty)
    if not (entry and before and after) or len({entry.is_link, before.is_link, after.is_link}) > 1:
        if same_content(entry, after) or same_content(entry, before):
            return before if same_content(entry, after) else entry
        raise _Conflict("it was changed since" if entry else "it was deleted since")
    mode = before.mode if entry.mode == after.mode else entry.mode
    if same_content(entry, after):
        return Entry(before.digest, mode)
    merged = merge(*(snapshots.get(side.digest) for side in (after, entry, before)))
    if merged is None:
        raise _Conflict("later edits overlap the session's")
    return Entry(snapshots.put(merged), mode)
