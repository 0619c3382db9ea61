"""Noticing that a command has had git throw work away, as `git reset --hard` does."""

import os
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import (
    AttemptFinished,
    Change,
    CheckoutSynced,
    FileChange,
    Finding,
    Git,
    PluginEvent,
    Services,
)
from boundline_plugins._shared.text.wording import some

MOST_FILES = 200


class GitMarked(PluginEvent, kind="marked"):
    """Where git stands as an attempt begins."""

    head: str
    index: str  # when it was written, which git does whenever it puts files back


def mark(services: Services) -> None:
    if services.settings.shadow != "off" and (position := _position(services.root)):
        head, index = position
        services.emit(GitMarked(summary="", head=head, index=index))


def judge(change: Change, services: Services) -> Iterator[Finding]:
    start = _first_mark_of_step(services) if services.settings.shadow != "off" else None
    if start is None or _position(services.root) == (start.head, start.index):
        return
    git = Git(services.root)
    head = _users_head(services) or start.head
    if not services.in_copy and git.output("merge-base", "--is-ancestor", head, "HEAD") is None:
        message = f"Git's HEAD was moved away from {head[:12]}, which is no longer in its history."
        yield Finding(
            severity="risk",
            rule="head-moved",
            message=message,
            fix="`git reflog` shows how; `undo` leaves git alone.",
        )
    earlier = {file.path for file in services.unaccepted()}
    edited = [file for file in change.files if file.old and file.path not in earlier][:MOST_FILES]
    lost = [file.path for file in edited if _is_reverted(file, head, git)]
    if lost and services.in_copy:
        message = f"Your uncommitted edits to {some(lost)} were thrown away with git, and that would land."
        yield Finding(
            severity="risk", rule="edits-lost", message=message, fix="Put them back, as with `git stash pop`."
        )
    elif lost:
        message = f"Your uncommitted edits to {some(lost)} were thrown away with git."
        yield Finding(
            severity="risk", rule="edits-lost", message=message, fix="`boundline undo` brings them back."
        )


def _users_head(services: Services) -> str | None:
    """Return the commit that a private checkout was last made from."""
    synced = services.events_of(CheckoutSynced) if services.in_copy else []
    return synced[-1].head.commit if synced else None


def _first_mark_of_step(services: Services) -> GitMarked | None:
    attempts = services.events_of(AttemptFinished)
    last_pass = max((attempt.seq for attempt in attempts if attempt.outcome == "passed"), default=0)
    return next((mark for mark in services.events_of(GitMarked) if mark.seq > last_pass), None)


def _is_reverted(file: FileChange, commit: str, git: Git) -> bool:
    if file.new is None or file.new == file.old:
        return False
    return file.new == git.output("cat-file", "blob", f"{commit}:./{file.path}")


def _position(root: Path) -> tuple[str, str] | None:
    """Return the `head` and the `index` of a mark, or None if there is no commit."""
    output = Git(root).output("rev-parse", "--git-path", "index", "HEAD")
    if not output:
        return None
    name, _, head = os.fsdecode(output).strip().rpartition("\n")
    index = root / name
    return head, str(index.stat().st_mtime_ns if index.exists() else 0)
