"""`plan` and `run` on an open session: refusing what cannot work, and then driving the workflow."""

import contextlib
from typing import get_args

from boundline_core.checkout.branches import require_new_branch
from boundline_core.checkout.shield import disguised
from boundline_core.configuration import trust
from boundline_core.configuration.config import Table
from boundline_core.errors import BoundlineError, Suspend, counted, pausing_when_full, raise_first, some
from boundline_core.journal.events.checkouts import LandingRequested
from boundline_core.journal.events.sessions import FeedbackGiven, FlagsSet, RunStarted
from boundline_core.journal.events.work import PlanRequested, WorkTouchedUp
from boundline_core.journal.lookup import is_current_session, status_of
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.layout import STATE_GOAL
from boundline_core.plugins.preflight import misconfigured, unready
from boundline_core.records.convert import dump
from boundline_core.records.findings import Answer
from boundline_core.records.protocols import Commits, Credentials
from boundline_core.records.settings import Role
from boundline_core.records.tasks import Plan
from boundline_core.records.tree import files_in
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.sync import sync, work_in_place
from boundline_core.sessions.combination import holding_parts
from boundline_core.sessions.goals import checked_text, require_open_goal
from boundline_core.sessions.open import recover
from boundline_core.sessions.preflight import obstacles, unready_stages
from boundline_core.sessions.prune import make_room
from boundline_core.sessions.rules import flags_of
from boundline_core.sessions.secret_settings import refuse_secret_flags, refuse_secret_rules
from boundline_core.workflow import context, engine
from boundline_core.workflow.commit import commit_unverified
from boundline_core.workflow.finish import finish
from boundline_core.workflow.landing import land_planning_documents, land_unverified
from boundline_core.workflow.trust import approve_trust, require_trust

_REVISE = 'boundline revise "TEXT"'


def plan(runtime: Runtime, given: Plan | None, flags: Table, *, trusting: bool) -> None:
    """Have the planner make a plan, or adopt the `given` one."""
    session = runtime.session
    if session.state == "completed":
        raise BoundlineError("This goal is completed.", code="session_completed", next_command=STATE_GOAL)
    _start(runtime, flags, planning=given is None, working=False, trusting=trusting)
    if given or session.given_plan or "plan" in session.finished:
        runtime.record(PlanRequested(summary="A new plan was asked for.", plan=given))
    _drive(runtime, flags, working=False, trusting=trusting)


def run(runtime: Runtime, flags: Table, *, trusting: bool, landing: bool = False) -> None:
    """Start or resume the work. Once it is completed, write its evidence and make its commit."""
    session = runtime.session
    if session.in_checkout and session.state == "completed" and not session.branch:
        _remember(runtime, flags)  # the branch could not be made, and may get another name
    if session.state == "completed":
        _reopen_if_needed(runtime, flags)
    with holding_parts(runtime):
        if session.state != "completed":
            planning = "plan" not in session.finished and not session.given_plan
            working = not (session.is_touched_up or session.combination or landing)
            if working:
                _require_folder_to_itself(runtime)
            _start(runtime, flags, planning=planning, working=working, trusting=trusting)
            _drive(runtime, flags, working=True, trusting=trusting)
        context.learn(runtime)
        if session.state == "completed":
            finish(runtime, flags)


def revise(runtime: Runtime, text: str, flags: Table, *, later: bool) -> None:
    """Send the work back with the operator's words. Unless that is for `later`, the worker must be ready."""
    text, session = checked_text(text, "feedback", _REVISE), runtime.session
    require_open_goal(session)
    if not session.run:
        message = "No work has been done yet, so there is nothing to give feedback on."
        raise BoundlineError(message, code="nothing_to_revise", next_command="boundline run")
    if session.combination:
        message = "This session only lands the results of others. Give your feedback to one of those."
        raise BoundlineError(message, code="nothing_to_revise", next_command="boundline status")
    _require_folder_to_itself(runtime)
    try:
        if runtime.settings.branch and (_works_in_place(runtime) or not later):  # the queue renames one
            _require_branch(runtime, runtime.settings.branch)
        if not later:  # a run would wait for trust, and refuse the rest
            found = obstacles(runtime.selection, flags, (), trusting=False)
            raise_first(each for each in found if each.code != "untrusted")
    except BoundlineError as error:
        error.next_command = error.next_command.replace("boundline run", _REVISE, 1)
        raise
    recover(runtime)
    remember_for_later(runtime, flags)
    tree = runtime.checkout.snapshot().id if session.is_touched_up else None
    runtime.record(FeedbackGiven(summary=f"Feedback: {text.splitlines()[0]}", text=text, tree=tree))


def remember_for_later(runtime: Runtime, flags: Table) -> None:
    """Give a session these flags, without running it."""
    raise_first(misconfigured(runtime.selection))
    refuse_secret_flags(runtime.secrets.redactor, flags)
    trust.accept(runtime.approvals.grants, flags)
    _remember(runtime, flags)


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
        if _works_in_place(runtime):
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


