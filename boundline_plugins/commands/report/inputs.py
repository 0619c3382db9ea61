"""All that a report is made from, read without the lock."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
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
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins._shared.sessions.queued_goals import QueuedGoal, read_goal
from boundline_plugins._shared.sessions.workers import opened


@attrs.frozen(kw_only=True)
class SessionData:
    root: Path
    name: str
    status: Status
    events: Sequence[Event]  # as far as the status goes
    queued: QueuedGoal | None  # its `summary` may quote an ignored file, unless it is the `obstacle`
    outcome: str
    is_live: bool  # a run is adding to it now
    files: Sequence[FileChange]  # of a session that is undone, those that were taken back
    losers_files: Mapping[int, Sequence[FileChange]]  # in the latest race, by the racer's number
    files_problem: str  # why they cannot be shown
    secret_files: frozenset[str]
    ignored_files: frozenset[str]
    redactor: Redactor  # it knows the stored keys, and the values in the project's files for secrets

    @property
    def number(self) -> int:
        return self.status.number

    @property
    def branch(self) -> str | None:
        return self.queued.branch if self.queued else self.status.branch

    @property
    def obstacle(self) -> QueuedGoal | None:
        """The queue's word, if something that the journal does not have has stopped it, such as a clone."""
        goal = self.queued
        return goal if goal and goal.reason not in (None, self.status.reason) else None


class Reader:
    """Reads sessions for one page. What they share, the project's files and secrets, is looked at once."""

    def __init__(self, workspace: Workspace, stack: contextlib.ExitStack) -> None:
        self._workspace, self._stack = workspace, stack
        self.redactor = Redactor()

    def session(self, name: str | None, *, with_losers: bool = True) -> SessionData:
        """Read the session with this name or number, or else the current one."""
        workspace, queue = self._workspace, Queue(self._workspace.root)
        status, events = workspace.history.shareable(name)
        name = str(status.session)
        queued = read_goal(workspace, queue, entry) if (entry := queue.get(name)) else None
        were_ignored = [path for event in PathsLeftOut.among(map(opened, events)) for path in event.paths]
        losers = [row["number"] for row in status.race[1:]] if with_losers else []
        try:
            files, problem = _files(workspace, name, events), ""
            losers_files = {number: workspace.history.diff_of_racer(number, name) for number in losers}
            changed = [*files, *(file for own in losers_files.values() for file in own)]
            ignored = self._ignored(status, changed, were_ignored)
            if status.repository:  # what it ignores has stayed in its clone
                secret_files = self._learn_secrets([file for file in changed if file.path not in ignored], ())
            else:
                secret_files = self._learn_secrets(changed, were_ignored)
        except BoundlineError as error:
            files, losers_files, problem = (), {}, str(error)
            ignored = secret_files = frozenset()
        return SessionData(
            root=workspace.root,
            name=name,
            status=status,
            events=events,
            queued=queued,
            outcome=outcome_of(status, events),
            is_live=queued.standing == "running" if queued else self._is_live(status),
            files=files,
            losers_files=losers_files,
            files_problem=problem,
            secret_files=secret_files,
            ignored_files=ignored,
            redactor=self.redactor,
        )

    def _is_live(self, status: Status) -> bool:
        return status.state in ("planning", "running") and self._workspace.status(status.session).is_busy

    @functools.cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(list_files(self._workspace.root, ())[0])

    @functools.cached_property
    def _secrets(self) -> Secrets:
        """The service, once the redactor has the secrets that are in the project's own files."""
        secrets = self._stack.enter_context(self._workspace.service(Secrets))
        top = [path.name for path in self._workspace.root.iterdir()]
        self.redactor.conceal(secrets.in_files([*top, *sorted(self._listed)]))
        return secrets

    def _ignored(
        self, status: Status, files: Sequence[FileChange], were_ignored: Sequence[str]
    ) -> frozenset[str]:
        """Return the paths of the `files` that git ignores or, if they are gone, did ignore."""
        root, paths = self._workspace.root, {file.path for file in files}
        unlisted = paths if status.repository else paths - self._listed
        folders = tuple(path for path in were_ignored if path.endswith("/"))
        ignored = frozenset(path for path in unlisted if path in were_ignored or path.startswith(folders))
        if status.repository or not unlisted:  # the files and rules here say nothing of another repository
            return ignored
        asked = b"\0".join(map(os.fsencode, unlisted))  # a file may be only in the session's checkout
        matched = Git(root).output("check-ignore", "-z", "--stdin", stdin=asked) or b""
        on_disk = [path for path in unlisted if os.path.lexists(root / path)]
        return ignored.union(os.fsdecode(matched).split("\0")[:-1], on_disk)

    def _learn_secrets(self, files: Sequence[FileChange], others: Sequence[str]) -> frozenset[str]:
        """Teach the redactor a session's secrets, and return the changed files that are for secrets.

        A diff comes from the checkpoints, which nothing has masked.
        """
        secrets = self._secrets
        self.redactor.conceal(secrets.in_files([*(file.path for file in files), *others]))
        secret_files = [file for file in files if secrets.is_for_secrets(file.path)]
        for file in secret_files:
            for content in filter(None, [file.old, file.new]):
                self.redactor.conceal(secrets.in_version(file.path, content))
        return frozenset(file.path for file in secret_files)


@contextlib.contextmanager
def open_reader(workspace: Workspace) -> Iterator[Reader]:
    with contextlib.ExitStack() as stack:
        yield Reader(workspace, stack)


def _files(workspace: Workspace, name: str, events: Sequence[Event]) -> Sequence[FileChange]:
    """Return the files that the session has changed or, if it is undone, those that were taken back."""
    history = workspace.history
    if not (undo := full_undo(events)):
        return history.diff(name)
    restore = RestoreStarted.among(events[: undo.seq])[-1]
    checkpoints = [each.id for each in history.checkpoints(name) if each.seq <= restore.seq]
    files = history.diff_between(checkpoints[0], checkpoints[-1]) if checkpoints else ()
    return [file for file in files if file.path in restore.edits or file.path in restore.unlanded]
