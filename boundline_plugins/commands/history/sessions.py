"""`session list`, `resume` and `abandon`."""

import click

from boundline_core.api import Line, Output, command, next_line, open_workspace
from boundline_plugins._shared.text.wording import count, some
from boundline_plugins.commands.history.common import local_time


@command("list")
def list_sessions() -> Output:
    """List the sessions. A star marks the current one."""
    sessions = open_workspace().history.sessions()
    rows, lines = [], list[str | Line]()
    for each in sessions:
        status, current = each.status, each.status.is_current
        rows.append(
            {
                "number": each.number,
                "session": each.name,
                "began": each.time,
                "problem": each.damage,
                "pruned": each.pruned,
                **{key: getattr(status, key) for key in ("goal", "state", "reason", "proof", "can_undo")},
                "changed": status.changed,
                "current": current,
            }
        )
        state = status.state
        if each.damage:
            state = "damaged"
        elif status.reason == "abandoned":
            state = "abandoned"
        files = "pruned" if each.pruned else count(len(status.changed), "file")
        goal = (status.goal or "").partition("\n")[0]
        text = f"{each.number:>3} {local_time(each.time):<17} {state:<13} {files:<9} {goal:.70}"
        lines.append(Line(f"{'*' if current else ' '}{text}", "red" if each.damage else None, bold=current))
    advice = "boundline inspect --session N" if sessions else 'boundline goal "TEXT"'
    return Output({"sessions": rows}, [*(lines or ["There is no session yet."]), next_line(advice)])


@command("resume")
@click.argument("session", metavar="[N]", required=False)
def resume(session: str | None) -> Output:
    """Go on with a session that was set aside or abandoned, or whose journal is damaged."""
    status = open_workspace().history.resume(session)
    return Output(status.as_json(), [f"Goal   {status.goal}", next_line(status.next_command)])


@command("abandon")
@click.argument("session", metavar="[N]", required=False)
def abandon(session: str | None) -> Output:
    """Give an unfinished goal up. What it has put in your folder stays until you undo it."""
    workspace = open_workspace()
    status = workspace.history.abandon(session)
    lines: list[str | Line] = [f"The session {status.session} is abandoned."]
    if status.can_undo:
        again = f"boundline undo --session {int(str(status.session).partition('-')[0])}"
        if status.unlanded:
            lines.append(f"Its edits to {some(status.unlanded)} have not landed.")
        if landed := [path for path in status.changed if path not in status.unlanded]:
            lines.append(f"Its edits to {some(landed)} stay; `{again}` takes them back.")
    return Output(status.as_json(), [*lines, next_line(workspace.status().next_command)])
