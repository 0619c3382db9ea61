"""Where a session works, and which of its edits have landed."""

import attrs

from boundline_core.journal.events.base import CoreEvent
from boundline_core.journal.events.checkouts import (
    CheckoutLeft,
    CheckoutSynced,
    LandingAbandoned,
    LandingFinished,
    LandingStarted,
)
from boundline_core.journal.events.effects import HandoffStarted
from boundline_core.journal.events.files import RestoreFinished
from boundline_core.journal.events.sessions import FeedbackGiven, SessionStarted, StateChanged
from boundline_core.journal.events.work import AttemptStarted
from boundline_core.journal.session import Session


def fold_checkouts(session: Session, event: CoreEvent) -> None:
    match event:
        case SessionStarted():
            session.stays_in_place = not event.private
        case HandoffStarted():
            session.stays_in_place = True
        case CheckoutSynced():
            _take_merge(session, event)
            session.synced, session.in_checkout = event, True
        case CheckoutLeft():
            session.synced, session.in_checkout = None, False
            session.ledger.mark_landed(session.ledger.by_path)
        case LandingStarted():
            session.landing = event
        case LandingAbandoned():
            session.landing = None
        case LandingFinished():
            assert session.landing
            landing, session.landing = session.landing, None
            session.ledger.mark_landed(session.ledger.by_path if landing.whole else landing.edits)
            session.in_checkout = not landing.whole
        case StateChanged(reason="merge_failed") | AttemptStarted() | RestoreFinished() | FeedbackGiven():
            session.is_merging = False


def _take_merge(session: Session, event: CheckoutSynced) -> None:
    if event.base:
        session.accepted = event.base if session.accepted == session.base else session.accepted
        session.base = event.base

    session.redoes_conflicts = False
    if session.current:
        session.current.findings += event.conflicts

    for path, edits in event.rebased.items():
        session.ledger.rebase(path, edits)
    if event.rebased:
        session.touched = session.ledger.net()
        others = {path: edit for path, edit in session.changed.items() if path not in event.rebased}
        session.changed = others | session.touched

    verdict = session.verdict
    moved_beside = session.synced and session.synced.beside != event.beside and session.state != "completed"
    if verdict and moved_beside:  # the checks may read those files, so it no longer holds
        session.verdict, session.round = attrs.evolve(verdict, rules=""), session.round + 1
    if (
        (event.merged or moved_beside)
        and verdict
        and verdict.final
        and not verdict.rejected
        and not session.current
    ):
        session.is_merging = not session.is_touched_up
    if event.base and not event.rebased and not session.is_touched_up and verdict:
        for stage, tree in session.judged.items():  # a second opinion is about the change, which is the same
            if tree == verdict.tree:
                session.judged[stage] = event.tree
