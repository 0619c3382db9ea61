"""`boundline check`: the guardians on any change, by anyone, with no session."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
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
@click.option(
    "--require",
    type=click.Choice(["checked", "proven", "pinned"]),
    help="The least proof to accept. Less is a blocker.",
)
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
    require: str | None,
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
        "require": require,
    }

    workspace = open_workspace(trust=trust)
    with sessionless.advising():
        comparison = sessionless.compared(workspace, base, tracked=tracked, new_rules=new_rules)
        with sessionless.visit(workspace, comparison, flags, only=only) as visitor:
            verdict = visitor.verify()
    if require and (lack := _lack_of_proof(verdict, require)):
        verdict = attrs.evolve(verdict, findings=(*verdict.findings, lack))
    return _report(verdict, comparison, form)


def _lack_of_proof(verdict: Verdict, required: str) -> Finding | None:
    """For `pinned`, the core has already made blockers of the findings on test strength."""
    if verdict.proof in ("proven", required) and _is_measured_as_required(verdict, required):
        return None
    if any(finding.severity in ("blocker", "risk") or finding.pause for finding in verdict.findings):
        return None  # that is the cause
    if verdict.proof == "proven":
        message = "Test strength was not measured, as the guardian `strength` did not run."
        fix = "Add --guardian strength."
    else:
        message = f"The change is {sessionless.proof_of(verdict)}."
        fix = "Have a check run the changed code."
        if verdict.proof == "checked":
            fix = "Add a test that fails without the change and passes with it."
    return Finding(guardian="gate", rule="require", message=f"It must be {required}. {message}", fix=fix)


def _is_measured_as_required(verdict: Verdict, required: str) -> bool:
    return required != "pinned" or "strength" in verdict.guardians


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
        lines = [json.dumps(formats.sarif(findings, prefix, verdict), indent=2)]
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
