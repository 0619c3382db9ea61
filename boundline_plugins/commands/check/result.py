"""All that one `check` has found, for each format to show."""

from collections import Counter
from collections.abc import Sequence

import attrs

from boundline_core.api import Change, Exit, Finding, PolicyVersion, Rules, Verdict
from boundline_plugins._shared.git.comparison import Comparison
from boundline_plugins._shared.text.wording import count

_HEADLINES = {
    Exit.DONE: "Passed",
    Exit.REJECTED: "Rejected",
    Exit.WAITING: "A person must decide",
    Exit.PAUSED: "Paused by a guardian",
}


@attrs.frozen
class Result:
    verdict: Verdict
    findings: Sequence[Finding]  # the verdict's and the command's own, masked, the worst first
    comparison: Comparison
    change: Change
    rules: Rules

    @property
    def exit_code(self) -> Exit:
        if any(finding.pause for finding in self.findings):
            return Exit.PAUSED
        if self.of_kind("blocker"):
            return Exit.REJECTED
        return Exit.WAITING if self.of_kind("risk") else Exit.DONE

    @property
    def headline(self) -> str:
        return _HEADLINES[self.exit_code]

    @property
    def tally(self) -> str:
        """A clause that counts the findings, and says so if there was nothing to judge."""
        parts = [count(number, kind) for kind, number in Counter(map(kind_of, self.findings)).items()]
        if not self.change.files:
            parts.insert(0, "the change is empty")
        return ", ".join(parts) or "no findings"

    @property
    def summary(self) -> str:
        return f"{self.headline}: {self.tally}."

    @property
    def emptiness(self) -> str:
        """Why there was nothing to judge, or else nothing."""
        if self.change.files:
            return ""
        hint = "" if self.comparison.base else " To check commits, add --base and what they start from."
        return f"Nothing has changed since {self.comparison.title}.{hint}"

    @property
    def proven_by(self) -> list[str]:
        return self.proving_tests if self.verdict.proof == "proven" else []

    @property
    def proving_tests(self) -> list[str]:
        """Those that fail without the change and pass with it, even while a question is open."""
        return [test for each in self.verdict.evidence for test in each.tests]

    @property
    def policies(self) -> list[PolicyVersion]:
        return [policy.summary for policy in self.rules.policies]

    def of_kind(self, kind: str) -> list[Finding]:
        return [finding for finding in self.findings if kind_of(finding) == kind]


def kind_of(finding: Finding) -> str:
    """Return its severity, unless a person has let it stand."""
    if finding.accepted_by:
        return "accepted risk"
    return "waived finding" if finding.waiver else finding.severity


def rule_of(finding: Finding) -> str:
    return f"{finding.guardian}/{finding.rule}" if finding.rule else finding.guardian
