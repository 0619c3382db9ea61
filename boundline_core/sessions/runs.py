"""`plan`, `run`, `land` and `answer` on an open session."""

import contextlib

from boundline_core.checkout.branches import require_new_branch
from boundline_core.checkout.shield import disguised
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, Suspend, pausing_when_full, some
from boundline_core.journal.events.checkouts import LandingRequested
from boundline_core.journal.events.work import PlanRequested, WorkTouchedUp
from boundline_core.journal.lookup import is_current_session, status_of
from boundline_core.journal.status import project_status
from boundline_core.layout import STATE_GOAL
from boundline_core.records.findings import Answer
from boundline_core.records.protocols import Commits
from boundline_core.records.tasks import Plan
from boundline_core.records.tree import files_in
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.sync import sync, work_in_place
from boundline_core.sessions.combination import holding_parts
from boundline_core.sessions.open import recover
from boundline_core.sessions.prune import make_room
from boundline_core.sessions.start import (
    merged_flags,
    remember,
    require_branch,
    require_folder_to_itself,
    start,
    works_in_place,
)
from boundline_core.workflow import context, engine
from boundline_core.workflow.commit import commit_unverified
from boundline_core.workflow.finish import finish
from boundline_core.workflow.landing import land_planning_documents, land_unverified
from boundline_core.workflow.trust import approve_trust, require_trust


def plan(runtime: Runtime, given: Plan | None, flags: Table, *, trusting: bool) -> None:
    """Have the planner make a plan, or adopt the `given` one."""
    session = runtime.session
    if session.state == "completed":
        raise BoundlineError("This goal is completed.", code="session_completed", next_command=STATE_GOAL)
    start(runtime, flags, planning=given is None, working=False, trusting=trusting)
    if given or session.given_plan or "plan" in session.finished:
        runtime.record(PlanRequested(summary="A new plan was asked for.", plan=given))
    _drive(runtime, flags, working=False, trusting=trusting)


def run(runtime: Runtime, flags: Table, *, trusting: bool, landing: bool = False) -> None:
    """Start or resume the work. Once it is completed, write its evidence and make its commit."""
    session = runtime.session
    if session.in_checkout and session.state == "completed" and not session.branch:
        remember(runtime, flags)  # the branch could not be made, and may get another name
    if session.state == "completed":
        _reopen_if_needed(runtime, flags)
    with holding_parts(runtime):
        if session.state != "completed":
            planning = "plan" not in session.finished and not session.given_plan
            working = not (session.is_touched_up or session.combination or landing)
            if working:
                require_folder_to_itself(runtime)
            start(runtime, flags, planning=planning, working=working, trusting=trusting)
            _drive(runtime, flags, working=True, trusting=trusting)
        context.learn(runtime)
        if session.state == "completed":
            finish(runtime, flags)


def land(runtime: Runtime, flags: Table, *, trusting: bool) -> None:
    """Verify finished work together with the user's edits, and land it. No worker is asked."""
    session = runtime.session
    if session.state == "completed" and session.in_checkout and not flags.get("branch"):
        runtime.record(
            LandingRequested(summary="The work is to land in your folder, so it is verified there.")
        )
    elif session.state != "completed":
        if "run" not in session.finished:
            message = f"The work of {session.id} has not passed, so it does not land."
            if files_in(session.ledger.unlanded()):
                anyway = status_of(runtime.layout, session).command("boundline land --unverified")
                message += f" `{anyway}` takes it as it is."
            raise BoundlineError(
                message, code="work_unverified", next_command=project_status(session).next_command
            )
        runtime.record(LandingRequested(summary="The work is to land."))
    run(runtime, flags, trusting=trusting, landing=True)


def land_as_it_is(runtime: Runtime) -> None:
    """Put unfinished or rejected work in the user's folder, or on a branch. It completes nothing."""
    recover(runtime)
    if not files_in(runtime.session.ledger.unlanded()):
        message = "The session has no edits that are not in your folder already."
        raise BoundlineError(message, code="nothing_to_land", next_command="boundline diff")
    try:
        if runtime.settings.branch:
            require_new_branch(runtime.layout.home, runtime.settings.branch)
            commit_unverified(runtime)
        else:
            land_unverified(runtime)
    except (Suspend, KeyboardInterrupt):
        recovery.abandon_landing(runtime, "The landing was stopped")
        raise


def answer(runtime: Runtime, id: str | None, given: Answer) -> None:
    """Answer the question that waits, if its id begins with `id`."""
    waiting = runtime.session.waiting
    if waiting is None or not waiting.startswith(id or ""):
        message = f"What waits has the id {waiting}, not {id}." if waiting else "Nothing is waiting."
        raise BoundlineError(message, code="nothing_waiting", next_command="boundline status")
    if given.approved and runtime.session.reason == "untrusted":
        approve_trust(runtime)
    runtime.approvals.answer(given)


def _drive(runtime: Runtime, flags: Table, *, working: bool, trusting: bool) -> None:
    runtime.only_plans = not working
    with contextlib.ExitStack() as timed, engine.recording_stops(runtime, "run" if working else "plan"):
        require_trust(runtime, flags, given=trusting)
        timed.enter_context(runtime.writer.clock.running())
        recovery.after_crash(runtime)
        make_room(runtime)
        if works_in_place(runtime):
            work_in_place(runtime)
        else:
            sync(runtime)
            with pausing_when_full():
                timed.enter_context(disguised(runtime.layout))
        if runtime.settings.branch:
            runtime.services.get(Commits).ready()
        engine.drive(runtime, working=working)
        if not working:
            land_planning_documents(runtime)


def _reopen_if_needed(runtime: Runtime, flags: Table) -> None:
    """Have a completed session verified again for other files or a branch. Otherwise its flags are final."""
    session, checkout = runtime.session, runtime.checkout
    recover(runtime)
    assert session.verdict
    others = {key: value for key, value in flags.items() if key not in ("commit", "message")}
    is_for_branch = session.in_checkout and not session.branch
    # What has changed around any other session may well be a later one's work.
    may_be_touched_up = not session.in_checkout and is_current_session(runtime.layout, session)
    if (branch := flags.get("branch")) and branch != session.branch and not is_for_branch:
        require_branch(runtime, branch)
        runtime.record(
            LandingRequested(summary=f"The work is to be a branch, {branch}, so it is verified as one.")
        )
    elif may_be_touched_up and (edits := checkout.tree(session.verdict.tree).edits_to(checkout.scan())):
        summary = f"Changed since the work was completed, so it is verified again: {some(edits)}."
        runtime.record(WorkTouchedUp(summary=summary, completed=session.verdict.tree))
    elif merged_flags(session, others) != session.flags:
        message = "This goal was completed under other flags, and they cannot be changed now."
        raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)
