import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import click

from boundline_core.cli.findings import short_finding_lines
from boundline_core.cli.flags import SessionCommand, open_workspace
from boundline_core.cli.goal import brief_option, goal_text
from boundline_core.cli.output import Line, Output, command, failure, next_line, session_option
from boundline_core.cli.views import (
    budget_lines,
    commit_line,
    opinion_lines,
    owner_lines,
    plan_lines,
    race_lines,
    verdict_line,
)
from boundline_core.errors import BoundlineError, Exit
from boundline_core.records import convert
from boundline_core.records.changes import FileChange
from boundline_core.records.status import Status
from boundline_core.records.tasks import Plan, Step
from boundline_core.workspace import Workspace

PLAN_VERSION = 1
_FILE = click.Path(path_type=Path, dir_okay=False)


@command(
    "plan",
    cls=SessionCommand,
    examples=[
        "boundline plan --model openai:NAME",
        "boundline plan --to plan.toml && boundline plan --from plan.toml",
    ],
)
@click.option("--from", "source", type=_FILE, help="Adopt the plan in this TOML or JSON file.")
@click.option("--to", "target", type=_FILE, help="Write the plan to this file, for you to edit.")
def plan_command(source: Path | None, target: Path | None, flags: dict[str, Any]) -> Output:
    """Turn the goal into bounded steps, and show them."""
    workspace = open_workspace()
    if target and (target.exists() or not target.parent.is_dir()):
        message = f"{target} exists." if target.exists() else f"There is no folder {target.parent}."
        raise BoundlineError(message, code="file_unwritable", next_command="boundline plan --to FILE")
    status = workspace.status()
    if not (target and status.steps and status.state != "goal_captured" and not source and not flags):
        status = workspace.plan(_read_plan(source) if source else None, **flags)
        if status.exit_code:
            return tell_ending(workspace, lambda: status)
    if target:
        _write_plan(target, status)
    next_command = f"boundline plan --from {target}" if target else status.next_command
    if next_command == "boundline run" and len(status.steps) > status.budget["steps"]["limit"]:
        next_command += f" --max-steps {len(status.steps)}"  # an adapter's plan may be longer
    return Output(
        status.as_json(),
        [*plan_lines(status.steps), *owner_lines(status, briefly=True), next_line(next_command)],
    )


@command(
    "run",
    cls=SessionCommand,
    examples=[
        'boundline run "Fix the rounding" --worker claude',
        'boundline run "Fix the rounding" --model openai:NAME --max-cost 2',
        "boundline run",
    ],
)
@click.argument("text", required=False)
@brief_option
@session_option
def run_command(
    text: str | None, briefs: tuple[str, ...], session: str | None, flags: dict[str, Any]
) -> Output:
    """Do the work and verify it. Exit 0 means completed.

    With TEXT: init if needed, then goal, plan and run. Without: start or resume.
    The session remembers its flags.
    """
    workspace = open_workspace()
    if briefs and text is None:
        raise click.UsageError("--brief goes with a goal.", click.get_current_context())
    if session and text is not None:
        message = "--session goes on with a goal that is stated already. For feedback on it, use `revise`."
        raise click.UsageError(message, click.get_current_context())
    goal = None if text is None else goal_text(text)
    return tell_ending(workspace, lambda: workspace.run(goal, briefs, session=session, **flags), session)


def tell_ending(workspace: Workspace, run: Callable[[], Status], session: str | None = None) -> Output:
    """Call `run`, and tell how it ended: the verdict, what changed, the proof and the next command."""
    try:
        status = run()
    except KeyboardInterrupt:
        status = workspace.status(session)
        if status.reason != "interrupted":
            raise
    data = status.as_json()
    if status.exit_code in (Exit.PAUSED, Exit.BUG, Exit.INTERRUPTED):
        error = BoundlineError(status.summary, code=str(status.reason), next_command=status.next_command)
        data |= failure(error).data
    lines = ["", *ending_lines(workspace, status), *_advice(status), next_line(status.next_command)]
    return Output(data, lines, status.exit_code)


def ending_lines(workspace: Workspace, status: Status) -> list[str | Line]:
    """Return the verdict with its findings, what changed, and the proof."""
    lines: list[str | Line] = [verdict_line(status), *short_finding_lines(status)]
    with contextlib.suppress(BoundlineError):  # the verdict matters more than its sizes
        lines += [
            f"Changed  {file.path} ({_size(file)})" for file in workspace.history.diff(status.session)
        ] or ["Changed  nothing"]
    if status.proof:
        lines.append(f"Proof    {status.proof}")
    lines += [*owner_lines(status, briefly=True), *race_lines(status), *opinion_lines(status)]
    if status.evidence:
        lines.append(f"Evidence {status.evidence}")
    if status.commit:
        lines.append(commit_line(status))
    if status.tokens:
        if status.model:
            lines.append(f"Model    {status.model}")
        lines += budget_lines(status)
    lines += [f"Refused  {question}" for question in status.refused]
    return lines


def _advice(status: Status) -> list[str]:
    lines = []
    if status.state == "failed" and status.unlanded:
        diff, land = status.command("boundline diff"), status.command("boundline land --unverified")
        what = "The revision has not" if status.feedback else "Nothing has"
        lines.append(f"{what} landed. `{diff}` shows the edits, and `{land}` takes them.")
    elif status.state == "failed" and status.can_undo:
        lines.append(f"The edits are still on disk; `{status.command('boundline undo')}` takes them back.")
    if status.waiting and status.reason == "approval_needed":
        risks = [finding for finding in status.findings if finding["severity"] == "risk"]
        if risks and all(risk["always"] for risk in risks):
            lines.append(f"To allow it from now on: {status.command('boundline approve --always')}")
        lines.append("To say no: " + status.command('boundline reject --reason "TEXT"'))
    return lines


def _size(file: FileChange) -> str:
    if not file.is_protected:
        return "unprotected"
    marks = [line[0] for line in file.diff().split("\n")[2:] if line]
    state = "new, " if file.is_new else "deleted, " if file.is_deleted else ""
    return f"{state}+{marks.count('+')} -{marks.count('-')}"


def _read_plan(path: Path) -> Plan:
    next_command = "boundline plan --to FILE"
    table = convert.read_versioned(path, PLAN_VERSION, next_command=next_command)
    return convert.parse(table, Plan, origin=str(path), next_command=next_command)


def _write_plan(path: Path, status: Status) -> None:
    import json

    import tomlkit

    keys = attrs.fields_dict(Step)
    steps = [{key: step[key] for key in keys if step.get(key) is not None} for step in status.steps]
    plan = {"version": PLAN_VERSION, "steps": steps}
    text = json.dumps(plan, indent=2) + "\n" if path.suffix.lower() == ".json" else tomlkit.dumps(plan)
    path.write_text(text, encoding="utf-8")
