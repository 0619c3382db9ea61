"""Replaying a journal: each event is folded into the session, which holds nothing else."""

from collections.abc import Iterable

from boundline_core.journal.events.base import CoreEvent, Event
from boundline_core.journal.folds.checkouts import fold_checkouts
from boundline_core.journal.folds.combinations import fold_combinations
from boundline_core.journal.folds.effects import fold_effects, fold_spending
from boundline_core.journal.folds.files import fold_checkpoints, fold_files
from boundline_core.journal.folds.workflow import fold_approvals, fold_runs, fold_stages, fold_steps
from boundline_core.journal.session import Session

_FOLDS = (
    *(fold_runs, fold_stages, fold_approvals, fold_steps),
    *(fold_effects, fold_spending, fold_files, fold_checkouts, fold_combinations, fold_checkpoints),
)


def replay(id: str | None, events: Iterable[Event]) -> Session:
    """Return the session that these events lead to."""
    session = Session(id)
    for event in events:
        apply(session, event)
    return session


def apply(session: Session, event: Event) -> None:
    """Bring the session up to date with its next event."""
    session.seq, session.activity = event.seq, event.summary.partition("\n")[0] or session.activity
    if isinstance(event, CoreEvent):
        for fold in _FOLDS:
            fold(session, event)
    elif event.summary and not session.trial:  # what is said of another tree would mislead in `status`
        session.notes[event.source] = event.summary.partition("\n")[0]
