"""How each goal of the queue stands: by its session, unless something has stopped it outside that."""

import dataclasses
from typing import TYPE_CHECKING, Any

from boundline_core.api import BoundlineError, Exit, Status, StatusReader
from boundline_plugins._shared.sessions.queue import Entry, Queue

if TYPE_CHECKING:
    from boundline_core.api import Workspace

RUN = "boundline queue run"
#: Each word for how a goal stands, and the `state` that stands for it in JSON.
STATES = {
    "queued": "queued",
    "running": "running",
    "waiting": "blocked",
    "paused": "blocked",
    "failed": "failed",
    "completed": "completed",
    "landed": "completed",
    "pushed": "completed",
    "undone": "failed",
}
FINISHED = {"landed", "pushed", "undone"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class QueuedGoal:
    session: str
    number: int
    repository: str | None  # unless it is the workspace's own
    goal: str
    standing: str  # one of `STATES`
    reason: str | None = None
    summary: str = ""
    proof: str | None = None
    branch: str | None = None
    next_command: str = RUN
    seq: int = 0  # of the session's last event
    tokens: int = 0
    cost: float | None = None

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "state": STATES[self.standing]}


def queued_goals(workspace: "Workspace | StatusReader") -> list[QueuedGoal]:
    queue = Queue(workspace.root)
    return [read_goal(workspace, queue, entry) for entry in queue.entries()]


def read_goal(workspace: "Workspace | StatusReader", queue: Queue, entry: Entry) -> QueuedGoal:
    try:
        status = workspace.status(entry.session)
    except BoundlineError as error:  # its journal is damaged
        return QueuedGoal(
            session=entry.session,
            number=entry.number,
            repository=None,
            goal=entry.session,
            standing="failed",
            reason=error.code,
            summary=str(error),
            next_command=error.next_command,
        )
    standing = _standing(status, entry)
    goal = QueuedGoal(
        session=entry.session,
        number=entry.number,
        repository=status.repository,
        goal=str(status.goal),
        standing=standing,
        reason=None if standing == "queued" else status.reason,
        summary=status.summary,
        proof=status.proof,
        branch=_branch(status, entry, queue),
        next_command=RUN if standing == "queued" else status.next_command,
        seq=status.seq,
        tokens=status.tokens,
        cost=status.budget["cost"]["spent"] if status.budget else 0,
    )
    if status.is_busy or (entry.running and queue.is_running):
        return dataclasses.replace(goal, standing="running", reason=None)
    if (problem := entry.problem) and problem["seq"] == status.seq:
        return dataclasses.replace(
            goal,
            standing={Exit.WAITING: "waiting", Exit.REJECTED: "failed"}.get(problem["exit_code"], "paused"),
            reason=problem["code"],
            summary=problem["message"],
            next_command=problem["next_command"],
        )
    return goal


def _branch(status: Status, entry: Entry, queue: Queue) -> str | None:
    if status.commit in (None, entry.commit):
        return entry.pushed_as if entry.pushed and entry.pushed == entry.commit else entry.branch
    return None if queue.file(entry.session, ".bundle").exists() else status.branch


def _standing(status: Status, entry: Entry) -> str:
    if status.state == "completed":
        if status.changed and not status.unlanded:
            return "landed"
        if not status.commit:  # its branch is still to be made
            return "queued"
        return "pushed" if entry.pushed == status.commit else "completed"
    if status.state == "failed":
        return "failed"
    if status.state == "planned" and entry.commit and not status.changed:  # the queue does not do it again
        return "undone"
    if status.state != "blocked" or status.reason == "interrupted":
        return "queued"
    if status.exit_code != Exit.WAITING:
        return "paused"
    is_answered = status.reason in ("approval_needed", "untrusted") and not status.waiting
    return "queued" if is_answered else "waiting"
