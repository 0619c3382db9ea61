"""`boundline check`: the guardians on any change, by anyone, with no session."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from boundline_core.api import (
    BoundlineError,
    Command,
    Finding,
    Line,
    Output,
    Verdict,
    command,
    hookimpl,
    lasting_id,
    open_workspace,
    printable,
    worst_first,
)
from boundline_plugins._shared.commands import sessionless
from boundline_plugins.commands.check import formats, proof, weakening
from boundline_plugins.commands.check.result import Result

_FORMATS = ("text", "markdown", "json", "sarif", "github")


def _outputs(context: click.Context, _: click.Parameter, values: Sequence[str]) -> dict[Path, str]:
    """Return the format of each file."""
    outputs: dict[Path, str] = {}
    for value in values:
        form, _equals, name = value.partition("=")
        if form not in _FORMATS or not name:
            raise click.BadParameter(f"{value!r} is not FORMAT=FILE, with one of {', '.join(_FORMATS)}.")
        file = Path(name).expanduser().absolute()
        if file.is_dir():
            raise click.BadParameter(f"{name} is a folder.")
        if outputs.setdefault(file, form) != form:
            raise click.BadParameter(f"{name} is named for two formats.")
    return outputs


def _acceptances(context: click.Context, _: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    """Return who accepts each id."""
    pairs = (value.partition("=") for value in values)
    return {id.strip(): who.strip() or "a reviewer" for id, _equals, who in pairs}


@command(
    "check",
    examples=[
        "boundline check --base origin/main --format markdown",
        "boundline check --base origin/main --accept ID --output sarif=boundline.sarif",
    ],
)
@click.option("--guardian", "guardians", metavar="NAME", multiple=True, help="Turns on another guardian.")
@click.option("--only", is_flag=True, help="Run no guardian but those that --guardian names.")
@click.option("--tracked", is_flag=True, help="Leave out untracked files, as a commit does.")
@click.option(
    "--require",
    type=click.Choice(["checked", "proven", "pinned"]),
    help="The least proof to accept. Less is a blocker.",
)
@click.option("--policy", "policies", metavar="NAME", multiple=True, help="Applies an installed policy.")
@click.option(
    "--accept",
    "accepted",
    metavar="ID[=WHO]",
    multiple=True,
    callback=_acceptances,
    help="A reviewer's yes to one risk, for exactly this change. Repeatable.",
)
@sessionless.change_options
@sessionless.checking_options
@click.option(
    "--format",
    "form",
    type=click.Choice(_FORMATS),
    default="text",
    help="markdown is a summary for reviewers, and github is annotations.",
)
@click.option(
    "--output",
    "outputs",
    metavar="FORMAT=FILE",
    multiple=True,
    callback=_outputs,
    help="Also write the result to a file. Repeatable.",
)
def check_command(
    guardians: tuple[str, ...],
    only: bool,
    checks: tuple[str, ...],
    base: str | None,
    tracked: bool,
    require: str | None,
    policies: tuple[str, ...],
    accepted: dict[str, str],
    new_rules: bool,
    allow_old_failures: bool,
    sandbox: bool,
    trust: bool,
    form: str,
    outputs: dict[Path, str],
) -> Output:
    """Run the guardians on the working tree, against HEAD. It needs no session and no init.

    Exits with 1 for a blocker, 3 for a risk that nobody has accepted, 4 if a guardian fails, and otherwise 0.
    """
    context = click.get_current_context()
    if only and not (guardians or checks):
        raise click.UsageError("--only needs a --guardian to run.", context)
    if form not in ("text", "json") and "--json" in context.obj:
        raise click.UsageError(f"--json and --format {form} are two formats. Choose one.", context)
    flags: dict[str, Any] = {
        "guardians": [*guardians, "checks"] if checks else list(guardians),
        "checks": list(checks),
        "allow_old_failures": allow_old_failures,
        "sandbox": sandbox,
        "require": require,
        "extends": list(policies),
    }

    workspace = open_workspace(trust=trust)
    with sessionless.advising():
        comparison = sessionless.compared(
            workspace, base, tracked=tracked, new_rules=new_rules, outputs=list(outputs)
        )
        with sessionless.visit(workspace, comparison, flags, only=only) as visitor:
            change = visitor.change
            risks = [] if new_rules else weakening.risks(workspace, comparison, change, policies)

            def review(verdict: Verdict) -> Iterator[Finding]:
                yield from risks
                yield from proof.lost_checks(visitor, _PLUGIN, verdict)
                yield from proof.lack_of_proof(verdict, require, visitor.rules, change)

            verdict = visitor.decide(accepted, review)
            findings = [*verdict.findings, *_unused(accepted, verdict)]
            explained = {risk.path for risk in risks}
            findings += [notice for notice in comparison.notices if notice.path not in explained]
            findings = worst_first(map(sessionless.without_secrets, findings))
            result = Result(verdict, findings, comparison, change, visitor.rules)
            shown = {each: formats.lines(each, result) for each in {form, *outputs.values()}}
    for file, each in outputs.items():
        _write(file, shown[each])
    return Output(formats.data(result) if "--json" in context.obj else {}, shown[form], result.exit_code)


def _unused(accepted: dict[str, str], verdict: Verdict) -> list[Finding]:
    """Say why an acceptance did not count. One that is stale stays in a pull request, so it is no error."""
    by_id = {finding.id: finding for finding in verdict.findings}
    notes = []
    for id, who in accepted.items():
        named = by_id.get(id)
        if named and named.accepted_by:
            continue
        if named and named.severity == "blocker":
            cause = "a blocker cannot be accepted"
        elif id != lasting_id(id) and lasting_id(id) in map(lasting_id, by_id):
            cause = "the change has been edited since"
        else:
            cause = "this change has no risk with that id"
        message = f"The acceptance of {id} by {who} does not count: {cause}."
        notes.append(Finding(guardian="gate", rule="not-accepted", severity="observation", message=message))
    return notes


def _write(file: Path, lines: Sequence[str | Line]) -> None:
    text = "".join(f"{line.text if isinstance(line, Line) else line}\n" for line in lines)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(printable(text), encoding="utf-8")
    except OSError as error:
        message = f"Cannot write {file}: {str(error.strerror).lower()}."
        raise BoundlineError(message, code="file_unwritable", next_command="boundline check --help") from None


_PLUGIN = Command(name="check", command=check_command)


@hookimpl
def boundline_commands() -> list[Command]:
    return [_PLUGIN]
