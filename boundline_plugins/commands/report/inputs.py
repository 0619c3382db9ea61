"""All that a report is made from, read without the lock."""

import os
from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.api import (
    BoundlineError,
    Event,
    FileChange,
    Redactor,
    Secrets,
    Status,
    Workspace,
    list_files,
)
from boundline_plugins._shared.sessions.outcomes import outcome_of, standing_undo


@attrs.frozen(kw_only=True)
class Story:
    root: Path
    name: str
    status: Status
    events: Sequence[Event]  # as far as the status goes
    outcome: str
    is_current: bool
    is_live: bool  # a run is adding to it now
    files: Sequence[FileChange]  # of a session that is undone, those that were taken back
    files_problem: str  # why they cannot be shown
    secret_files: frozenset[str]
    ignored_files: frozenset[str]
    redactor: Redactor  # it knows the stored keys, and the values in the project's files for secrets

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[0])

    def core(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.source == "core" and event.kind in kinds]


def read(workspace: Workspace, session: str | None) -> Story:
    status, events = workspace.history.shareable(session)
    is_current = session is None or workspace.history.sessions()[-1].name == status.session
    listed = list_files(workspace.root, ())[0]
    left_out = (event for event in events if (event.source, event.kind) == ("core", "tree.left_out"))
    were_ignored = [path for event in left_out for path in event.data["paths"]]
    redactor = Redactor()
    try:
        files, problem = _files(workspace, str(status.session), events), ""
        secret_files = _learn_secrets(workspace, redactor, files, [*listed, *were_ignored])
    except BoundlineError as error:
        files, problem, secret_files = (), str(error), frozenset()
    return Story(
        root=workspace.root,
        name=str(status.session),
        status=status,
        events=events,
        outcome=outcome_of(status, events),
        is_current=is_current,
        is_live=is_current and status.state in ("planning", "running") and workspace.busy,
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
    return frozenset(
        path
        for path in unlisted
        if os.path.lexists(root / path) or path in were_ignored or path.startswith(folders)
    )


def _files(workspace: Workspace, name: str, events: Sequence[Event]) -> Sequence[FileChange]:
    history = workspace.history
    if not (undo := standing_undo(events)):
        return history.diff(name)
    restores = (event for event in events if (event.source, event.kind) == ("core", "restore.started"))
    last = [event for event in restores if event.seq < undo.seq][-1]
    points = [point.id for point in history.checkpoints(name) if point.seq <= last.seq]
    files = history.diff_between(points[0], points[-1]) if points else ()
    return [file for file in files if file.path in last.data["edits"]]


def _learn_secrets(
    workspace: Workspace, redactor: Redactor, files: Sequence[FileChange], others: Sequence[str]
) -> frozenset[str]:
    """A diff comes from the checkpoints, which nothing has masked. Return the files that are for secrets."""
    changed = [file.path for file in files]
    paths = [*(path.name for path in workspace.root.iterdir()), *changed, *others]
    with workspace.service(Secrets) as secrets:
        redactor.conceal(secrets.in_files(paths))
        for file in (each for each in files if secrets.is_for_secrets(each.path)):
            for content in filter(None, [file.old, file.new]):
                redactor.conceal(secrets.in_version(file.path, content))
        return frozenset(filter(secrets.is_for_secrets, changed))
