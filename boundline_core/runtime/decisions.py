"""Acting on findings, and letting a plan or an action go ahead."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from boundline_core.errors import EffectError, Exit, GuardianPause, Suspend, some, suspend
from boundline_core.journal.events.work import FindingsNoted
from boundline_core.records.changes import Action
from boundline_core.records.convert import dump
from boundline_core.records.findings import Finding
from boundline_core.records.tasks import Plan
from boundline_core.runtime.approvals import Approvals
from boundline_core.storage import fingerprint

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def blockers_among(
    findings: Sequence[Finding], approvals: Approvals, subject: Any, question: str, *, brief: bool = False
) -> list[Finding]:
    """Return what stands in the way. The worst finding wins: a pause, then a blocker, then a risk.

    Risks wait for the operator, whose answer holds for exactly this `subject`. A `brief` question does not
    list them, and its refusal names only the first.
    """
    if pauses := [finding for finding in findings if finding.pause]:
        first = pauses[0]
        message = f"{first.guardian} paused the run. {listed(pauses)} {first.fix}".strip()
        raise Suspend(GuardianPause(message, code=first.rule or "guardian_paused", guardian=first.guardian))
    if blockers := [finding for finding in findings if finding.severity == "blocker"]:
        return blockers

    risks = [each for each in findings if each.severity == "risk" and not approvals.is_always_allowed(each)]
    if not risks:
        return []
    asked = [subject, listed(risks, None), [risk.key for risk in risks]]
    refusal = approvals.ask(asked, question if brief else f"{question} {listed(risks)}", risks)
    if not refusal:
        return []
    first = attrs.evolve(risks[0], message=f"{risks[0].message} {refusal}")
    refused = [first] if brief else [first, *risks[1:]]
    return [attrs.evolve(risk, severity="blocker") for risk in refused]


def judge_actions(runtime: Runtime, actions: Sequence[Action], subject: Any) -> list[Finding]:
    """Let these happen together, or raise `EffectError`. Return the warnings, which are for the worker."""
    session, findings, wishes = runtime.session, list[Finding](), []
    for action in actions:
        planning = session.state == "planning" and action.path not in session.planning_documents
        findings += runtime.guardians.ask(
            "action", attrs.evolve(action, planning=planning), "action"
        ).findings
        command, summary = runtime.paths.shown((action.command, action.summary))
        wishes.append(f"run `{textwrap.shorten(command, 120)}`" if command else summary)
    _record_findings(runtime, findings)
    question = f"The worker asks to {some(wishes)}."
    if blockers := blockers_among(findings, runtime.approvals, subject, question, brief=True):
        raise EffectError(" ".join(f"{finding} {finding.fix}".strip() for finding in blockers))
    return [finding for finding in findings if finding.severity == "warning"]


def judge_plan(runtime: Runtime, plan: Plan) -> None:
    """Stop the run unless the guardians and the limit on steps allow this plan."""
    findings = runtime.guardians.ask("plan", plan, f"plan@{fingerprint(dump(plan))[:12]}").findings
    owner = runtime.session.owners.get("plan")
    is_adapters = owner and owner.source == "adapter"  # it is kept whole, and the run pauses at the limit
    if len(plan.steps) > (limit := runtime.settings.max_steps) and not is_adapters:
        findings.append(
            Finding(message=f"It has {len(plan.steps)} steps, and `max_steps` is {limit}.", rule="max-steps")
        )
    _record_findings(runtime, findings)
    refuse_plan(blockers_among(findings, runtime.approvals, plan, "The plan needs your approval."))


def refuse_plan(blockers: Sequence[Finding]) -> None:
    if blockers:
        raise suspend(
            Exit.REJECTED, "plan_rejected", f"The plan was rejected. {listed(blockers)}", "boundline plan"
        )


def listed(findings: Iterable[Finding], most: int | None = 3) -> str:
    texts = [str(finding) for finding in findings]
    more = f" (And {len(texts) - most} more.)" if most and len(texts) > most else ""
    return " ".join(texts[:most]) + more


def _record_findings(runtime: Runtime, findings: Sequence[Finding]) -> None:
    """Risks and pauses are recorded with the question or the stop that they lead to."""
    if noted := tuple(finding for finding in findings if finding.severity != "risk" and not finding.pause):
        runtime.record(FindingsNoted(summary=listed(noted), findings=noted))
