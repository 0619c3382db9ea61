"""Taking back what a session did to the files, and nothing that anyone else did."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs

from boundline_core.checkout import writes
from boundline_core.errors import BoundlineError, Exit, Suspend, some
from boundline_core.journal.ledger import Deed
from boundline_core.records.changes import FileChange
from boundline_core.records.merge import merge
from boundline_core.records.tree import Edit, Entry, files_in, home_of, is_folder, parents, same_content
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime

OnConflict = Literal["stop", "keep", "overwrite"]
_ELSEWHERE = (
    "git ignores it, so its earlier content was kept outside the workspace, with the user who ran the "
    "session, and is missing or damaged here"
)


@attrs.frozen(kw_only=True)
class Restoration:
    """What an undo does, or would do."""

    files: tuple[FileChange, ...]  # from what is on disk to what will be
    merged: tuple[str, ...]  # those of them in which later edits are kept
    conflicts: Mapping[str, str]  # the files that cannot simply go back, and why
    left: Mapping[str, str]  # those that stay as they are in any case, and why
    reopened: tuple[int, ...]  # steps
    undo_with: str | None = None  # the checkpoint that takes this back, once it is done


class Restore:
    """The way from the files on disk back to a position in the session."""

    def __init__(
        self, runtime: Runtime, position: int, steps_passed: int, on_conflict: OnConflict, command: str
    ) -> None:
        self._runtime = runtime
        self._position = position
        self._steps_passed = steps_passed
        self._on_conflict = on_conflict
        self._command = command
        self._edits: dict[str, Edit] = {}
        self._merged: list[str] = []
        self._conflicts: dict[str, str] = {}
        self._left: dict[str, str] = {}
        self._deeds = runtime.session.ledger.since(position)
        for path, deeds in self._deeds.items():
            self._plan(path, deeds)
        obstacles = {path: reason for path in self._edits if (reason := self._obstacle(path))}
        for path, reason in obstacles.items():
            del self._edits[path]
            if not is_folder(path):
                self._left[path] = reason
        self._edits |= writes.missing_folders(runtime.disk, self._edits)

    def preview(self) -> Restoration:
        steps = self._runtime.session.steps[self._steps_passed :]
        return Restoration(
            files=self._runtime.files(files_in(self._edits)),
            merged=tuple(path for path in self._merged if path in self._edits),
            conflicts=self._conflicts,
            left=self._left,
            reopened=tuple(each.number for each in steps if each.outcome != "pending"),
        )

    def carry_out(self, title: str) -> Restoration:
        runtime, done = self._runtime, self.preview()
        if self._conflicts and self._on_conflict == "stop":
            raise BoundlineError(
                f"Nothing was changed, because that might lose other edits to {some(self._conflicts)}. "
                "With `--conflicts keep` such a file stays as it is; with `--conflicts overwrite` it goes "
                "back too, and the present version is kept in a checkpoint.",
                code="undo_conflict",
                next_command=f"{self._command} --conflicts keep",
                exit_code=Exit.REJECTED,
            )
        if not (self._deeds or done.reopened or self._steps_passed != runtime.session.steps_passed):
            return done
        for path, edit in files_in(self._edits).items():
            if edit.before:
                runtime.keep(runtime.disk.content(path))
        runtime.record("restore.started", title, tree=runtime.checkpoint().id, edits=self._edits)
        try:
            self._drop_caches()
            writes.apply(runtime.disk, self._edits, runtime.checkpoints.get)
            runtime.record(
                "restore.finished",
                f"{title}: {some(files_in(self._edits)) or 'no file'} went back.",
                position=self._position,
                steps_passed=self._steps_passed,
                kept=[*self._left, *(self._conflicts.keys() - self._edits.keys())],
            )
        except (OSError, BoundlineError, Suspend, KeyboardInterrupt) as error:
            recovery.abandon_restore(runtime)
            if isinstance(error, KeyboardInterrupt | Suspend):
                raise
            message = f"The restore failed, and the files are as they were. {error}"
            raise BoundlineError(
                message, code="restore_failed", next_command=self._command, exit_code=Exit.PAUSED
            ) from error
        return attrs.evolve(done, undo_with=runtime.session.ledger.checkpoints[-1].id)

    def _plan(self, path: str, deeds: Sequence[Deed]) -> None:
        found, original = self._runtime.disk.entry(path), deeds[0].edit.before
        if found == original:
            return
        if is_folder(path):
            if found == deeds[-1].edit.after or not original:
                self._edits[path] = Edit(found, original)
            return
        if not Edit(original, found).is_protected:
            self._left[path] = "it is too large for checkpoints, or unreadable"
            if original and original.is_protected:
                self._left[path] += "; move it away to get the earlier one"
            return
        try:
            wanted = self._reversed(path, found, deeds)
            if wanted and wanted != found:
                self._runtime.checkpoints.get(wanted.digest)  # damage must come to light before any write
        except BoundlineError as error:
            if error.code == "checkpoint_damaged" and self._runtime.ignored_among([path]):
                self._left[path] = _ELSEWHERE
                return
            if self._on_conflict != "keep":
                raise BoundlineError(
                    f"Nothing was changed, because {path} cannot be brought back. {error} "
                    "With `--conflicts keep` the other files go back.",
                    code=error.code,
                    next_command=f"{self._command} --conflicts keep",
                ) from error
            self._left[path] = "its checkpoint is damaged"
            return
        if wanted != found:
            self._edits[path] = Edit(found, wanted)
            if not same_content(wanted, original):
                self._merged.append(path)

    def _reversed(self, path: str, found: Entry | None, deeds: Sequence[Deed]) -> Entry | None:
        """What is left of `found` without these deeds; `found` itself, if a conflict is not overwritten."""
        entry = found
        if found and not same_content(found, deeds[-1].edit.after):
            self._runtime.keep(self._runtime.disk.content(path))
        for deed in reversed(deeds):
            try:
                entry = _without(self._runtime, deed, entry)
            except _Conflict as conflict:
                if self._on_conflict == "overwrite" and Edit(deed.edit.before, None).is_protected:
                    self._conflicts[path], entry = str(conflict), deed.edit.before
                    continue
                (self._left if deed.aside else self._conflicts)[path] = str(conflict)
                return entry if deed.aside else found
        return entry

    def _obstacle(self, path: str) -> str | None:
        folder = self._runtime.layout.root / (home := home_of(path))
        if self._edits[path].after and self._is_blocked(path):
            return "something else stands in its place"
        if home not in self._edits and folder.is_dir() and not os.access(folder, os.W_OK):
            return "its folder is read-only; make it writable and undo again"
        return None

    def _is_blocked(self, path: str) -> bool:
        """Whether a file stands where a folder must, or a folder where a file must, and is to stay."""
        disk = self._runtime.disk
        others = [folder[:-1] for folder in parents(f"{path}.") if disk.entry(folder[:-1])]
        if not is_folder(path) and disk.entry(f"{path}/"):
            for folder, inner, names in os.walk(disk.root / path):
                home = f"{Path(folder).relative_to(disk.root)}/"
                links = [name for name in inner if Path(folder, name).is_symlink()]
                others += [home + name for name in ("", *names, *links)]
        return any(other not in self._edits or self._edits[other].after for other in others)

    def _drop_caches(self) -> None:
        """Compiled files would keep alive a folder that the session made."""
        runtime = self._runtime
        names = runtime.session.caches
        for folder, edit in self._edits.items():
            for cache in (f"{folder}{name}/" for name in names if is_folder(folder) and not edit.after):
                if cache not in runtime.disk.folders.files:
                    shutil.rmtree(runtime.layout.root / cache, ignore_errors=True)


class _Conflict(Exception):
    """A deed cannot be reversed without losing someone else's edit."""


def _without(runtime: Runtime, deed: Deed, entry: Entry | None) -> Entry | None:
    before, after = deed.edit.before, deed.edit.after
    if entry == before:
        return entry
    if not deed.edit.is_protected:
        if entry or (before and not before.is_protected):
            raise _Conflict("it was too large for checkpoints, or unreadable")
        return before
    if deed.doubt and entry:
        raise _Conflict(deed.doubt)
    if not (entry and before and after) or len({entry.is_link, before.is_link, after.is_link}) > 1:
        if same_content(entry, after) or same_content(entry, before):
            return before if same_content(entry, after) else entry
        raise _Conflict("it was changed since" if entry else "it was deleted since")
    mode = before.mode if entry.mode == after.mode else entry.mode
    if same_content(entry, after):
        return Entry(before.digest, mode)
    merged = merge(*(runtime.checkpoints.get(side.digest) for side in (after, entry, before)))
    if merged is None:
        raise _Conflict("later edits overlap the session's")
    return Entry(runtime.keep(merged), mode)
