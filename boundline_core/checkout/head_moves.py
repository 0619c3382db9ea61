"""Telling which of the edits in the user's folder came with a commit, a pull or a checkout."""

import os
from collections.abc import Mapping
from pathlib import Path

from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.git import Git
from boundline_core.checkout.merging import Conflict, merge_entries
from boundline_core.checkout.repository import commit_of, git_folders, top_of
from boundline_core.checkout.writes import NEW_FILE
from boundline_core.layout import FOLDER
from boundline_core.records.tree import Edit, Entry, same_content
from boundline_core.storage import digest

_MIXED = "git's HEAD moved meanwhile and changed it too, so some of the change may be yours"
_SUBMODULE = "160000"


def head_was_set_since(root: Path, time_ns: int) -> bool:
    """Return whether git has logged a commit, a checkout or a reset, which a stash is too."""
    folder = git_folders(top_of(root))[0]
    logs = [folder / "logs/HEAD", folder / "reftable/tables.list"]
    return any(log.exists() and log.stat().st_ctime_ns > time_ns for log in logs)


def explained_by_head(
    checkout: Checkout, old: str | None, edits: Mapping[str, Edit]
) -> tuple[dict[str, Edit], dict[str, str]]:
    """Return the part of each edit that HEAD's move from `old` explains, and the edits that it obscures."""
    if old is None or not edits or (new := commit_of(checkout.root, "HEAD")) in (old, ""):
        return {}, {}
    move = _Move(checkout, old, new)
    explained, uncertain = {}, {}
    for path in sorted(move.blobs.keys() & edits.keys()):
        if path.startswith(f"{FOLDER}/"):  # a worker's commit must not make its rules the operator's
            continue
        try:
            explained[path] = move.part_of(path, edits[path])
        except Conflict:
            uncertain[path] = _MIXED
    return explained, uncertain


class _Move:
    """HEAD's way from one commit to another."""

    def __init__(self, checkout: Checkout, old: str, new: str) -> None:
        self._snapshots, self._git = checkout.snapshots, Git(checkout.root)
        git = self._git
        self._is_forward = not old or git.output("merge-base", "--is-ancestor", old, new) is not None
        old = old or (git.output("hash-object", "-t", "tree", "--stdin") or b"").decode().strip()
        listed = git.output("diff-tree", "-r", "-z", "--relative", "--no-renames", old, new) or b""
        words = os.fsdecode(listed).split("\0")[:-1]
        #: For each file that differs, the id of its blob before and after.
        self.blobs: dict[str, list[str]] = {}
        for line, path in zip(words[::2], words[1::2], strict=True):
            fields = line.removeprefix(":").split()
            if _SUBMODULE not in fields[:2]:
                self.blobs[path] = fields[2:4]

    def part_of(self, path: str, edit: Edit) -> Edit:
        """Return the edit as far as the move explains it. Raise `Conflict` if that cannot be told."""
        if not edit.is_protected:
            return edit
        old_blob, new_blob = self.blobs[path]
        new = self._entry(path, new_blob, like=edit.after)
        if self._is_forward and new == edit.after:
            return edit
        old = self._entry(path, old_blob, like=edit.before)
        if new == edit.after and old == edit.before:
            return edit

        snapshots = self._snapshots
        if not same_content(merge_entries(snapshots, old, edit.after, new), edit.after):
            raise Conflict  # the file does not hold what the move brought
        moved = merge_entries(snapshots, old, edit.before, new)
        if new == edit.after != moved:
            raise Conflict  # uncommitted edits went with it, as by `git reset --hard`
        return Edit(edit.before, moved)

    def _entry(self, path: str, blob: str, *, like: Entry | None) -> Entry | None:
        """Return a blob as git would check it out, with the mode of the file that it is compared with."""
        if not blob.strip("0"):
            return None
        content = self._git.output("cat-file", "--filters", f"--path={path}", blob)
        if content is None:
            raise Conflict
        if like and like.digest == digest(content):
            return like
        return Entry(self._snapshots.put(content), like.mode if like else NEW_FILE)
