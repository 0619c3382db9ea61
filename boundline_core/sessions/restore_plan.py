"""Working out the edits that take back what a session did, and nothing that anyone else did."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs

from boundline_core.checkout import writes
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.repository import worktrees_inside
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.errors import BoundlineError
from boundline_core.journal.ledger import RecordedEdit
from boundline_core.records.merge import merge
from boundline_core.records.tree import Edit, Entry, is_folder, outside, parent_of, parents, same_content

OnConflict = Literal["stop", "keep", "overwrite"]
_ELSEWHERE = (
    "git ignores it, so its earlier content was kept outside the workspace, with the user who ran the "
    "session, and is missing or damaged here"
)
_LOST = "it lost content while the worker ran, and no checkpoint holds that"


class RestorePlan:
    """The way from the files on disk back to a position in the session. `command` asked for it."""

    def __init__(self, checkout: Checkout, position: int, on_conflict: OnConflict, command: str) -> None:
        self._checkout, self._on_conflict, self._command = checkout, on_conflict, command
        self.edits: dict[str, Edit] = {}  # in the user's folder
        self.unlanded: dict[str, Edit] = {}  # in the private checkout, where nobody else works
        self.merged: list[str] = []
        self.conflicts: dict[str, str] = {}
        self.left: dict[str, str] = {}

        ledger = checkout.session.ledger
        to_reverse, worktrees = ledger.since(position), worktrees_inside(checkout.root)
        self.is_needed = bool(to_reverse)
        for path in outside(to_reverse, worktrees):  # 0.1.0 took their files for its own
            if landed := [each for each in to_reverse[path] if each.landed]:
                self._plan(path, landed)
            if unlanded := [each for each in to_reverse[path] if not each.landed]:
                self._plan_unlanded(path, unlanded)
        for path in ledger.users.keys() - to_reverse.keys():
            if ledger.users[path][-1].seq > position:
                self._plan_users(path, ledger.users[path][-1])
        for path, seq in ledger.lost.items():
            if seq > position:
                self.left.setdefault(path, _LOST)

        obstacles = {path: reason for path in self.edits if (reason := self._obstacle(path))}
        for path, reason in obstacles.items():
            del self.edits[path]
            if not is_folder(path):
                self.left[path] = reason
        self.edits |= writes.missing_folders(checkout.disk, self.edits)

    @property
    def kept(self) -> tuple[str, ...]:
        """The paths that do not go back."""
        is_overwritten = self._on_conflict == "overwrite"
        overwritten = {*self.edits, *self.unlanded} if is_overwritten else set()
        return (*self.left, *(path for path in self.conflicts if path not in overwritten))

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
            if found and not same_content(found, history[-1].edit.after):
                self._checkout.snapshots.put(self._checkout.disk.content(path))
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

    def _plan_unlanded(self, path: str, history: Sequence[RecordedEdit]) -> None:
        """Only the journal has these. Between two of them, edits of the user's may have been taken in."""
        found = history[-1].edit.after
        wanted = history[0].edit.before
        if len(history) > 1 and not is_folder(path):
            certain = [attrs.evolve(each, uncertainty="") for each in history]
            wanted = self._reversed(path, found, certain)
        if wanted != found:
            self.unlanded[path] = Edit(found, wanted)

    def _plan_users(self, path: str, recorded: RecordedEdit) -> None:
        """Offer to bring back a file that went during a check, as the check itself may have deleted it."""
        before, after = recorded.edit.before, recorded.edit.after
        if after or is_folder(path) or not recorded.uncertainty or self._checkout.disk.entry(path):
            return
        if self._on_conflict == "overwrite" and before and before.is_protected:
            self._plan(path, [recorded])
            self.is_needed = True
        else:
            self.left[path] = "it was deleted during a check; if not by you, use `--conflicts overwrite`"

    def _reversed(self, path: str, found: Entry | None, history: Sequence[RecordedEdit]) -> Entry | None:
        """Return what is left of `found` without these edits, or `found` if a conflict stands."""
        entry = found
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
