"""All that a report is made from, read without the lock."""

import os
from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.api import (
    BoundlineError,
    Event,
    FileChange,
    Git,
    PathsLeftOut,
    Redactor,
    RestoreStarted,
    Secrets,
    Status,
    Workspace,
    list_files,
)
from boundline_plugins._shared.sessions.outcomes import full_undo, outcome_of


@attrs.frozen(kw_only=True)
class SessionData:
    root: Path
    name: str
    status: Status
    events: Sequence[Event]  # as far as the status goes
    outcome: str
    is_live: bool  # a run is adding to it now
    files: Sequence[FileChange]  # of a session that is undone, those that were taken back
    files_problem: str  # why they cannot be shown
    secret_files: frozenset[str]
    ignored_files: frozenset[str]
    redactor: Redactor  # it knows the stored keys, and the values in the project's files for secrets

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[0])


def read(workspace: Workspace, name: str | None) -> SessionData:
    """Read the session with this name or number, or else the current one."""
    status, events = workspace.history.shareable(name)
    listed = list_files(workspace.root, ())[0]
    were_ignored = [path for event in PathsLeftOut.among(events) for path in event.paths]
    redactor = Redactor()
    try:
        files, problem = _files(workspace, str(status.session), events), ""
        secret_files = _learn_secrets(workspace, redactor, files, [*listed, *were_ignored])
    except BoundlineError as error:
        files, problem, secret_files = (), str(error), frozenset()
    return SessionData(
        root=workspace.root,
        name=str(status.session),
        status=status,
        events=events,
        outcome=outcome_of(status, events),
        is_live=status.is_current and status.state in ("planning", "running") and workspace.busy,
        files=files,
        files_problem=problem,
        secret_files=secret_files,
        ignored_files=_ignored(workspace.root, files, listed, were_ignored),
        redactor=redactor,
    )


def _ignored(
    root: Path, files: Sequence[FileChange], listed: Sequence[str], were_ignored: Sequence[str]
) -> frozenset[str]:
    """Return the paths of the `files` that git ignores or, if they are gone, did ignore."""
    folders = tuple(path for path in were_ignored if path.endswith("/"))
    unlisted = {file.path for file in files}.difference(listed)
    asked = b"\0".join(map(os.fsencode, unlisted))  # a file may be only in the session's checkout
    matched = Git(root).output("check-ignore", "-z", "--stdin", stdin=asked) or b""
    return frozenset(os.fsdecode(matched).split("\0")[:-1]).union(
        path
        for path in unlisted
        if os.path.lexists(root / path) or path in were_ignored or path.startswith(folders)
    )


def _files(workspace: Workspace, name: str, events: Sequence[Event]) -> Sequence[FileChange]:
    """Return the files that the session has changed or, if it is undone, those that were taken back."""
    history = workspace.history
    if not (undo := full_undo(events)):
        return history.diff(name)
    restore = RestoreStarted.among(events[: undo.seq])[-1]
    checkpoints = [each.id for each in history.checkpoints(name) if each.seq <= restore.seq]
    files = history.diff_between(checkpoints[0], checkpoints[-1]) if checkpoints else ()
    return [file for file in files if file.path in restore.edits or file.path in restore.unlanded]


def _learn_secrets(
    workspace: Workspace, redactor: Redactor, files: Sequence[FileChange], others: Sequence[str]
) -> frozenset[str]:
    """Teach `redactor` the project's secrets, and return the changed files that are for secrets.

    A diff comes from the checkpoints, which nothing has masked.
    """
    changed = [file.path for file in files]
    paths = [*(path.name for path in workspace.root.iterdir()), *changed, *others]
    with workspace.service(Secrets) as secrets:
        redactor.conceal(secrets.in_files(paths))
        secret_files = [file for file in files if secrets.is_for_secrets(file.path)]
        for file in secret_files:
            for content in filter(None, [file.old, file.new]):
                redactor.conceal(secrets.in_version(file.path, content))
        return frozenset(file.path for file in secret_files)
