"""The command: show the change to a host's settings, ask, and write it."""

import difflib
import os
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from boundline_core.api import (
    Exit,
    Line,
    Output,
    can_prompt,
    command,
    echo,
    next_line,
    open_workspace,
    require_operator,
)
from boundline_plugins._shared.commands.diffs import colored
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins.commands.integrate.hosts import Host, host_named

if TYPE_CHECKING:
    from boundline_plugins.commands.integrate.edits import Edit

RETRIES = 3
MOST_RETRIES = 7  # at the eighth block Claude Code ends the turn itself, and the user would not learn why


@command("integrate")
@click.argument("name", metavar="HOST")
@click.option("--remove", is_flag=True, help="Take out what this command added.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option(
    "--portable", is_flag=True, help="Write a bare `boundline`, for a team that has it on the PATH."
)
@click.option("--local", is_flag=True, help="Put Claude Code's hooks in .claude/settings.local.json.")
@click.option(
    "--retries",
    metavar="N",
    type=click.IntRange(0, MOST_RETRIES),
    help=f"How often the Stop hook sends the agent back in one turn. By default, {RETRIES}.",
)
@click.option("--hook", is_flag=True, hidden=True)
def integrate(
    name: str,
    remove: bool,
    yes: bool,
    portable: bool,
    local: bool,
    retries: int | None,
    hook: bool,
) -> Output:
    """Add Boundline's MCP server and Stop hook to this project's settings for HOST.

    HOST is claude, codex, gemini, cursor or vscode. With the hook, a turn that changed files cannot end
    on failing or weakened tests. The change is shown first, and whatever else the files hold is kept.
    """
    host = host_named(name)
    if local and not host.hooks.local_file:
        message = f"--local is for Claude Code. {host.title} has no personal settings file in a project."
        raise click.UsageError(message, click.get_current_context())
    retries = RETRIES if retries is None else retries
    if hook:  # it runs twice in every turn, so neither it nor the editing waits for the other's imports
        from boundline_plugins.commands.integrate.hook import respond

        return respond(host, retries)
    from boundline_plugins.commands.integrate import launcher, notes
    from boundline_plugins.commands.integrate.edits import additions, removals

    require_operator("change a coding agent's settings")
    root = open_workspace().root
    if remove:
        edits = removals(root, host)
        remarks = list(notes.on_removing(host, edits))
    else:
        words = launcher.launcher(root, host, portable=portable)
        edits = additions(root, host, words, retries=retries, local=local)
        remarks = list(notes.on_adding(root, host, edits, words[0]))
    due = [edit for edit in edits if edit.after != edit.before]
    return _confirm_and_apply(host, due, remarks, remove=remove, yes=yes)


def _confirm_and_apply(
    host: Host, edits: Sequence["Edit"], remarks: Sequence[str], *, remove: bool, yes: bool
) -> Output:
    from boundline_plugins.commands.integrate.writer import apply

    files = [{"path": edit.name, "action": _action(edit), "diff": _diff(edit)} for edit in edits]
    data: dict[str, Any] = {"host": host.name, "files": files, "applied": False, "notes": remarks}
    preview: list[str | Line] = [
        *_diff_lines(edits),
        *(Line(f"Note: {remark}", "yellow") for remark in remarks),
    ]
    if not edits:
        state = f"Boundline is {'not' if remove else 'already'} in the settings of {host.title}."
        return Output(data, [*preview, f"{state} Nothing was changed."])

    again = _as_typed()
    if not yes:
        is_asked = can_prompt()
        if is_asked:
            echo(*preview)
            preview = []
        if not (is_asked and click.confirm("Write this?", err=True)):
            preview += ["Nothing was changed.", next_line(f"{again} --yes")]
            return Output({**data, "next_command": f"{again} --yes"}, preview, Exit.WAITING)
    apply(edits, again)
    done = [f"{_action(edit).title()}d {os.path.relpath(edit.file)}." for edit in edits]
    if not remove:
        done.append(host.first_use)
    return Output({**data, "applied": True}, [*preview, *done])


def _as_typed() -> str:
    """Return this command line, without `--workspace`, which is added to every next command anyway."""
    given = click.get_current_context().params
    flags = [f"--{flag}" for flag in ("remove", "portable", "local") if given[flag]]
    retries = [] if given["retries"] is None else [f"--retries={given['retries']}"]
    return shlex.join(["boundline", "integrate", given["name"], *flags, *retries])


def _action(edit: "Edit") -> str:
    if edit.before is None:
        return "create"
    return "delete" if edit.after is None else "update"


def _diff(edit: "Edit") -> str:
    """Return the edit as a diff. It is masked, as the lines around it may hold another server's key."""
    old, new = ((side or b"").decode("utf-8-sig").splitlines() for side in (edit.before, edit.after))
    names = (
        "/dev/null" if edit.before is None else f"a/{edit.name}",
        "/dev/null" if edit.after is None else f"b/{edit.name}",
    )
    return masked("\n".join(difflib.unified_diff(old, new, *names, lineterm="")))


def _diff_lines(edits: Sequence["Edit"]) -> Iterator[Line]:
    for edit in edits:
        yield from colored(_diff(edit))
        if edit.file.resolve() != edit.file:
            yield Line(f"Through a link, {edit.name} is {edit.file.resolve()}.", "yellow")
