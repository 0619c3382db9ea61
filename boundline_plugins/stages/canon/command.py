"""`govern capabilities`, `start` and `refresh`. The stage takes up a run that these have started."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from boundline_core.api import (
    BoundlineError,
    Command,
    Exit,
    Line,
    Output,
    Services,
    Stage,
    Workspace,
    command,
    hookimpl,
    next_line,
    open_workspace,
    write_atomically,
)
from boundline_plugins._shared.commands.sessionless import given
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.stages.canon import client, records, runs
from boundline_plugins.stages.canon.client import SETTINGS, Message
from boundline_plugins.stages.canon.decisions import authority

_ENDINGS = {"continue": (Exit.DONE, "green"), "wait": (Exit.WAITING, "yellow"), "block": (Exit.PAUSED, "red")}
_trust = click.option(
    "--trust", is_flag=True, help="Run the command that the configuration names, without asking first."
)
_wait = click.option(
    "--wait", metavar="SECONDS", type=click.FloatRange(0, 3600), help="Keep asking while it waits."
)


@command("capabilities")
@_trust
def capabilities(trust: bool) -> Output:
    """Say which Canon is installed, and whether Boundline can work with it."""
    with _services(open_workspace(trust=trust), None, {}) as services:
        offered = client.capabilities(services.options, services)
        client.require_compatible(offered, services.options.mode)
    lines = [
        f"Canon    {gist(str(offered['canon_version']), 40)}",
        f"Modes    {some(offered['supported_modes'], 50)}",
    ]
    return Output({"capabilities": offered}, [*lines, f"It fits. {client.SUPPORTED}"])


@command("start")
@click.argument("goal", required=False)
@click.option(
    "--input", "inputs", metavar="FILE", multiple=True, help="A brief, by its path in the workspace."
)
@click.option("--mode", help="Such as change, implementation or verification.")
@click.option("--risk", help="low-impact, bounded-impact or systemic-impact.")
@click.option("--zone", help="green, yellow or red.")
@click.option("--owner", metavar="NAME", help="The person who owns the change.")
@_wait
@_trust
def start(goal: str | None, trust: bool, **options: Any) -> Output:
    """Start a new Canon run, for GOAL or else the session's goal."""
    workspace = open_workspace(trust=trust)
    status = workspace.status()
    goal = (goal or "").strip() or status.goal
    if not goal:
        raise BoundlineError(
            "There is no goal yet.", code="goal_missing", next_command='boundline govern start "TEXT"'
        )
    with _services(workspace, goal, options) as services:
        return _govern(runs.request_for(goal, services.options, services), None, workspace, services)


@command("refresh")
@click.argument("run_ref", metavar="[RUN]", required=False)
@_wait
@_trust
def refresh(run_ref: str | None, trust: bool, **options: Any) -> Output:
    """Ask how a run stands now: by default, the latest."""
    workspace = open_workspace(trust=trust)
    known = [each for each in records.latest_first(workspace.root) if run_ref in (None, each.run_ref)]
    if not known:
        which = f" {run_ref!r}" if run_ref else ""
        message = f"No Canon run{which} was started from here."
        raise BoundlineError(message, code="canon_run_unknown", next_command="boundline govern start")
    request = known[0].request | {"workspace_ref": str(workspace.root)}
    with _services(workspace, None, options) as services:
        return _govern(request, known[0].run_ref, workspace, services)


@contextlib.contextmanager
def _services(workspace: Workspace, goal: str | None, options: dict[str, Any]) -> Iterator[Services]:
    workspace.require_trust(SETTINGS, "boundline govern capabilities --trust")
    stage, flags = workspace.plugins().get(Stage, "govern"), given({"stages": {"govern": options}})
    with workspace.visit(only=True, options=flags) as visitor, visitor.services(stage, goal=goal) as services:
        yield services


def _govern(request: Message, run_ref: str | None, workspace: Workspace, services: Services) -> Output:
    with workspace.locked():
        decision, response, files = runs.govern(request, run_ref, services.options, services)
        _write(files, workspace.root)
    found = authority(response, request["mode"]) if decision.action == "continue" else None
    again = "boundline govern refresh" if decision.action == "wait" else "boundline govern start"
    if found:
        next_command = _governed_run(request["goal"], workspace)
    else:
        next_command = again if decision.next_command == "boundline run" else decision.next_command
    data = {
        "action": decision.action,
        "reason": decision.code,
        "summary": decision.message.replace("run this again", f"run `{again}`"),
        "run_ref": response.get("run_ref"),
        "council": found.council if found else None,
        "promoted": list(files),
        "response": response,
        "next_command": next_command,
    }
    exit_code, color = _ENDINGS[decision.action]
    lines: list[str | Line] = [Line(f"{decision.action.title()}. {data['summary']}", color, bold=True)]
    if found:
        lines.append(f"Council  {found.council}, as {found.why}")
    if files:
        lines.append(f"Evidence {Path(next(iter(files))).parent}")
    return Output(data, [*lines, next_line(next_command)], exit_code)


def _write(files: dict[str, str], root: Path) -> None:
    for path, text in files.items():
        file = (root / path).resolve()
        if not file.is_relative_to(root):
            raise client.blocked("unusable", f"{path} leads out of the workspace.", "boundline config show")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, text.encode())


def _governed_run(goal: str, workspace: Workspace) -> str:
    """Return the shortest command that takes this goal through a workflow with the `govern` stage."""
    if workspace.status().goal != goal:
        return f"boundline run {shlex.quote(goal)} --workflow governed"
    if "govern" not in workspace.rules().workflow.stages:
        return "boundline run --workflow governed"
    return "boundline run"


@hookimpl
def boundline_commands() -> list[Command]:
    group = click.Group("govern", [capabilities, start, refresh], help="Have Canon govern a goal.")
    return [Command(name="govern", command=group)]
