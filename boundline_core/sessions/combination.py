"""Landing several sessions' results together: what each brings along, and what it is told afterwards."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError
from boundline_core.journal.events.checks import CheckRan
from boundline_core.journal.events.combinations import (
    CombinationStarted,
    LandedTogether,
    LandingRefused,
    LandingReversed,
    Part,
)
from boundline_core.journal.lookup import open_journal, status_of
from boundline_core.journal.status import project_status
from boundline_core.layout import Layout
from boundline_core.records.convert import dump
from boundline_core.records.settings import Settings
from boundline_core.records.tree import files_in
from boundline_core.runtime.decisions import listed
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.goals import require_open_goal, require_repository
from boundline_core.sessions.open import open_past_session, writing
from boundline_core.sessions.state import holding
from boundline_core.workflow.commit_message import title_of

#: No work is done, and the strength of each part's tests has been measured.
_NO_WORK: Table = {
    "workflow": "change",
    "worker": "model",
    "race": [],
    "examiner": None,
    "profile": None,
    "require": "checked",
}


def combination_of(layout: Layout, folders: Sequence[Path]) -> CombinationStarted:
    """Return the results that have yet to land, with every check and guardian that any of them had."""
    parts, settings = [], []
    for folder in dict.fromkeys(folders):
        runtime = open_past_session(layout, open_journal(layout, folder).whole(), read_only=True)
        require_repository(runtime.session, None)
        require_open_goal(runtime.session)
        _require_passed(runtime)
        if edits := files_in(runtime.session.ledger.unlanded()):
            session, approved = runtime.session, []
            for approval in session.approvals.values():
                approved += [risk.mark for risk in approval.findings if approval.approved]
            assert session.synced
            title, tests = title_of(str(session.goal)), _own_tests(runtime)
            parts.append(
                Part(
                    session=folder.name,
                    title=title,
                    head=session.synced.head,
                    edits=edits,
                    tests=tests,
                    approved=tuple(approved),
                )
            )
            settings.append(runtime.settings)
    return CombinationStarted(summary="", parts=tuple(parts), settings=_NO_WORK | _rules_of_all(settings))


@contextlib.contextmanager
def holding_parts(runtime: Runtime) -> Iterator[None]:
    """Keep a combination's sessions as they are while it runs, and then tell each what has become of it."""
    combination = runtime.session.combination
    with contextlib.ExitStack() as held:
        members = []
        for part in combination.parts if combination else ():
            members.append(member := held.enter_context(_opened(runtime.layout, part)))
            if not runtime.session.is_over and files_in(member.session.ledger.unlanded()) != part.edits:
                message = f"The session {part.session} has changed, or has landed, since this one began."
                raise BoundlineError(message, code="result_changed", next_command="boundline session list")
        for member in members:
            held.callback(_tell, member, runtime)
        yield


def release_parts(runtime: Runtime) -> None:
    """Once a combination has been undone, let its results land again."""
    session = runtime.session
    for part in session.combination.parts if session.combination and not session.ledger.net() else ():
        with (
            contextlib.suppress(BoundlineError),
            _opened(runtime.layout, part) as member,
        ):  # it may be deleted
            if isinstance(last := member.journal.latest, LandedTogether) and last.by == session.id:
                member.record(
                    LandingReversed(summary=f"Its landing was undone with session {session.number}.")
                )


@contextlib.contextmanager
def _opened(layout: Layout, part: Part) -> Iterator[Runtime]:
    folder = layout.session_named(part.session)
    with (
        holding(layout, folder),
        writing(open_past_session(layout, open_journal(layout, folder).whole()), ()) as member,
    ):
        yield member


def _tell(member: Runtime, runtime: Runtime) -> None:
    combination, session = runtime.session, member.session
    has_landed = combination.state == "completed" and not combination.in_checkout
    is_decided = has_landed or (combination.reason == "nothing_fits" and not runtime.settings.branch)
    told_by = [
        event.by for event in member.journal.events if isinstance(event, LandedTogether | LandingRefused)
    ]
    if not is_decided or combination.misfits is None or combination.id in told_by:
        return
    if findings := combination.misfits.get(str(session.id)):
        summary = (
            f"The work passed alone, but did not fit in session {combination.number}: {listed(findings)}"
        )
        member.record(LandingRefused(summary=summary, by=str(combination.id), findings=findings))
    else:
        summary = f"It has landed with others, in session {combination.number}. {combination.summary}"
        member.record(LandedTogether(summary=summary, by=str(combination.id), evidence=combination.evidence))


def _require_passed(runtime: Runtime) -> None:
    session = runtime.session
    if session.state != "completed" and not set(runtime.rules.workflow.stages) <= set(session.finished):
        message = f"The work of {session.id} has not passed, so nothing has landed."
        advice = status_of(runtime.layout, session).next_command
        raise BoundlineError(message, code="work_unverified", next_command=advice)


def _own_tests(runtime: Runtime) -> tuple[str, ...]:
    """Return the tests that prove a result, and all others that it adds."""
    session, known, passing = runtime.session, set[str](), []
    for ran in runtime.journal.of(CheckRan):
        if ran.tree == session.base:
            known.update(test.id for test in ran.result.tests)
        elif session.verdict and ran.tree == session.verdict.tree and not ran.partial:
            passing += [test.id for test in ran.result.tests if test.outcome == "passed"]
    new = [id for id in passing if id not in known] if known else []
    return tuple(dict.fromkeys([*project_status(session).proven_by, *new]))


def _rules_of_all(all_settings: Sequence[Settings]) -> Table:
    """Old failures are tolerated if any part needs that. Each part's own tests must pass all the same."""
    return {
        "checks": dump(list(dict.fromkeys(check for each in all_settings for check in each.checks))),
        "guardians": list(dict.fromkeys(name for each in all_settings for name in each.guardians)),
        "extends": list(dict.fromkeys(name for each in all_settings for name in each.extends)),
        "sandbox": any(each.sandbox for each in all_settings),
        "allow_old_failures": any(each.allow_old_failures for each in all_settings),
        "disable": ["guardians.strength"],
    }
