"""`boundline check`: the guardians on any change, by anyone, with no session."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from boundline_core.api import (
    Command,
    Exit,
    Finding,
    Line,
    Output,
    Verdict,
    command,
    dump,
    finding_lines,
    hookimpl,
    open_workspace,
    worst_first,
)
from boundline_plugins._shared.commands import sessionless
from boundline_plugins._shared.git.comparison import Comparison
from boundline_plugins._shared.wording import count
from boundline_plugins.commands.check import formats

_ENDINGS = {
    Exit.DONE: ("Passed", "green"),
    Exit.REJECTED: ("Rejected", "red"),
    Exit.WAITING: ("A person must decide", "magenta"),
    Exit.PAUSED: ("Paused by a guardian", "yellow"),
}


@command("check")
@click.option("--guardian", "guardians", metavar="NAME", multiple=True, help="Turns on another guardian.")
@click.option("--only", is_flag=True, help="Run no guardian but those that --guardian names.")
@click.option("--tracked", is_flag=True, help="Leave out untracked files, as a commit does.")
@sessionless.change_options
@sessionless.checking_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "sarif", "github"]),
    default="text",
    help="For a person, as SARIF 2.1.0, or as GitHub annotations.",
)
def check_command(
    guardians: tuple[str, ...],
    only: bool,
    checks: tuple[str, ...],
    base: str | None,
    tracked: bool,
    new_rules: bool,
    allow_old_failures: bool,
    sandbox: bool,
    trust: bool,
    form: str,
) -> Output:
    """Run the guardians on the working tree, against HEAD. It needs no session and no init.

    Exits with 1 for a blocker, 3 for a risk, 4 if a guardian fails, and otherwise 0.
    """
    context = click.get_current_context()
    if only and not (guardians or checks):
        raise click.UsageError("--only needs a --guardian to run.", context)
    if form != "text" and "--json" in context.obj:
        raise click.UsageError(f"--json and --format {form} are two formats. Choose one.", context)
    flags: dict[str, Any] = {
        "guardians": [*guardians, "checks"] if checks else list(guardians),
        "checks": list(checks),
        "allow_old_failures": allow_old_failures,
        "sandbox": sandbox,
    }

    workspace = open_workspace(trust=trust)
    with sessionless.advising():
        comparison = sessionless.compared(workspace, base, tracked=tracked, new_rules=new_rules)
        with sessionless.visit(workspace, comparison, flags, only=only) as visitor:
            verdict = visitor.verify()
    return _report(verdict, comparison, form)


def _report(verdict: Verdict, comparison: Comparison, form: str) -> Output:
    prefix = comparison.prefix
    findings = worst_first([*map(sessionless.without_secrets, verdict.findings), *comparison.notices])
    exit_code = _exit_code(findings)
    word, color = _ENDINGS[exit_code]
    found = ", ".join(count(n, severity) for severity, n in Counter(f.severity for f in findings).items())
    ending = f"{word}: {found or 'no findings'}."
    proof = sessionless.proof_of(verdict)
    lines: list[str | Line]
    if form == "sarif":
        lines = [json.dumps(formats.sarif(findings, prefix, verdict.proof), indent=2)]
    elif form == "github":
        lines = [*formats.annotations(findings, prefix), formats.remark(f"{ending} Proof: {proof}.")]
    else:
        lines = [
            *finding_lines(findings),
            f"Against  {comparison.title}",
            f"Asked    {', '.join(verdict.guardians) or 'no guardian'}",
            f"Proof    {proof}",
            Line(ending, color, bold=True),
        ]
    proven_by: list[str] = []
    if verdict.proof == "proven":
        for evidence in verdict.evidence:
            proven_by += evidence.tests
    data = {
        "passed": exit_code is Exit.DONE,
        "proof": verdict.proof,
        "base": comparison.commit,
        "tree": verdict.tree,
        "guardians": list(verdict.guardians),
        "findings": dump(findings),
        "proven_by": proven_by,
        "test_strength": verdict.test_strength,
        "measurements": dump(verdict.measurements),
    }
    return Output(data, lines, exit_code)


def _exit_code(findings: Sequence[Finding]) -> Exit:
    severities = {finding.severity for finding in findings}
    if any(finding.pause for finding in findings):
        return Exit.PAUSED
    if "blocker" in severities:
        return Exit.REJECTED
    return Exit.WAITING if "risk" in severities else Exit.DONE


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="check", command=check_command)]