def _works_in_place(runtime: Runtime) -> bool:
    return runtime.session.stays_in_place or runtime.selection.works_in_place()


def _require_folder_to_itself(runtime: Runtime) -> None:
    """Refuse to work in place once another session has begun, whose edits would pass for this one's."""
    session = runtime.session
    if _works_in_place(runtime) and not (
        runtime.settings.branch or is_current_session(runtime.layout, session)
    ):
        advice = STATE_GOAL if session.state == "completed" else f"boundline session resume {session.number}"
        message = f"The session {session.id} would work in your own folder, where it is not the current one."
        raise BoundlineError(message, code="session_set_aside", next_command=advice)


def _start(runtime: Runtime, flags: Table, *, planning: bool, working: bool, trusting: bool) -> None:
    """Refuse what cannot work, remember the flags, and freeze the rules in the journal."""
    settings, rules = runtime.settings, runtime.rules
    grants, prompt = runtime.approvals.grants, runtime.approvals.prompt
    if trust.untrusted_options(grants, rules, flags):  # no plugin is asked anything until they are trusted
        if trusting or prompt:
            trust.require(grants, trust.untrusted(grants, rules, flags), prompt, given=trusting)
        else:  # the run will wait for an answer
            planning = working = False
    if settings.adapter.name:  # it may need neither a planner nor a worker
        planning = working = False

    raise_first(misconfigured(runtime.selection))
    refuse_secret_flags(runtime.secrets.redactor, flags)
    refuse_secret_rules(runtime)
    trust.accept(grants, flags)
    if settings.branch:
        _require_branch(runtime, settings.branch)
    _remember(runtime, flags)

    raise_first(unready(runtime.selection, planning=planning, working=working))
    raise_first(unready_stages(runtime.layout, rules))
    if settings.commit and not settings.branch:
        runtime.services.get(Commits).ready()
    _mask_keys(runtime)
    _record_start(runtime)


def _merged_flags(session: Session, flags: Table) -> Table:
    """Return the session's flags with these over them. None takes one away."""
    return {key: value for key, value in flags_of(session, flags).items() if value is not None}


def _remember(runtime: Runtime, flags: Table) -> None:
    merged = _merged_flags(runtime.session, flags)
    if merged != runtime.session.flags:
        runtime.record(FlagsSet(summary=f"Remembered: {', '.join(flags)}.", flags=merged))


def _mask_keys(runtime: Runtime) -> None:
    """Look up each model's key, which has it masked from now on."""
    for spec in filter(None, map(runtime.settings.model_for, get_args(Role))):
        if variable := runtime.selection.model(spec).provider.key_variable:
            with contextlib.suppress(BoundlineError):  # this role may never be needed
                runtime.services.get(Credentials).get(variable)


def _record_start(runtime: Runtime) -> None:
    settings, combination = runtime.settings, runtime.session.combination
    if model := settings.model:
        model = runtime.selection.model(model).provider.label_of(model)
    workers = " against ".join([settings.worker, *settings.race])
    roles = {"adapter": settings.adapter.name, "worker": workers, "model": model}
    named = ", ".join(f"{role} {name}" for role, name in roles.items() if name)
    summary, worker = f"Workflow {settings.workflow}, {named}.", settings.worker
    if combination:
        summary, worker, model = (
            f"Verifying {counted(len(combination.parts), 'result')} together.",
            "none",
            None,
        )
    runtime.record(
        RunStarted(
            summary=summary,
            workflow=settings.workflow,
            worker=worker,
            model=model,
            skipped=runtime.optional.skipped,
            settings=dump(settings),
            files=runtime.rules.files,
        )
    )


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
        _require_branch(runtime, branch)
        runtime.record(
            LandingRequested(summary=f"The work is to be a branch, {branch}, so it is verified as one.")
        )
    elif may_be_touched_up and (edits := checkout.tree(session.verdict.tree).edits_to(checkout.scan())):
        summary = f"Changed since the work was completed, so it is verified again: {some(edits)}."
        runtime.record(WorkTouchedUp(summary=summary, completed=session.verdict.tree))
    elif _merged_flags(session, others) != session.flags:
        message = "This goal was completed under other flags, and they cannot be changed now."
        raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)


def _require_branch(runtime: Runtime, name: str) -> None:
    if _works_in_place(runtime):
        message = "A branch is made in a private checkout, and this work is done in place."
        advice = (
            "boundline run --no-in-place"
            if runtime.settings.in_place and runtime.session.synced
            else "boundline run --commit"
        )
        raise BoundlineError(message, code="branch_refused", next_command=advice)
    require_new_branch(runtime.layout.home, name, runtime.session.made_branches.get(name))
