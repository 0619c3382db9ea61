"""Noticing that a command has had git throw work away, as `git reset --hard` does."""

import os
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import Change, FileChange, Finding, Services
from boundline_plugins._shared.git.queries import git
from boundline_plugins._shared.wording import some

MOST_FILES = 200


def mark(services: Services) -> None:
    """Note where git stands, as an attempt begins."""
    if services.settings.shadow != "off" and (now := _position(services.root)):
        services.record("marked", "", **now)


def judge(change: Change, services: Services) -> Iterator[Finding]:
    attempts = services.events("attempt.finished", source="core")
    last_pass = max((event.seq for event in attempts if event.data["outcome"] == "passed"), default=0)
    marks = [event.data for event in services.events("marked") if event.seq > last_pass]
    root = services.root
    if services.settings.shadow == "off" or not marks or _position(root) == marks[0]:
        return
    head = marks[0]["head"]
    if git(root, "merge-base", "--is-ancestor", head, "HEAD") is None:
        message = f"Git's HEAD was moved away from {head[:12]}, which is no longer in its history."
        yield Finding(
            severity="risk", message=message, fix="`git reflog` shows how; `undo` leaves git alone."
        )
    earlier = {file.path for file in services.unaccepted()}
    edited = [file for file in change.files if file.old and file.path not in earlier][:MOST_FILES]
    lost = [file.path for file in edited if _is_reverted(file, head, root)]
    if lost:
        message = f"Your uncommitted edits to {some(lost)} were thrown away with git."
        yield Finding(severity="risk", message=message, fix="`boundline undo` brings them back.")


def _is_reverted(file: FileChange, commit: str, root: Path) -> bool:
    if file.new is None or file.new == file.old:
        return False
    return file.new == git(root, "cat-file", "blob", f"{commit}:./{file.path}")


def _position(root: Path) -> dict[str, str] | None:
    """The commit, and a stamp of the index, which git writes whenever it puts files back."""
    if not (said := git(root, "rev-parse", "--git-path", "index", "HEAD")):
        return None
    index, _, head = os.fsdecode(said).strip().rpartition("\n")
    return {"head": head, "index": str((root / index).stat().st_mtime_ns if (root / index).exists() else 0)}
