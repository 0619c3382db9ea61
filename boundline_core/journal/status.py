"""Summing a session up as a `Status`."""

from collections.abc import Iterator
from typing import Any

import attrs

from boundline_core.journal.session import Session
from boundline_core.layout import STATE_GOAL
from boundline_core.records.convert import dump, load
from boundline_core.records.findings import Finding
from boundline_core.records.status import Status

_NEXT = {
    "initialized": (STATE_GOAL, "There is no goal yet."),
    "goal_captured": ("boundline plan", "The goal has no plan yet."),
    "planning": ("boundline plan", "Planning was cut short."),
    "planned": ("boundline run", "The plan is ready."),
    "running": ("boundline run", "The run was cut short, and goes on where it stopped."),
    "blocked": ("boundline run", "The run goes on where it stopped."),
    "failed": ("boundline run", "It grants fresh attempts, on the edits as they are."),
    "completed": ("boundline diff", "The work is done, and yours to read and commit."),
}


def project_status(session: Session) -> Status:
    if session.restoring:  # no proof stands over files that are halfway back
        summary = "A restore was cut short. The next command that writes puts the files back first."
        session = attrs.evolve(
            session,
            state="blocked",
            reason="restore_interrupted",
            summary=summary,
            verdict=None,
            next_command="boundline undo",
        )
    next_command, why = _NEXT[session.state]
    if session.next_command not in (None, next_command):
        next_command, why = str(session.next_command), session.summary
    if session.handed_over and session.reason == "work_handed_over":
        why = "Once your edits are made, it verifies them."
    if session.reason == "tree_changed":
        why = "Once you have fixed the files, it verifies them again."
    if session.commit and session.state == "completed":
        next_command, why = f"git show {session.commit[:12]}", "The work is done, and committed."
    if session.abandoned:
        next_command, why = STATE_GOAL, "This goal was abandoned."
    verdict = session.verdict
    # A proof is told once it stands. The lack of one is told at once.
    told = verdict and (
        session.state == "completed"
        or (verdict.final and not verdict.rejected and verdict.proof == "unverified")
    )
    waiting = session.approvals[session.waiting] if session.waiting else None
    findings = verdict.findings if verdict else ()
    if waiting:
        findings = (*waiting.findings, *(each for each in findings if each.severity != "risk"))
    elif session.current:
        findings = session.current.findings
    else:
        findings = (*findings, *_opinion_warnings(session))
    return Status(
        session=session.id,
        seq=session.seq,
        goal=session.goal,
        state=session.state,
        reason=session.reason,
        summary=session.summary,
        proof=verdict.proof if verdict and told else None,
        proven_by=[test for item in verdict.evidence for test in item.tests] if verdict and told else [],
        next_command=next_command,
        why=why,
        exit_code=int(session.exit_code),
        workflow=session.started.get("workflow"),
        worker=session.started.get("worker"),
        model=session.started.get("model"),
        tokens=session.spending.tokens,
        budget=_budget(session),
        owners=[{**dump(owner), "headline": str(owner)} for owner in session.owners.values()],
        steps=step_rows(session),
        context=dict(session.context) if session.context else None,
        findings=dump(list(findings)),
        opinions=[dict(each) for each in session.opinions.values()],
        waiting={"id": waiting.id, "question": waiting.question} if waiting else None,
        task=session.handed_over.data["task"] if session.handed_over else None,
        refused=list(session.refused),
        changed=sorted(session.changed),
        by_products=list(session.by_products),
        unprotected=list(session.unprotected),
        evidence=session.evidence if session.state == "completed" else None,
        commit=session.commit,
        can_resume=session.state in ("planning", "running", "blocked", "failed") and not session.abandoned,
        can_undo=bool(
            session.touched or session.trial or session.unfinished or session.ledger.net(aside=True)
        )
        and not session.pruned,
        skipped_plugins=dict(session.skipped),
        notes=dict(session.notes),
    )


def _budget(session: Session) -> dict[str, dict[str, Any]]:
    if not session.started:
        return {}
    spending = session.spending
    unpriced = sum(read + written for read, written, _ in spending.unpriced.values())
    unknown = spending.tokens and spending.tokens == unpriced
    rows: dict[str, dict[str, Any]] = {
        "tokens": {"spent": spending.tokens, "cached": spending.cached_tokens},
        "cost": {
            "spent": None if unknown else round(spending.cost, 6),
            "unpriced_tokens": unpriced,
        },
        "minutes": {"spent": round(spending.seconds / 60, 3)},
        "calls": {"spent": spending.calls},
        "steps": {"spent": sum(progress.outcome != "pending" for progress in session.steps)},
        "attempts": {"spent": spending.attempts},
    }
    return {name: {**row, "limit": session.started["settings"][f"max_{name}"]} for name, row in rows.items()}


def step_rows(session: Session) -> list[dict[str, Any]]:
    return [
        {"number": each.number, **dump(each.step), "outcome": each.outcome, "attempts": each.attempts}
        for each in session.steps
    ]


def _opinion_warnings(session: Session) -> Iterator[Finding]:
    """What the second opinions leave standing."""
    for (by, _), opinion in session.opinions.items():
        if opinion["admission"] == "warn":
            yield Finding(severity="warning", message=opinion["summary"], guardian=by)
        for finding in load(opinion["findings"], list[Finding]):
            if finding.severity != "observation" and opinion["admission"] != "return":
                yield attrs.evolve(finding, severity="warning", guardian=by)
