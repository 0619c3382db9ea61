"""What the gate itself asks of a finished change. These are functions of records alone."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence

import attrs

from boundline_core.errors import some
from boundline_core.journal.session import Session
from boundline_core.layout import FOLDER, is_rule_file
from boundline_core.records.changes import Change
from boundline_core.records.findings import Evidence, Finding, Proof, Severity, Verdict
from boundline_core.records.settings import Requirement
from boundline_core.records.tree import Edit

_NO_CHECK = "no check ran"


def proof_of(evidence: Sequence[Evidence]) -> Proof:
    """Return the proof that the evidence adds up to. One unverified part leaves the whole unverified."""
    proofs = {item.proof for item in evidence}
    if not proofs or "unverified" in proofs:
        return "unverified"
    return "proven" if "proven" in proofs else "checked"


def without_earlier_proof(evidence: Evidence, earlier: Iterable[Verdict]) -> Evidence:
    """Leave out the tests that proved the goal before it was revised, as they do not prove it now."""
    used = {test for verdict in earlier for item in verdict.evidence for test in item.tests}
    if used.isdisjoint(evidence.tests):
        return evidence
    if tests := tuple(test for test in evidence.tests if test not in used):
        summary = f"the checks pass, and {some(tests, 1)} would fail without the change"
        return attrs.evolve(evidence, tests=tests, summary=summary)
    return Evidence(proof="checked", summary="the checks pass, but no new test shows the revised goal")


def proof_findings(
    evidence: Sequence[Evidence], required: Requirement, said: Iterable[Finding] = ()
) -> Iterator[Finding]:
    """Yield what the proof lacks, less the risks that a guardian has `said` in the same words."""
    proof = proof_of(evidence)
    if proof == "checked" and required != "checked":
        yield Finding(
            rule="require",
            message="The checks pass, but no test fails without the change and passes with it.",
            fix="Add a test that shows the goal is met.",
            detail=_clauses(evidence, proof),
        )
    if proof == "unverified":
        asked = {finding.message for finding in said if finding.severity == "risk"}
        causes = [item.summary for item in evidence if item.proof == proof and item.summary]
        for cause in dict.fromkeys(causes or [_NO_CHECK]):
            if (message := f"The change was not tested: {cause}.") not in asked:
                yield Finding(severity="risk", rule="unverified", message=message)


def change_findings(change: Change, session: Session, inherited_rules: Iterable[str]) -> Iterator[Finding]:
    """Yield the risks of a change that does nothing, or touches what no worker should.

    `inherited_rules` are the rule files that still have an earlier worker's unaccepted edits.
    """
    if not change.files:
        yield Finding(severity="risk", rule="no-change", message="Nothing was changed.")
    elif len(change.files) == len(change.paperwork):
        yield Finding(
            severity="risk",
            rule="no-change",
            message=f"Nothing was changed but {some(change.paperwork)}.",
            key=change.tree,
        )
    elif any(verdict.tree == change.tree for verdict in session.earlier_verdicts):
        yield Finding(
            severity="risk", rule="no-change", message="Nothing was changed since the goal was revised."
        )
    elif session.change_before_feedback == {
        file.path: Edit(file.before, file.after) for file in change.files
    }:
        yield Finding(severity="risk", rule="no-change", message="Nothing was changed after your feedback.")

    for file in change.files:
        if file.after and session.sealed.get(file.path, file.after.digest) != file.after.digest:
            yield Finding(
                severity="risk",
                rule="sealed",
                path=file.path,
                message="A record was altered.",
                key=file.after.digest,
            )

    for path in sorted({*inherited_rules, *filter(is_rule_file, session.touched)}):
        yield Finding(
            severity="risk", rule="rules-edited", path=path, message="A worker changed Boundline's own rules."
        )


def checkout_path_findings(change: Change, checkout: str) -> Iterator[Finding]:
    """Yield a risk for each file that has come to name the private checkout, as it passes only there."""
    needle = os.fsencode(checkout)
    for file in change.files:
        before, found, _ = (file.new or b"").partition(needle)
        if file.after and found and needle not in (file.old or b""):
            yield Finding(
                severity="risk",
                rule="checkout-path",
                path=file.path,
                line=before.count(b"\n") + 1,
                message="It names the private checkout by its absolute path, which will not last.",
                fix="Use a relative path.",
                key=file.after.digest,
            )


def off_branch_findings(change: Change, ignored: Collection[str]) -> Iterator[Finding]:
    message = "The checks saw this edit, but git ignores the file, so the branch will not have it."
    for file in change.files:
        if file.after and file.path in ignored and not file.path.startswith(f"{FOLDER}/"):
            severity: Severity = "warning" if file.path in change.paperwork else "risk"
            yield Finding(severity=severity, rule="off-branch", path=file.path, message=message)


def completion_sentence(verdict: Verdict) -> str:
    title = "Completed on your word, unverified" if verdict.proof == "unverified" else verdict.proof.title()
    caveat = " No test shows that the goal was met." if verdict.proof == "checked" else ""
    return f"{title}: {verdict.grounds or _NO_CHECK}.{caveat}"


def _clauses(evidence: Sequence[Evidence], proof: Proof) -> str:
    return "; ".join(item.summary for item in evidence if item.proof == proof) or _NO_CHECK
