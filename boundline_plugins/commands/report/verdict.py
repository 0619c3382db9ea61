"""The top of the page: how the session stands, why, and what to type next."""

from typing import NamedTuple

from boundline_plugins.commands.report.inputs import Story

#: For each outcome: its title, its tone, and what the word means.
_OUTCOMES = {
    "proven": ("Proven", "good", "Whether the proving tests state the goal is for a reviewer to judge."),
    "checked": ("Checked", "good", "The required checks pass, but no test shows the goal itself."),
    "unverified": (
        "Unverified",
        "warn",
        "It was completed on the operator's word. No check shows that it works.",
    ),
    "failed": ("Failed", "bad", "The work was not accepted. Any edits stay on disk until they are undone."),
    "waiting": ("Waiting for you", "warn", "The run goes on once it has an answer."),
    "paused": ("Paused", "warn", "Nothing is lost, and the run can go on where it stopped."),
    "undone": ("Undone", "plain", "The session's changes were taken back, and no verdict stands."),
    "abandoned": (
        "Abandoned",
        "plain",
        "The goal was given up. Any edits stay on disk until they are undone.",
    ),
}
_UNFINISHED = {"goal_captured": "No plan yet", "planned": "Planned"}


class Banner(NamedTuple):
    title: str
    tone: str
    why: str
    meaning: str
    next_command: str | None
    earlier: str  # how it had ended before an undo


def banner_of(story: Story) -> Banner:
    status = story.status
    if story.is_live:
        title, tone, meaning = "Running", "info", "This page shows the run as far as it had come."
        why = "A run is in progress, so there is no verdict yet."
    elif status.task:
        title, tone, why = "With the host", "info", status.summary.partition("\n")[0]
        meaning = "Its edits are shown here once `run` has taken them in."
    elif story.outcome == "unfinished":
        title, tone = _UNFINISHED.get(status.state, "Cut short"), "info"
        why, meaning = f"{status.summary} {status.why}".strip(), "There is no verdict yet."
    else:
        title, tone, meaning = _OUTCOMES[story.outcome]
        why = _reason(story)
    endings = [event.summary for event in story.core("state.changed") if event.summary]
    earlier = endings[-1] if endings and story.outcome in ("undone", "abandoned") else ""
    return Banner(title, tone, why, meaning, _next_command(story), earlier)


def _reason(story: Story) -> str:
    """Without the word that the title says already. A test's name keeps its case."""
    summary = story.status.summary or story.status.why
    if story.status.state != "completed":
        return summary
    first, space, rest = (summary.partition(": ")[2] or summary).partition(" ")
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest


def _next_command(story: Story) -> str | None:
    """What `status` advises is only for the current session."""
    if story.is_live:
        return "boundline status"
    if story.is_current:
        return story.status.next_command
    if story.files_problem:
        return None
    verb = "diff --session" if story.status.state == "completed" else "session resume"
    return f"boundline {verb} {story.number}"
