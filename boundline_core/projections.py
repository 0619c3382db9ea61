"""`session.json` and `execution.json`: plain views of the journal, which can always be made again."""

from typing import Any

from boundline_core.convert import dump
from boundline_core.journal import read_events
from boundline_core.layout import Layout
from boundline_core.session import Session
from boundline_core.status import VERSION, Status
from boundline_core.storage import fingerprint, to_json, write_atomically

_NEXT = {
    "initialized": ('boundline goal "TEXT"', "There is no goal yet."),
    "goal_captured": ("boundline plan", "The goal has no plan yet."),
    "planning": ("boundline plan", "Planning was cut short."),
    "planned": ("boundline run", "The plan is ready."),
    "running": ("boundline run", "The run was cut short, and goes on where it stopped."),
    "blocked": ("boundline run", "The run goes on where it stopped."),
    "failed": ("boundline run", "It grants fresh attempts, on the edits as they are."),
    "completed": ("boundline diff", "The work is done, and yours to read and commit."),
}


def read_session(layout: Layout) -> Session:
    folder = layout.current_session()
    return Session.fold(folder.name, read_events(folder)) if folder else Session()


def write_projections(layout: Layout, session: Session) -> None:
    status = {"version": VERSION, **project_status(session).as_json()}
    write_atomically(layout.session, to_json({**status, "checksum": fingerprint(status)}))
    execution = {
        "version": VERSION,
        "session": session.id,
        "seq": session.seq,
        "stages_finished": session.finished,
        "steps": _steps(session),
        "exit_codes": session.exit_codes,
    }
    write_atomically(layout.execution, to_json(execution))


def project_status(session: Session) -> Status:
    next_command, why = _NEXT[session.state]
    if session.next_command not in (None, next_command):
        next_command, why = str(session.next_command), session.summary
    verdict = session.verdict
    # A proof is told once it stands. The lack of one is told at once.
    told = verdict and (
        session.state == "completed"
        or (verdict.final and not verdict.rejected and verdict.proof == "unverified")
    )
    waiting = session.approvals[session.waiting] if session.waiting else None
    findings = verdict.findings if verdict else ()
    if session.current and not waiting:
        findings = session.current.findings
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
        tokens=session.tokens,
        max_tokens=session.started.get("max_tokens"),
        steps=_steps(session),
        context=dict(session.context) if session.context else None,
        findings=dump(list(findings)),
        waiting={"id": waiting.id, "question": waiting.question} if waiting else None,
        changed=sorted(session.changed),
        by_products=list(session.by_products),
        can_resume=session.state in ("planning", "running", "blocked", "failed"),
        can_undo=bool(session.touched or session.trial or session.unfinished),
        skipped_plugins=dict(session.skipped),
        notes=dict(session.notes),
    )


def _steps(session: Session) -> list[dict[str, Any]]:
    return [
        {"number": each.number, **dump(each.step), "outcome": each.outcome, "attempts": each.attempts}
        for each in session.steps
    ]
