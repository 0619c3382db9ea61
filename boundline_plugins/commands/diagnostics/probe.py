"""`boundline probe`."""

import math
import shutil
from collections.abc import Iterator
from typing import Any

from boundline_core.api import (
    BoundlineError,
    Check,
    Exit,
    Line,
    Output,
    Service,
    SessionCommand,
    Workspace,
    command,
    dump,
    next_line,
    open_workspace,
)
from boundline_plugins._shared.runners.environment import missing_program
from boundline_plugins.commands.diagnostics import dry_run

_INDENT = " " * len("Missing    ")


@command("probe", cls=SessionCommand)
def probe(flags: dict[str, Any]) -> Output:
    """Say whether a run could start. Each check is tried briefly in a copy, and no model is asked."""
    workspace, facts = open_workspace(), dict[str, Any]()
    try:
        missing = list(_missing(workspace, flags, facts))
    except BoundlineError as error:
        missing = [error]

    next_command = missing[0].next_command if missing else workspace.status().next_command
    problems = [{"code": e.code, "message": str(e), "next_command": e.next_command} for e in missing]
    data = {"ready": not missing, **facts, "missing": problems, "next_command": next_command}
    lines = [*_lines(facts, missing), next_line(next_command)]
    return Output(data, lines, Exit.BAD_INPUT if missing else Exit.DONE)


def _lines(facts: dict[str, Any], missing: list[BoundlineError]) -> Iterator[str | Line]:
    for name, value in facts.items():
        if value and name not in ("agents", "owners", "checkout", "tried"):
            yield f"{name.title():<10} {_plain(value)}"
    for tried in facts.get("tried", ()):
        yield f"Tried      {tried['check']}: {tried['summary']}"
    if checkout := facts.get("checkout"):
        yield f"Checkout   {_checkout_line(checkout)}"
    for agent in facts.get("agents", ()):
        if not any(agent["next_command"] in str(each) for each in missing):  # with no model, that lists them
            yield f"Agent      {agent['name']:<9} {agent['next_command']}"
    for owner in facts.get("owners", ()):
        if owner["adapter"]:
            yield Line(f"Owner      {owner['headline']}", owner["next_command"] and "yellow")
            for line in filter(None, (*owner["warnings"], owner["next_command"])):
                yield f"{_INDENT}{line}"
    for error in missing:
        yield Line("Missing    " + str(error).replace("\n", f"\n{_INDENT}"), "red")
        yield f"{_INDENT}{error.next_command}"
    yield "A run cannot start." if missing else "A run can start."


def _missing(workspace: Workspace, flags: dict[str, Any], facts: dict[str, Any]) -> Iterator[BoundlineError]:
    """Yield what a run lacks. `facts` is filled in on the way, so those found before an error are shown."""
    settings = workspace.rules(**flags).settings
    checks = [check.line for check in settings.checks]
    if not workspace.initialized:
        checks = checks or workspace.detected_checks()
        yield BoundlineError(
            "This folder has no workspace.", code="workspace_missing", next_command="boundline init"
        )
    facts |= {
        "workspace": str(workspace.root),
        "workflow": settings.workflow,
        "worker": settings.worker,
        "model": settings.model,
        "agents": [
            {"name": name, "next_command": f"boundline run --worker {name}"} for name in workspace.agents()
        ],
        "checks": checks,
        "shadow": settings.shadow if "shadow" in settings.enabled("guardians") else "off",
        "sandbox": _sandbox(workspace, on=settings.sandbox),
    }
    obstacles = workspace.obstacles(**flags)
    if not (settings.adapter.name and any(each.code in ("untrusted", "plugin_broken") for each in obstacles)):
        owners = workspace.owners(**flags)
        facts["owners"] = [{**dump(owner), "headline": str(owner)} for owner in owners]
        if settings.adapter.name:
            obstacles = workspace.obstacles(owners, **flags)
    yield from obstacles
    if not any(each.code.startswith("plugin_") or each.code == "untrusted" for each in obstacles):
        try:
            size = workspace.checkout_size(**flags)
            facts["checkout"] = {"in_place": size is None, "bytes": size}
        except BoundlineError as error:
            yield error
    if not checks:
        message = "There is no check, so work could only end unverified."
        yield BoundlineError(message, code="check_missing", next_command=dry_run.NAME_A_CHECK)
    startable = []
    for check in settings.checks or [Check(command=line) for line in checks]:
        if program := missing_program(workspace.root, check.command, check.cwd):
            message = f"The check `{check.line}` cannot start: {program} was not found."
            yield BoundlineError(message, code="check_cannot_start", next_command=dry_run.NAME_A_CHECK)
        else:
            startable.append(check)
    if not shutil.which("bash"):
        yield BoundlineError("Install bash.", code="program_missing", next_command="boundline probe")
    elif workspace.folder_is_held:
        yield BoundlineError(
            "A run is in progress.", code="workspace_locked", next_command="boundline status"
        )
    elif settings.checks and "checkout" in facts and not any("sandbox" in each.code for each in obstacles):
        yield from _try(startable, workspace, flags, facts)


def _try(
    checks: list[Check], workspace: Workspace, flags: dict[str, Any], facts: dict[str, Any]
) -> Iterator[BoundlineError]:
    # Settings that are wrong are reported before any that are untrusted.
    for setting in ("setup", "options", *([] if flags.get("checks") else ["check"])):
        workspace.require_trust(setting, "boundline run --trust")
    results = dry_run.try_checks(workspace, checks, sandbox=facts["sandbox"]["on"]) if checks else []
    facts["tried"] = [{"check": result.command, "summary": dry_run.summary(result)} for result in results]
    for check, result in zip(checks, results, strict=True):
        yield from dry_run.problems(check, result, workspace)


def _checkout_line(checkout: dict[str, Any]) -> str:
    if checkout["in_place"]:
        return "none: the work is done in your own folder"
    return f"private, of about {math.ceil(checkout['bytes'] / 1e6):,} MB"


def _sandbox(workspace: Workspace, *, on: bool) -> dict[str, Any]:
    try:
        if ready := workspace.plugins().get(Service, "sandbox").ready:
            ready("", workspace.root)
    except BoundlineError as error:
        return {"on": on, "available": False, "problem": str(error)}
    return {"on": on, "available": True, "problem": None}


def _plain(value: str | list[str] | dict[str, Any]) -> str:
    if isinstance(value, dict):
        return f"{'on' if value['on'] else 'off'}. {value['problem'] or 'It is available.'}"
    return value if isinstance(value, str) else "; ".join(value)
