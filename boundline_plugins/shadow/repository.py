"""Noticing that a command has had git throw work away, as `git reset --hard` does."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import Change, Finding, Services
from boundline_plugins._shared.wording import some

MOST_FILES = 200


def mark(services: Services) -> None:
    """Note where git stands, as an attempt begins."""
    if services.settings.shadow != "off" and (now := _position(services.root)):
        services.record("marked", "", **now)


def judge(change: Change, services: Services) -> Iterator[Finding]:
    passed = [
        e.seq for e in services.events("attempt.finished", source="core") if e.data["outcome"] == "passed"
    ]
    marks = [event.data for event in services.events("marked") if event.seq > max(passed, default=0)]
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
    committed = ((file, git(root, "cat-file", "blob", f"{head}:./{file.path}")) for file in edited)
    if lost := [
        file.path for file, content in committed if content is not None and content == file.new != file.old
    ]:
        message = f"Your uncommitted edits to {some(lost)} were thrown away with git."
        yield Finding(severity="risk", message=message, fix="`boundline undo` brings them back.")


def _position(root: Path) -> dict[str, str] | None:
    """The commit, and a stamp of the index, which git writes whenever it puts files back."""
    if not (said := git(root, "rev-parse", "--git-path", "index", "HEAD")):
        return None
    index, _, head = os.fsdecode(said).strip().rpartition("\n")
    return {"head": head, "index": str((root / index).stat().st_mtime_ns if (root / index).exists() else 0)}


def git(root: Path, *arguments: str) -> bytes | None:
    if not shutil.which("git"):
        return None
    env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    done = subprocess.run(
        ["git", *arguments], cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True
    )
    return None if done.returncode else done.stdout
