"""`queue add`."""

import os
from typing import Any

import click

from boundline_core.api import (
    BoundlineError,
    Git,
    Line,
    Output,
    SessionCommand,
    Workspace,
    brief_option,
    command,
    goal_text,
    next_line,
    open_workspace,
    read_brief,
    require_operator,
    title_of,
)
from boundline_plugins._shared.sessions.queue import Entry, Queue
from boundline_plugins._shared.sessions.queued_goals import RUN, read_goal
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.commands.queue.repositories import read_repositories


@command(
    "add",
    cls=SessionCommand,
    examples=[
        'boundline queue add "Fix the rounding" --worker claude',
        "gh issue view 12 | boundline queue add --brief -",
        'boundline queue add "Drop Python 3.9" --repos repos.txt --trust',
    ],
)
@click.argument("text", required=False)
@brief_option
@click.option(
    "--repos",
    metavar="FILE",
    shell_complete=click.Path().shell_complete,
    help="Do it in each of these repositories: a path or a git URL to a line.",
)
def add(text: str | None, briefs: tuple[str, ...], repos: str | None, flags: dict[str, Any]) -> Output:
    """Add a goal, with the flags of `run`. It will start from HEAD, and end as a branch.

    Without TEXT, the goal is the title of the first brief.
    """
    context = click.get_current_context()
    if [text, *briefs, repos].count("-") > 1:
        raise click.UsageError("Only one thing can be read from stdin.", context)
    if text is None and not briefs:
        raise click.UsageError("Give the goal as TEXT, or with --brief.", context)
    if is_trusted := bool(context.meta.get("boundline.trust")):
        require_operator("trust a configuration")

    workspace, read = open_workspace(), list(map(read_brief, briefs))
    goal = title_of(read[0].text) if text is None else goal_text(text)
    repositories = [None] if repos is None else read_repositories(repos)
    queue, entries = Queue(workspace.root), []
    for repository in repositories:
        own_flags = _who_works(workspace) | flags if repository else flags
        try:
            status = workspace.background_goal(goal, read, repository=repository, **own_flags)
        except BoundlineError as error:
            error.next_command = _as_queue_add(error.next_command)
            raise
        entries.append(Entry(session=str(status.session), trusted=is_trusted))
        queue.add(entries[-1])

    goals = [read_goal(workspace, queue, entry) for entry in entries]
    title, first, last = gist(title_of(goal), 80), goals[0].number, goals[-1].number
    line = f"Queued as session {first}: {title}"
    if len(goals) > 1:
        line = f"Queued for {len(goals):,} repositories, as sessions {first} to {last}: {title}"
    advice = "boundline queue list" if queue.is_running else RUN
    data = {"goals": [each.as_json() for each in goals], "next_command": advice}
    return Output(data, [line, *([] if repos else _uncommitted(workspace)), next_line(advice)])


def _uncommitted(workspace: Workspace) -> list[Line]:
    listed = Git(workspace.root).output(
        "--no-optional-locks", "diff", "--name-only", "-z", "HEAD", "--", ":!.boundline"
    )
    if paths := os.fsdecode(listed or b"").split("\0")[:-1]:
        return [
            Line(
                f"It starts from HEAD, so without your edits to {some(paths, 3)} until you commit them.",
                "yellow",
            )
        ]
    return []


def _who_works(workspace: Workspace) -> dict[str, Any]:
    """Return the operator's choice of worker and model, as another repository or machine does not know it."""
    chosen: dict[str, Any] = {}
    for name, layer in workspace.rules().layers.items():
        if name != "flag":  # those are the current session's
            chosen |= {key: layer[key] for key in ("worker", "model") if key in layer}
    return chosen


def _as_queue_add(command: str) -> str:
    for start in ('boundline goal "TEXT"', "boundline run"):
        if command.startswith(start) and "--in-place" not in command:
            return command.replace(start, 'boundline queue add "TEXT"', 1)
    return command
