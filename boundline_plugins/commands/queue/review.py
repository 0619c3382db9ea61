"""`queue review`: each question, verdict and diff in turn."""

import sys
from collections.abc import Iterator, Sequence

import click

from boundline_core.api import (
    BoundlineError,
    Exit,
    Line,
    Output,
    Workspace,
    can_prompt,
    command,
    echo,
    ending_lines,
    next_line,
    open_workspace,
    printable,
    require_operator,
)
from boundline_plugins._shared.commands.diffs import diff_lines
from boundline_plugins._shared.commands.landing import land_together
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins._shared.sessions.queued_goals import QueuedGoal, queued_goals
from boundline_plugins.commands.queue.listing import remove_goals
from boundline_plugins.commands.queue.table import COLORS, name_of, queue_output

_MOST_DIFF_LINES = 120  # more are shown only when asked for
_IN_ORDER = ("waiting", "completed", "failed", "paused")
_KEYS = {"approve": "a", "reject": "r", "revise": "v", "land": "l", "diff": "d", "skip": "s", "quit": "q"}


@command("review")
def review() -> Output:
    """Go through each question and result: approve, reject, revise, land or skip it.

    What you choose to land is verified together at the end. Without a terminal, it only shows them.
    """
    workspace = open_workspace()
    inbox = [goal for goal in queued_goals(workspace) if goal.standing in _IN_ORDER]
    inbox.sort(key=lambda goal: _IN_ORDER.index(goal.standing))
    if not (inbox and can_prompt()):
        return _without_asking(workspace, inbox)

    require_operator("answer")
    to_land: list[str] = []
    for number, goal in enumerate(inbox, 1):
        echo(*_page(workspace, goal, f"{number} of {len(inbox)}"))
        try:
            choice = _decide(workspace, goal)
        except KeyboardInterrupt:
            if not to_land:
                raise
            message = "Interrupted. Your answers stand, and what you chose to land has not landed yet."
            landing = f"boundline land {' '.join(to_land)}"
            raise BoundlineError(
                message, code="interrupted", next_command=landing, exit_code=Exit.INTERRUPTED
            ) from None
        if choice == "quit":
            break
        if choice == "land":
            to_land.append(str(goal.number))

    exit_code = 0
    if to_land:
        _, lines, exit_code = land_together(workspace, to_land)
        echo(*list(lines)[:-1])  # the table below says what is next
    echo("")
    return queue_output(queued_goals(workspace))._replace(exit_code=exit_code)


def _without_asking(workspace: Workspace, inbox: Sequence[QueuedGoal]) -> Output:
    output, lines = queue_output(queued_goals(workspace)), list[str | Line]()
    if not inbox:
        return output._replace(lines=["Nothing waits for you.", *output.lines])
    for number, goal in enumerate(inbox, 1):
        lines += [*_page(workspace, goal, f"{number} of {len(inbox)}"), f"To go on: {_way_on(goal)}"]
    ready = [str(goal.number) for goal in inbox if "land" in _choices(workspace, goal)]
    advice = f"boundline land {' '.join(ready)}" if ready else _way_on(inbox[0])
    data = {"goals": [goal.as_json() for goal in inbox], "next_command": advice}
    return Output(data, [*lines, "", next_line(advice)])


def _way_on(goal: QueuedGoal) -> str:
    if goal.standing != "completed":
        return goal.next_command
    return "boundline queue run --push" if goal.repository else f"boundline land {goal.number}"


def _page(workspace: Workspace, goal: QueuedGoal, place: str) -> Iterator[str | Line]:
    yield ""
    yield Line(f"--- {place}: session {goal.number}, {goal.standing} ---", COLORS[goal.standing], bold=True)
    yield Line(name_of(goal), bold=True)
    if goal.reason == "journal_damaged":
        yield goal.summary
        return
    status = workspace.status(goal.session)
    lines = _diff(workspace, goal)
    if lines:
        yield ""
        yield from lines[:_MOST_DIFF_LINES]
    if len(lines) > _MOST_DIFF_LINES:
        yield f"({len(lines) - _MOST_DIFF_LINES:,} more lines)"
    yield ""
    if lines:  # the heading may have scrolled away
        yield Line(f"Session {goal.number}: {name_of(goal)}", bold=True)
    yield from (f"Feedback {text}" for text in status.feedback)
    yield from ending_lines(workspace, status) if goal.summary == status.summary else [goal.summary]


def _diff(workspace: Workspace, goal: QueuedGoal) -> list[Line]:
    try:
        return list(diff_lines(workspace.history.diff(goal.session)))
    except BoundlineError as error:  # its checkpoints were pruned
        return [Line(str(error))]


def _choices(workspace: Workspace, goal: QueuedGoal) -> list[str]:
    if goal.reason == "journal_damaged":
        return ["reject", "skip", "quit"]
    status = workspace.status(goal.session)
    offered = {
        "approve": status.waiting or goal.reason == "untrusted",
        "revise": status.workflow and goal.reason != "untrusted",
        "land": status.state == "completed" and not goal.repository,
        "diff": status.changed,
    }
    return [choice for choice in _KEYS if offered.get(choice, True)]


def _decide(workspace: Workspace, goal: QueuedGoal) -> str:
    """Ask until something is decided, and do it. Landing is left for the end."""
    choices = _choices(workspace, goal)
    labels = ", ".join(choice.replace(_KEYS[choice], f"[{_KEYS[choice]}]", 1) for choice in choices)
    while True:
        typed = _read(f"{labels}: ")
        choice = (
            "quit"
            if typed is None
            else next((each for each in choices if typed.lower() in (each, _KEYS[each])), None)
        )
        try:
            if choice and _act(choice, workspace, goal):
                return choice
        except BoundlineError as error:
            echo(Line(str(error), "red"))


def _act(choice: str, workspace: Workspace, goal: QueuedGoal) -> bool:
    """Return whether the goal is dealt with."""
    session = goal.session
    is_asking = goal.reason not in ("journal_damaged", "untrusted") and workspace.status(session).waiting
    match choice:
        case "diff":
            styled = (
                click.style(printable(line.text), fg=line.color, bold=line.bold)
                for line in _diff(workspace, goal)
            )
            click.echo_via_pager("\n".join(styled))
            return False
        case "approve" if is_asking:
            workspace.answer(True, session=session)
        case "approve":
            Queue(workspace.root).update(session, trusted=True, problem=None)
            if workspace.status(session).waiting:
                workspace.answer(True, session=session)
        case "reject" if is_asking:
            if (reason := _read("Why not, for the worker: ")) is None:
                return False
            workspace.answer(False, reason=reason, session=session)
        case "reject":
            remove_goals(workspace, [goal])
            echo("It is off the queue." + (f" Its branch {goal.branch} stays." if goal.branch else ""))
        case "revise":
            if not (feedback := _read("Your feedback, for the worker: ")):
                return False
            workspace.revise(feedback, session=session, later=True)
    return True


def _read(prompt: str) -> str | None:
    """Return a typed line, or None after Ctrl+D."""
    click.echo(prompt, nl=False, err=True)
    line = sys.stdin.buffer.readline().decode(errors="replace")
    return line.strip() if line else None
