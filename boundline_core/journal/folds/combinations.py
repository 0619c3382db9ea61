"""A combination of results, and what it means for the sessions that they came from."""

import attrs

from boundline_core.errors import Exit
from boundline_core.journal.events.base import CoreEvent
from boundline_core.journal.events.combinations import (
    CombinationChosen,
    CombinationStarted,
    LandedTogether,
    LandingRefused,
    LandingReversed,
)
from boundline_core.journal.session import Session
from boundline_core.records.settings import ROUTED
from boundline_core.records.status import MAKE_IT_FIT
from boundline_core.records.tasks import Owner


def fold_combinations(session: Session, event: CoreEvent) -> None:
    match event:
        case CombinationStarted():
            session.combination, session.state, session.finished = event, "planned", list(ROUTED)
            session.owners = {stage: Owner(stage=stage, needs_worker=False) for stage in ROUTED}
        case CombinationChosen():
            session.goal, session.misfits = event.goal, dict(event.misfits)
        case LandedTogether():
            session.ledger.mark_landed(session.ledger.by_path)
            session.flags.pop("branch", None)
            session.in_checkout, session.evidence = False, event.evidence
            session.state, session.reason, session.summary = "completed", None, event.summary
            session.next_command, session.exit_code = None, Exit.DONE
        case LandingReversed():
            session.ledger.mark_landed(session.ledger.by_path, landed=False)
            session.in_checkout, session.summary, session.evidence = True, event.summary, None
            if session.branch:
                session.flags["branch"] = session.branch
            else:
                _wait(session, "landing_undone", "boundline land")
        case LandingRefused():
            assert session.verdict
            session.verdict, session.summary = (
                attrs.evolve(session.verdict, findings=event.findings),
                event.summary,
            )
            session.flags.pop("branch", None)  # it goes on from the user's files, where the others now are
            session.evidence = session.commit = session.branch = None
            is_conflict = any(finding.rule == "merge-conflict" for finding in event.findings)
            _wait(
                session,
                "merge_conflict" if is_conflict else "merge_failed",
                f'boundline revise "{MAKE_IT_FIT}"',
            )


def _wait(session: Session, reason: str, next_command: str) -> None:
    session.state, session.reason = "blocked", reason
    session.next_command, session.exit_code = next_command, Exit.WAITING
