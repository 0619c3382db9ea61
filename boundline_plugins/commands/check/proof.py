"""What `check` says of a change that has less proof than was asked for, or takes away the checks."""

from collections.abc import Iterator

import attrs

from boundline_core.api import Change, Command, EffectError, Finding, Projects, Rules, Verdict, Visitor
from boundline_plugins._shared.commands.sessionless import proof_of
from boundline_plugins._shared.source.kinds import is_document

_CONFIGURE = "Name the checks in .boundline/config.toml, as `boundline init` does."


def lack_of_proof(verdict: Verdict, flag: str | None, rules: Rules, change: Change) -> Iterator[Finding]:
    """Yield a blocker if the `flag` asks for more, and a risk if only a policy does.

    A policy is for every change, and an honest refactoring has no test that fails without it.
    """
    if flag and (finding := _lack(verdict, flag)):
        yield finding
        return
    if not (rules.locked_by("require") and "checks" in rules.settings.enabled("guardians")):
        return
    if all(is_document(file.path) or file.path.startswith(".boundline/") for file in change.files):
        return
    if finding := _lack(verdict, rules.settings.require):
        yield attrs.evolve(finding, severity="risk")


def _lack(verdict: Verdict, required: str) -> Finding | None:
    """For `pinned`, the core has already made blockers of the findings on test strength."""
    is_measured = required != "pinned" or "strength" in verdict.guardians
    if verdict.proof in ("proven", required) and is_measured:
        return None
    if any(finding.severity == "blocker" or finding.pause for finding in verdict.findings):
        return None  # that is the cause
    if verdict.proof == "proven":
        message = "Test strength was not measured, as the guardian `strength` did not run."
        fix = "Add --guardian strength."
    else:
        message = f"The change is {proof_of(verdict)}."
        fix = "Have a check run the changed code."
        if verdict.proof == "checked":
            fix = "Add a test that fails without the change and passes with it."
    return Finding(guardian="gate", rule="require", message=f"It must be {required}. {message}", fix=fix)


def lost_checks(visitor: Visitor, plugin: Command, verdict: Verdict) -> Iterator[Finding]:
    """Yield a risk for each check that would be detected without the change, and is not with it.

    Where none are configured, deleting the tests or their script would otherwise pass.
    """
    if verdict.rejected or not (visitor.rules.checks_are_detected and (files := visitor.change.files)):
        return
    with visitor.services(plugin) as services:

        def detected() -> set[str]:
            return {check.line for check in services.get(Projects).detect()[1]}

        try:
            with services.effects.trial({file.path: file.old for file in files}, "Detecting the old checks."):
                lost = detected() - {check.line for check in services.settings.checks}
            if lost:
                with services.effects.in_copy("Detecting the new checks, as a control."):
                    lost -= detected()
        except EffectError as error:
            message = f"It is not known whether the change takes away a detected check. {error}"
            yield Finding(
                guardian="gate", rule="no-copy", severity="warning", message=message, fix=_CONFIGURE
            )
            return
    for line in sorted(lost):
        message = (
            f"Without the change, `{line}` is one of the project's checks. With it, that no longer runs."
        )
        yield Finding(guardian="gate", rule="check-lost", severity="risk", message=message, fix=_CONFIGURE)
