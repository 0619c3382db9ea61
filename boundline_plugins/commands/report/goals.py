"""The queue's goals, each cut down to what its page shows, so that no journal is kept in memory."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import BoundlineError, Redactor, Status, Workspace
from boundline_plugins._shared.sessions.costs import Total, charges, running_time, sum_of, total
from boundline_plugins._shared.sessions.queued_goals import STATES, QueuedGoal, queued_goals
from boundline_plugins._shared.sessions.workers import model_caveats, setup_at_each
from boundline_plugins.commands.report.changes import Diff, Limit, diff_of
from boundline_plugins.commands.report.inputs import SessionData, open_reader

_NEEDY = ("waiting", "failed", "paused")  # the most pressing first
_FILES_OF_A_GOAL = 20
_ROWS_IN_ALL, _FEWEST_ROWS, _MOST_ROWS = 20_000, 50, 1000  # the goals' diffs share the first evenly


@attrs.frozen(kw_only=True)
class Goal:
    number: int
    text: str
    standing: str
    why: str  # its question, the cause of its stop, or its verdict
    next_command: str
    status: Status | None = None  # unless its journal cannot be read
    branch: str | None = None
    worker: str = ""
    spent: Total
    seconds: float = 0
    caveats: Sequence[str] = ()
    diff: Diff | None = None
    files_problem: str = ""

    @property
    def repository(self) -> str | None:
        return self.status.repository if self.status else None

    @property
    def objections(self) -> list[dict[str, Any]]:
        findings = self.status.findings if self.status else []
        return [finding for finding in findings if finding["severity"] in ("blocker", "risk")]

    @property
    def proof(self) -> str | None:
        return self.status.proof if self.status else None


@attrs.frozen
class QueueData:
    root: Path
    redactor: Redactor
    goals: Sequence[Goal]  # in the order added

    @property
    def standings(self) -> dict[str, int]:
        counts = Counter(goal.standing for goal in self.goals)
        return {standing: counts[standing] for standing in STATES if counts[standing]}

    @property
    def needy(self) -> list[Goal]:
        return [goal for standing in _NEEDY for goal in self.goals if goal.standing == standing]

    @property
    def caveats(self) -> list[str]:
        return sorted({label for goal in self.goals for label in goal.caveats})

    @property
    def spent(self) -> Total:
        return sum_of([goal.spent for goal in self.goals])


def read_queue(workspace: Workspace) -> QueueData:
    queued, goals = queued_goals(workspace), []
    if not queued:
        workspace.status()  # which raises if there is no workspace at all
    rows = min(max(_ROWS_IN_ALL // max(len(queued), 1), _FEWEST_ROWS), _MOST_ROWS)
    with open_reader(workspace) as reader:
        for each in queued:
            try:
                session = reader.session(each.session, with_losers=False)
            except BoundlineError as error:
                goals.append(_unreadable(each, error))
            else:
                goals.append(_goal(session.queued or each, session, Limit(_FILES_OF_A_GOAL, rows)))
    return QueueData(workspace.root, reader.redactor, goals)


def _goal(queued: QueuedGoal, session: SessionData, limit: Limit) -> Goal:
    status, events = session.status, session.events
    why = queued.summary if session.obstacle else status.summary or status.why
    if session.is_live:  # the journal of one that runs in a clone comes back only when it stops
        why = "A run is in progress."
    return Goal(
        number=queued.number,
        text=str(status.goal),
        standing=queued.standing,
        why=why,
        next_command=queued.next_command,
        status=status,
        branch=session.branch,
        worker=str(setup_at_each(events)[-1]),
        spent=total(charges(events)),
        seconds=running_time(events),
        caveats=list(model_caveats(events).values()),
        diff=diff_of(session.files, session, limit),
        files_problem=session.files_problem,
    )


def _unreadable(queued: QueuedGoal, error: BoundlineError) -> Goal:
    return Goal(
        number=queued.number,
        text=queued.session,
        standing="failed",
        why=str(error),
        next_command=error.next_command,
        spent=total([])._replace(priced=False, reported=False),
    )
