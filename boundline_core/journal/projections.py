"""`session.json` and `execution.json`: plain views of the journal, which can always be made again."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from boundline_core.errors import BoundlineError
from boundline_core.journal.annex import Annex
from boundline_core.journal.quotes import Quotes
from boundline_core.journal.replay import fold
from boundline_core.journal.session import Session
from boundline_core.journal.store import Journal
from boundline_core.layout import STATE_GOAL, Layout, number_of
from boundline_core.records.convert import dump
from boundline_core.records.status import VERSION, Status, read_projection, saved_status
from boundline_core.storage import digest, fingerprint, to_json, write_atomically
from boundline_core.workflow.opinions import warnings_of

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


def open_journal(layout: Layout, folder: Path) -> Journal:
    """The chain cannot show that its own end is missing, but `session.json` can."""
    saved = saved_status(layout)
    return Journal(folder, at_least=saved.seq if saved and saved.session == folder.name else 0)


def require_journal(layout: Layout) -> None:
    """Nor can the traces show that the whole of the current session is missing."""
    saved, folder = saved_status(layout), layout.current_session()
    if saved and saved.session and number_of(saved.session) > (number_of(folder.name) if folder else 0):
        message = f"The journal {layout.traces / saved.session} is missing. Put it back, or state a new goal."
        raise BoundlineError(message, code="journal_damaged", next_command=STATE_GOAL)


def find_session(layout: Layout, name: str | None) -> Path:
    """The session with this number or name. By default, the current one."""
    layout.require()
    sessions = layout.sessions()
    if name is None:
        require_journal(layout)
        if not sessions:
            raise BoundlineError("There is no goal yet.", code="goal_missing", next_command=STATE_GOAL)
    for folder in reversed(sessions):
        if name is None or name == folder.name or name.lstrip("0") == str(number_of(folder.name)):
            return folder
    message = f"There is no session {name!r}."
    raise BoundlineError(message, code="session_unknown", next_command="boundline session list")


def read_session(layout: Layout) -> Session:
    require_journal(layout)
    folder = layout.current_session()
    return fold(folder.name, open_journal(layout, folder).whole().events) if folder else Session()


def write_status(layout: Layout, session: Session, quotes: Quotes) -> None:
    _write(layout.session, quotes.withhold(project_status(session).as_json()))


def write_projections(layout: Layout, session: Session, quotes: Quotes | None = None) -> None:
    """Write both views, without what quotes an ignored file. Passing `quotes` saves reading them."""
    if quotes is None:
        quotes = Annex(layout.traces / session.id).quotes() if session.id else Quotes()
    write_status(layout, session, quotes)
    execution = {
        "session": session.id,
        "seq": session.seq,
        "stages_finished": session.finished,
        "steps": _steps(session),
        "exit_codes": {quotes.withhold(command): code for command, code in session.exit_codes.items()},
    }
    _write(layout.execution, quotes.withhold(execution))


def set_damaged_aside(layout: Layout) -> Iterator[str]:
    """Move each damaged projection out of the way of its successor, and say so."""
    for path in (layout.session, layout.execution):
        if path.exists() and read_projection(path) is None:
            layout.damaged.mkdir(exist_ok=True)
            kept = path.replace(layout.damaged / f"{digest(path.read_bytes())[:8]}-{path.name}")
            where = kept.relative_to(layout.root)
            yield f"{path.name} was damaged, and is made again from the journal. The old one is {where}."


def _write(path: Path, view: dict[str, Any]) -> None:
    view = {"version": VERSION, **view}
    write_atomically(path, to_json({**view, "checksum": fingerprint(view)}), sync=False)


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
        findings = (*findings, *warnings_of(session))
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
        steps=_steps(session),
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


def _steps(session: Session) -> list[dict[str, Any]]:
    return [
        {"number": each.number, **dump(each.step), "outcome": each.outcome, "attempts": each.attempts}
        for each in session.steps
    ]
