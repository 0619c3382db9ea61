"""The top of the page: how the session or the queue stands, why, and what to type next."""

from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import Measurement, StateChanged
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins._shared.text.wording import count
from boundline_plugins.commands.report.goals import QueueData
from boundline_plugins.commands.report.inputs import SessionData

#: For each outcome: its title, its tone, and what the word means.
_OUTCOMES = {
    "proven": ("Proven", "good", "Whether the proving tests state the goal is for a reviewer to judge."),
    "checked": ("Checked", "good", "The required checks pass, but no test shows the goal itself."),
    "unverified": (
        "Unverified",
        "warn",
        "It was completed on the operator's word. No check shows that it works.",
    ),
    "failed": ("Failed", "bad", "The work was not accepted. Any edits are kept until they are undone."),
    "waiting": ("Waiting for you", "warn", "The run goes on once it has an answer."),
    "paused": ("Paused", "warn", "Nothing is lost, and the run can go on where it stopped."),
    "undone": ("Undone", "plain", "The session's changes were taken back, and no verdict stands."),
    "abandoned": (
        "Abandoned",
        "plain",
        "The goal was given up. Any edits are kept until they are undone.",
    ),
}
_UNFINISHED = {"goal_captured": "No plan yet", "planned": "Planned"}


class Banner(NamedTuple):
    title: str
    tone: str
    why: str
    meaning: str
    next_command: str | None
    earlier: str = ""  # how it had ended before an undo
    extent: str = ""  # how far the tests reach, and whatever else was measured


def banner_of(session: SessionData, measurements: Sequence[Measurement]) -> Banner:
    status = session.status
    if session.is_live:
        title, tone, meaning = "Running", "info", "This page shows the run as far as it had come."
        why = "A run is in progress, so there is no verdict yet."
    elif obstacle := session.obstacle:
        title, tone, _ = _OUTCOMES[obstacle.standing]
        why, meaning = obstacle.summary, "This stopped the goal outside its session."
    elif status.task:
        title, tone, why = "With the host", "info", status.summary.partition("\n")[0]
        meaning = "Its edits are shown here once `run` has taken them in."
    elif session.outcome == "unfinished":
        title, tone = _UNFINISHED.get(status.state, "Cut short"), "info"
        why, meaning = f"{status.summary} {status.why}".strip(), "There is no verdict yet."
        if session.queued:
            title, why = "Queued", "The queue's next run takes it up."
    else:
        title, tone, meaning = _OUTCOMES[session.outcome]
        why = _reason(session)
        if session.outcome == "waiting" and status.next_command.startswith("boundline land"):
            title, meaning = "Waiting to land", "Your folder gets the work once the cause is out of the way."
    endings = [event.summary for event in StateChanged.among(session.events) if event.summary]
    earlier = endings[-1] if endings and session.outcome in ("undone", "abandoned") else ""
    extent = "; ".join(each.summary for each in measurements if each.summary)
    why = why.replace(f"; {extent}.", ".", 1)  # it gets a line of its own
    return Banner(
        title, tone, why, meaning, _next_command(session), earlier, extent and f"{_capitalized(extent)}."
    )


def banner_of_queue(queue: QueueData) -> Banner:
    standings = queue.standings
    if not standings:
        return Banner("Empty", "plain", "The queue has no goal.", "", 'boundline queue add "TEXT"')
    why = ", ".join(f"{number:,} {standing}" for standing, number in standings.items()) + "."
    ready = standings.get("completed", 0)
    meaning = f"{count(ready, 'result')} to review, each on a branch of its own." if ready else ""
    if needy := len(queue.needy):
        title = f"{count(needy, 'goal')} {'needs' if needy == 1 else 'need'} you"
        return Banner(title, "warn", why, meaning, "boundline queue review")
    if "running" in standings:
        return Banner("Running", "info", why, meaning, "boundline queue list")
    if "queued" in standings:
        return Banner("Queued", "info", why, meaning, RUN)
    return Banner("Completed", "good", why, meaning, "boundline queue review" if ready else None)


def _reason(session: SessionData) -> str:
    """Return the status's summary, less the word that the title has."""
    summary = session.status.summary or session.status.why
    if session.status.state != "completed":
        return summary
    return _capitalized(summary.partition(": ")[2] or summary)


def _capitalized(text: str) -> str:
    """A test's name keeps its case."""
    first, space, rest = text.partition(" ")
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest


def _next_command(session: SessionData) -> str | None:
    status = session.status
    if session.is_live:
        return status.command("boundline status")
    if session.queued:
        return session.queued.next_command
    if status.is_current:
        return status.next_command
    if session.files_problem:
        return None
    is_resumable = session.outcome == "abandoned" and not status.repository
    return f"boundline session resume {session.number}" if is_resumable else status.next_command
