"""The queue as a table, and what to do about it next."""

from collections import Counter
from collections.abc import Sequence

from boundline_core.api import Exit, Line, Output, aligned, next_line
from boundline_plugins._shared.git.names import folder_name
from boundline_plugins._shared.sessions.queued_goals import FINISHED, RUN, STATES, QueuedGoal
from boundline_plugins._shared.text.wording import gist

COLORS = {"waiting": "yellow", "paused": "yellow", "failed": "red", "completed": "green"}
_EXIT_CODES = {
    "waiting": Exit.WAITING,
    "failed": Exit.REJECTED,
    "paused": Exit.PAUSED,
    "queued": Exit.PAUSED,
    "running": Exit.PAUSED,
}


def queue_output(goals: Sequence[QueuedGoal]) -> Output:
    advice = next_command(goals)
    data = {"goals": [goal.as_json() for goal in goals], "next_command": advice}
    if not goals:
        return Output(data, ["The queue is empty.", next_line(advice)])
    header, *rows = aligned([("", "State", "Proof", "Cost", "Goal"), *map(_cells, goals)])
    indent, lines = " " * header.index("Goal"), list[str | Line]([Line(header, bold=True)])
    for goal, row in zip(goals, rows, strict=True):
        lines.append(Line(row, COLORS.get(goal.standing)))
        if goal.standing in ("waiting", "paused", "failed"):
            lines.append(f"{indent}{gist(goal.summary, 300)}")
        elif goal.standing in ("completed", "pushed"):
            lines.append(f"{indent}on the branch {goal.branch}")
    return Output(data, [*lines, totals(goals), next_line(advice)])


def exit_code_of(goals: Sequence[QueuedGoal]) -> Exit:
    standings = {goal.standing for goal in goals}
    return next((code for standing, code in _EXIT_CODES.items() if standing in standings), Exit.DONE)


def name_of(goal: QueuedGoal) -> str:
    title = gist(goal.goal.partition("\n")[0], 72)
    if not goal.repository:
        return title
    return f"{folder_name(goal.repository)}: {title}"


def totals(goals: Sequence[QueuedGoal]) -> str:
    counts = Counter(goal.standing for goal in goals)
    text = ", ".join(f"{counts[standing]:,} {standing}" for standing in STATES if counts[standing])
    if tokens := sum(goal.tokens for goal in goals):
        cost = f"${sum(goal.cost or 0 for goal in goals):,.2f}"
        unknown = " and tokens at an unknown price" if any(goal.cost is None for goal in goals) else ""
        text += f"; {tokens:,} tokens, {cost}{unknown}"
    return f"{text}."


def next_command(goals: Sequence[QueuedGoal]) -> str:
    standings = {goal.standing for goal in goals}
    if not goals or standings <= FINISHED:
        return "boundline queue remove --finished" if goals else 'boundline queue add "TEXT"'
    if standings & {"waiting", "paused", "failed"} and not standings & {"queued", "running"}:
        stops = {goal.next_command for goal in goals if STATES[goal.standing] != "completed"}
        is_shared = len(stops) == 1 and min(stops).startswith(RUN)
        return min(stops) if is_shared else "boundline queue review"
    if "running" in standings:
        return "boundline queue list"
    return RUN if "queued" in standings else "boundline queue review"


def _cells(goal: QueuedGoal) -> tuple[str, ...]:
    cost = "" if not goal.tokens else "unknown" if goal.cost is None else f"${goal.cost:,.2f}"
    return f"{goal.number:>3}", goal.standing, goal.proof or "", cost, name_of(goal)
