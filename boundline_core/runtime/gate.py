"""Reaching a verdict on the tree, and the gate that alone can complete a session."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs

from boundline_core.checkout.changes import change_to
from boundline_core.configuration.config import Rules
from boundline_core.journal.events.work import VerdictReached
from boundline_core.journal.session import Session, StepState
from boundline_core.layout import is_rule_file
from boundline_core.records.convert import dump
from boundline_core.records.findings import Finding, Verdict
from boundline_core.records.tree import Edit, Tree
from boundline_core.runtime import completion
from boundline_core.runtime.acceptance import remember_approval
from boundline_core.runtime.budget import BUDGETS
from boundline_core.runtime.decisions import blockers_among, listed
from boundline_core.runtime.effects.setup import set_up_copy
from boundline_core.runtime.findings import with_diffs, with_lines
from boundline_core.runtime.guardians import Report
from boundline_core.runtime.interference import ask_undisturbed
from boundline_core.runtime.reset import reset_warnings, take_workers_files
from boundline_core.runtime.sync import claim_unrecorded_edits
from boundline_core.storage import fingerprint

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def complete(runtime: Runtime) -> None:
    """Complete the session, whose verdict has passed on exactly the tree that the user gets."""
    session = runtime.session
    assert session.verdict
    summary = f"{completion.completion_sentence(session.verdict)} {session.plan_note}"
    runtime.writer.change_state("completed", summary.strip())


def judge_change(runtime: Runtime, scope: str, step: StepState | None) -> tuple[Verdict, list[Finding]]:
    """Judge the tree on disk, for a step or for completion. Return the verdict and what blocks it."""
    verdict = runtime.session.verdict
    if not (verdict and _still_holds(runtime, verdict, step)):
        verdict = record_verdict(runtime, try_change(runtime, scope, step))
    subject, question = approval_subject(runtime, verdict), "This change needs your approval."
    parts = runtime.session.combination.parts if runtime.session.combination else ()
    approved = {mark for part in parts for mark in part.approved}
    findings = [each for each in verdict.findings if not (each.severity == "risk" and each.mark in approved)]
    blockers = blockers_among(findings, runtime.approvals, subject, question)
    if not blockers and any(finding.severity == "risk" for finding in verdict.findings):
        remember_approval(runtime, verdict)
    return verdict, blockers


def record_verdict(runtime: Runtime, verdict: Verdict) -> Verdict:
    """Make a verdict the session's, and return it as it is recorded, which is masked."""
    objections = [finding for finding in verdict.findings if finding.severity in ("blocker", "risk")]
    summary = listed(objections) or "The guardians accept this tree."
    if objections and verdict.extent:  # a completion has it in its own sentence
        summary += f" Measured: {verdict.extent}."
    edits = _unrecorded_edits(runtime, runtime.checkout.tree(verdict.tree))
    return runtime.record(VerdictReached(summary=summary, verdict=verdict, edits=edits)).verdict


def rules_id(rules: Rules) -> str:
    """Return a hash of whatever in the rules could change a verdict."""
    waivers = tuple(each for each in rules.settings.waivers if not rules.settings.fault_of(each))
    settings = dump(
        attrs.evolve(rules.settings, commit=False, message=None, serial_checks=False, waivers=waivers)
    )
    settings |= {f"max_{name}": None for name in BUDGETS}
    return fingerprint([settings, rules.rule_files, *map(str, rules.policies)])


def _is_final(session: Session, step: StepState | None) -> bool:
    """The last step is judged as completion is, so that the worker hears of it."""
    return step is None or step is session.steps[-1]


def _still_holds(runtime: Runtime, verdict: Verdict, step: StepState | None) -> bool:
    if verdict.rejected or any(finding.pause for finding in verdict.findings):
        return False
    if verdict.final != _is_final(runtime.session, step) or (step and step.number != verdict.step):
        return False
    return (verdict.tree, verdict.rules) == (runtime.checkout.scan().id, rules_id(runtime.rules))


