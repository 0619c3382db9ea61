"""Summing a session up as a `Status`."""

import functools
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from boundline_core.journal.session import Approval, Session
from boundline_core.layout import STATE_GOAL, number_of
from boundline_core.records.convert import dump
from boundline_core.records.findings import Finding, Verdict
from boundline_core.records.status import Status
from boundline_core.records.tree import files_in

_NEXT = {
    "initialized": (STATE_GOAL, "There is no goal yet."),
    "goal_captured": ("boundline plan", "The goal has no plan yet."),
    "planning": ("boundline plan", "Planning was cut short."),
    "planned": ("boundline run", "The plan is ready."),
    "running": ("boundline run", "The run was cut short, and goes on where it stopped."),
    "blocked": ("boundline run", "The run goes on where it stopped."),
    "failed": ("boundline run", "It grants fresh attempts, on the edits as they are."),
}
_dump_step = functools.lru_cache(10_000)(dump)  # each view lists the whole plan


def project_status(session: Session) -> Status:
    if session.restoring:  # no proof stands over files that are halfway back
        session = attrs.evolve(
            session,
            state="blocked",
            reason="restore_interrupted",
            summary="A restore was cut short. The next command that writes puts the files back first.",
            verdict=None,
            next_command="boundline undo",
        )
    next_command, why = _next_command(session)
    if session.landing:
        why = "A landing was cut short. The next command that writes puts your files back first."
    verdict, run = _standing_verdict(session), session.run
    waiting = session.approvals[session.waiting] if session.waiting else None
    has_edits = session.touched or session.trial or session.unfinished or session.ledger.net(incidental=True)
    status = Status(
        session=session.id,
        seq=session.seq,
        goal=session.goal,
        state=session.state,
        reason=session.reason,
        summary=session.summary,
        proof=verdict.proof if verdict else None,
        proven_by=[test for item in verdict.evidence for test in item.tests] if verdict else [],
        test_strength=session.verdict.test_strength if session.verdict else None,
        extent=session.verdict.extent if session.verdict else "",
        next_command=next_command,
        why=why,
        exit_code=int(session.exit_code),
        workflow=run.workflow if run else None,
        worker=_worker(session),
        model=run.model if run else None,
        tokens=session.spending.tokens,
        budget=_budget(session, run.settings) if run else {},
        owners=[{**dump(owner), "headline": str(owner)} for owner in session.owners.values()],
        steps=_step_rows(session),
        context=dict(session.context) if session.context else None,
        findings=dump(_with_losses(session, _findings(session, waiting))),
        opinions=dump(list(session.opinions.values())),
        waiting={"id": waiting.id, "question": waiting.question} if waiting else None,
        task=session.handoff.task if session.handoff else None,
        refused=list(session.refused),
        changed=sorted(session.changed),
        by_products=list(session.by_products),
        unprotected=list(session.unprotected),
        evidence=session.evidence if session.state == "completed" else None,
        commit=session.commit,
        branch=session.branch,
        checkout=session.checkout,
        unlanded=list(files_in(session.ledger.unlanded())) if session.in_checkout else [],
        can_resume=session.state in ("planning", "running", "blocked", "failed") and not session.abandoned,
        can_undo=bool(has_edits) and not session.pruned,
        skipped_plugins=dict(session.skipped),
        notes=dict(session.notes),
        race=_race_rows(session),
        parts=_part_rows(session),
        activity=session.activity,
        feedback=list(session.feedback),
        repository=session.repository,
    )
    return status.set_apart() if session.is_background else status


def _next_command(session: Session) -> tuple[str, str]:
    """Return the command to type next, and why."""
    if session.abandoned:
        return STATE_GOAL, "This goal was abandoned."
    if session.state == "completed":
        return _after_completion(session)
    command, why = _NEXT[session.state]
    if session.next_command not in (None, command):
        command, why = str(session.next_command), session.summary
    if session.repository and command in ("boundline plan", "boundline run"):
        command = 'boundline revise "TEXT"' if session.state == "failed" else "boundline queue run"
    if session.handoff and session.reason == "work_handed_over":
        why = "Once your edits are made, it verifies them."
    if session.reason == "tree_changed":
        why = "Once you have fixed the files, it verifies them again."
    return command, why


def _after_completion(session: Session) -> tuple[str, str]:
    command, place = session.next_command or "boundline diff", "yours to read and commit"
    if session.repository:
        place = f"on a branch of {session.repository}"
    elif session.branch and session.in_checkout:
        command, place = f"git show {shlex.quote(session.branch)}", "on a branch of its own"
    elif session.commit:
        command, place = f"git show {session.commit[:12]}", "committed"
    if session.verdict and session.verdict.proof == "proven":
        return command, f"The work is done, and {place}."
    return command, f"No test shows that the goal was met. The change is {place}."


def _standing_verdict(session: Session) -> Verdict | None:
    """Return the verdict whose proof is shown. A proof is shown once it stands, and its lack at once."""
    verdict = session.verdict
    lacks_proof = verdict and verdict.final and not verdict.rejected and verdict.proof == "unverified"
    return verdict if session.state == "completed" or lacks_proof else None


def _findings(session: Session, waiting: Approval | None) -> list[Finding]:
    findings = session.verdict.findings if session.verdict else ()
    if waiting:
        return [*waiting.findings, *(each for each in findings if each.severity != "risk")]
    if session.current:
        return list(session.current.findings)
    return [*findings, *_opinion_warnings(session)]


def _with_losses(session: Session, findings: list[Finding]) -> list[Finding]:
    """Name what the work has destroyed, however the run ends."""
    told = {finding.always for finding in findings}
    untold = [loss for loss in session.losses if loss.always not in told]
    return [*findings, *(attrs.evolve(loss, severity="warning") for loss in untold)]


def _budget(session: Session, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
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
    return {name: {**row, "limit": settings[f"max_{name}"]} for name, row in rows.items()}


def _step_rows(session: Session) -> list[dict[str, Any]]:
    return [
        {"number": each.number, **_dump_step(each.step), "outcome": each.outcome, "attempts": each.attempts}
        for each in session.steps
    ]


def _worker(session: Session) -> str | None:
    if session.run and session.race and session.run.settings.get("race"):
        return session.race.standings[0].worker
    return session.run.worker if session.run else None


def _race_rows(session: Session) -> list[dict[str, Any]]:
    rows = []
    for standing in session.race.standings if session.race else ():
        row = attrs.asdict(standing, recurse=False)
        del row["edits"], row["effort"]
        rows.append(row | {"findings": len(standing.findings)} | dump(standing.effort))
    return rows


def _part_rows(session: Session) -> list[dict[str, Any]]:
    rows = []
    for part in session.combination.parts if session.combination else ():
        findings = (session.misfits or {}).get(part.session, ())
        fits = None if session.misfits is None else not findings
        row = {"session": part.session, "number": number_of(part.session), "title": part.title}
        rows.append(row | {"fits": fits, "findings": dump(findings)})
    return rows


def _opinion_warnings(session: Session) -> Iterator[Finding]:
    """Yield what the second opinions leave standing."""
    for opinion in session.opinions.values():
        if opinion.admission == "warn":
            yield Finding(rule="opinion", severity="warning", message=opinion.summary, guardian=opinion.by)
        for finding in opinion.findings:
            if finding.severity != "observation" and opinion.admission != "return":
                yield attrs.evolve(finding, severity="warning", guardian=opinion.by)
