"""Asking the operator: on the spot where there is a prompt, and otherwise by stopping until they answer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from boundline_core.configuration.grants import Grant, require_operator
from boundline_core.errors import BoundlineError, Exit, suspend
from boundline_core.journal.session import Approval
from boundline_core.records.convert import dump
from boundline_core.records.findings import Answer, Finding
from boundline_core.storage import fingerprint

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def consent(runtime: "Runtime", subject: Any, question: str, risks: Sequence[Finding] = ()) -> str | None:
    """None if the operator approved exactly `subject`, else their reason. Until they answer, wait."""
    id, approvals = fingerprint(dump(subject))[:12], runtime.session.approvals
    with runtime.lock:
        approval = approvals.get(id) or _refused_before(runtime, question, risks)
        if approval is None or approval.approved is None:
            approval = request(runtime, id, question, risks)
            with runtime.budget.clock(running=False):
                given = runtime.prompt and runtime.prompt(approval.question, approval.findings)
            if not given:
                raise suspend(Exit.WAITING, "approval_needed", question, f"boundline approve {id}")
            answer(runtime, given)
    return None if approval.approved else f"The operator refused. {approval.reason}".strip()


def request(runtime: "Runtime", id: str, question: str, risks: Sequence[Finding] = ()) -> Approval:
    runtime.record("approval.requested", question, id=id, question=question, findings=list(risks))
    return runtime.session.approvals[id]


def answer(runtime: "Runtime", given: Answer) -> None:
    """Answer what is waiting."""
    require_operator("answer")
    approval = runtime.session.approvals[str(runtime.session.waiting)]
    if given.always:
        if not can_last(approval.findings):
            message = "This can be approved only once."
            raise BoundlineError(message, code="only_once", next_command=f"boundline approve {approval.id}")
        runtime.grants.add("always", (risk.always for risk in approval.findings))
    verb = "rejected" if not given.approved else "will always allow" if given.always else "approved"
    what = "; ".join(risk.always for risk in approval.findings) if given.always else approval.id
    summary = f"You {verb} {what}: {given.reason}" if given.reason else f"You {verb} {what}."
    runtime.record("approval.answered", summary, id=approval.id, **given._asdict())


def can_last(risks: Sequence[Finding]) -> bool:
    return bool(risks) and all(risk.always for risk in risks)


def is_allowed(runtime: "Runtime", risk: Finding) -> bool:
    return bool(risk.always) and Grant("always", runtime.redactor.mask(risk.always)) in runtime.grants.all


def _refused_before(runtime: "Runtime", question: str, risks: Sequence[Finding]) -> Approval | None:
    """A worker that asks for the very same action again gets the same answer, and nobody is troubled."""
    refusals = (each for each in runtime.session.approvals.values() if each.approved is False)
    same = (each for each in refusals if (each.question, each.findings) == (question, tuple(risks)))
    return next(same, None) if can_last(risks) else None
