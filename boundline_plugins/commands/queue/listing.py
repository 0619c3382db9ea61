"""`queue list` and `queue remove`. Listing must start fast, so only removing loads the `Workspace`."""

from collections.abc import Sequence

import click

from boundline_core import api
from boundline_core.api import (
    BoundlineError,
    Exit,
    Line,
    Output,
    StatusReader,
    command,
    echo,
    next_line,
    workspace_folder,
)
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins._shared.sessions.queued_goals import FINISHED, QueuedGoal, queued_goals
from boundline_plugins._shared.text.wording import count
from boundline_plugins.commands.queue.table import queue_output


@command("list")
def list_goals() -> Output:
    """Show how each goal stands, in the order added."""
    return queue_output(queued_goals(StatusReader(workspace_folder())))


@command("remove", examples=["boundline queue remove 3 4", "boundline queue remove --finished"])
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option("--finished", is_flag=True, help="Every goal that has landed, or was pushed or undone.")
def remove(sessions: tuple[str, ...], finished: bool) -> Output:
    """Take goals off the queue. Their branches and journals stay."""
    if not (sessions or finished):
        raise click.UsageError("Name the sessions, or give --finished.", click.get_current_context())
    workspace = api.open_workspace()
    goals = queued_goals(workspace)
    by_name = {name: goal for goal in goals for name in (goal.session, str(goal.number))}
    chosen = [goal for goal in goals if finished and goal.standing in FINISHED]
    for name in sessions:
        if not (goal := by_name.get(name) or by_name.get(name.lstrip("0"))):
            message = f"The queue has no session {name!r}."
            raise BoundlineError(message, code="session_unknown", next_command="boundline queue list")
        chosen.append(goal)

    removed = remove_goals(workspace, list(dict.fromkeys(chosen)))
    advice = "boundline queue list"
    return Output(
        {"removed": removed, "next_command": advice},
        [f"Removed {count(len(removed), 'goal')}.", next_line(advice)],
    )


def remove_goals(workspace: "api.Workspace", goals: Sequence[QueuedGoal]) -> list[str]:
    """Take goals off the queue, and give up those that are unfinished. Return their sessions."""
    if running := [goal for goal in goals if goal.standing == "running"]:
        message = f"Session {running[0].number} is running. Let it end, or stop `queue run` with Ctrl+C."
        raise BoundlineError(
            message, code="queue_running", next_command="boundline queue list", exit_code=Exit.PAUSED
        )
    queue = Queue(workspace.root)
    for goal in goals:
        if goal.reason != "journal_damaged" and workspace.status(goal.session).state != "completed":
            workspace.history.abandon(goal.session)
        queue.remove(goal.session)
        if (bundle := queue.file(goal.session, ".bundle")).exists():
            echo(
                Line(f"The result of session {goal.number} is on no branch. It stays in {bundle}.", "yellow")
            )
    return [goal.session for goal in goals]