def approval_subject(runtime: Runtime, verdict: Verdict) -> str:
    """Return a hash of what an approval is about. A ticked task, or a merge beside the change, keeps it."""
    session, checkout = runtime.session, runtime.checkout
    risky = {finding.path for finding in verdict.findings if finding.severity == "risk"}
    documents = session.planning_documents - risky if risky else set()
    if session.in_checkout:
        return fingerprint(
            dump({path: edit for path, edit in session.changed.items() if path not in documents})
        )
    if not documents:
        return verdict.tree
    files = checkout.tree(verdict.tree).files
    return Tree({path: entry for path, entry in files.items() if path not in documents}).id


def try_change(runtime: Runtime, scope: str, step: StepState | None) -> Verdict:
    """Return what `judge_change` would find. It is not the session's verdict, and nobody is asked."""
    session, checkout, rules = runtime.session, runtime.checkout, rules_id(runtime.rules)
    final = _is_final(session, step)
    take_workers_files(runtime)
    not_installed = runtime.packages.install()
    if not not_installed:
        set_up_copy(runtime)
    tree = checkout.snapshot()
    for _ in range(2):  # a guardian that writes to the tree voids its pass, and gets one more go
        judged = tree
        claim_unrecorded_edits(runtime, judged)
        change = attrs.evolve(change_to(checkout, judged), step=step.step if step else None, final=final)
        with checkout.sharing(judged, judging=True):
            if not_installed:
                report = Report([not_installed])
            else:
                report = ask_undisturbed(runtime, change, f"{scope}@{judged.id[:12]}/{rules[:8]}")
            tree = checkout.snapshot()
        if tree.id == judged.id:
            break

    findings = [*report.findings, *runtime.packages.warnings(change), *reset_warnings(runtime)]
    if tree.id != judged.id:
        message = f"Files change whenever the checks run: {', '.join(judged.edits_to(tree))}."
        findings.append(
            Finding(
                message=message,
                rule="files-changed",
                fix="Stop the checks writing them, or have git ignore them.",
            )
        )
    evidence = [completion.without_earlier_proof(item, session.earlier_verdicts) for item in report.evidence]
    if final and not any(finding.severity == "blocker" for finding in findings):
        findings += completion.proof_findings(evidence, runtime.settings.require, report.findings)
        findings += completion.change_findings(change, session, _inherited_rules(runtime))
        findings += session.losses
        if session.in_checkout:
            findings += completion.checkout_path_findings(change, str(checkout.copy.folder))
        if runtime.settings.branch and (ignored := checkout.ignored_among(session.touched)):
            findings += completion.off_branch_findings(change, ignored)

    findings = list(with_lines(with_diffs(findings, change, runtime.secrets), change))
    return Verdict(
        tree=judged.id,
        rules=rules,
        step=step.number if step else None,
        final=final,
        findings=tuple(attrs.evolve(finding, guardian=finding.guardian or "gate") for finding in findings),
        evidence=tuple(evidence),
        proof=completion.proof_of(evidence),
        guardians=tuple(report.guardians),
        measurements=tuple(report.measurements),
    )


def _inherited_rules(runtime: Runtime) -> Iterator[str]:
    for work in runtime.earlier.unaccepted:
        for path, edit in work.edits.items():
            if is_rule_file(path) and runtime.checkout.disk.entry(path) == edit.after:
                yield path


def _unrecorded_edits(runtime: Runtime, tree: Tree) -> dict[str, Edit]:
    """Return what the session does not know of the change yet. All of it would make the journal quadratic."""
    known, edits = runtime.session.changed, runtime.checkout.edits_since_base(tree)
    gone = {path: Edit(None, None) for path in known if path not in edits}
    return {path: edit for path, edit in edits.items() if known.get(path) != edit} | gone
