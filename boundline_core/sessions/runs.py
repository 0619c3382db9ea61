"""`plan` and `run` on an open session: refusing what cannot work, and then driving the workflow."""

import contextlib
from typing import get_args

from boundline_core.configuration import config, trust
from boundline_core.configuration.config import Table
from boundline_core.errors import BoundlineError, raise_first, some
from boundline_core.journal.events.sessions import FlagsSet, RunStarted
from boundline_core.journal.events.work import PlanRequested, WorkTouchedUp
from boundline_core.layout import STATE_GOAL
from boundline_core.plugins.preflight import misconfigured, unready
from boundline_core.records.convert import dump
from boundline_core.records.findings import Answer
from boundline_core.records.protocols import Commits, Credentials
from boundline_core.records.settings import Role
from boundline_core.records.tasks import Plan
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.open import recover
from boundline_core.sessions.preflight import unready_stages
from boundline_core.sessions.prune import make_room
from boundline_core.sessions.secret_settings import refuse_secret_flags, refuse_secret_rules
from boundline_core.workflow import context, engine
from boundline_core.workflow.finish import finish
from boundline_core.workflow.trust import approve_trust, require_trust


def plan(runtime: Runtime, given: Plan | None, flags: Table, *, trusting: bool) -> None:
    """Have the planner make a plan, or adopt the `given` one."""
    session = runtime.session
    if session.state == "completed":
        raise BoundlineError("This goal is completed.", code="session_completed", next_command=STATE_GOAL)
    _start(runtime, flags, planning=given is None, working=False, trusting=trusting)
    if given or session.given_plan or "plan" in session.finished:
        runtime.record(PlanRequested(summary="A new plan was asked for.", plan=given))
    _drive(runtime, flags, working=False, trusting=trusting)


def run(runtime: Runtime, flags: Table, *, trusting: bool) -> None:
    """Start or resume the work. Once it is completed, write its evidence and make its commit."""
    session = runtime.session
    if session.state == "completed":
        _reopen_if_changed(runtime, flags)
    if session.state != "completed":
        planning = "plan" not in session.finished and not session.given_plan
        _start(runtime, flags, planning=planning, working=not session.is_touched_up, trusting=trusting)
        _drive(runtime, flags, working=True, trusting=trusting)
    context.learn(runtime)
    if session.state == "completed":
        finish(runtime, flags)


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
    with contextlib.ExitStack() as timed, engine.recording_stops(runtime, "run" if working else "plan"):
        require_trust(runtime, flags, given=trusting)
        timed.enter_context(runtime.writer.clock.running())
        recovery.after_crash(runtime)
        make_room(runtime)
        engine.drive(runtime, working=working)


def _start(runtime: Runtime, flags: Table, *, planning: bool, working: bool, trusting: bool) -> None:
    """Refuse what cannot work, remember the flags, and freeze the rules in the journal."""
    session, settings, rules = runtime.session, runtime.settings, runtime.rules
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
    if (merged := config.merge(session.flags, flags)) != session.flags:
        runtime.record(FlagsSet(summary=f"Remembered: {', '.join(flags)}.", flags=merged))

    raise_first(unready(runtime.selection, planning=planning, working=working))
    raise_first(unready_stages(runtime.layout, rules))
    if settings.commit:
        runtime.services.get(Commits).ready()
    _mask_keys(runtime)
    _record_start(runtime)


def _mask_keys(runtime: Runtime) -> None:
    """Look up each model's key, which has it masked from now on."""
    for spec in filter(None, map(runtime.settings.model_for, get_args(Role))):
        if variable := runtime.selection.model(spec).provider.key_variable:
            with contextlib.suppress(BoundlineError):  # this role may never be needed
                runtime.services.get(Credentials).get(variable)


def _record_start(runtime: Runtime) -> None:
    settings = runtime.settings
    if model := settings.model:
        model = runtime.selection.model(model).provider.label_of(model)
    roles = {"adapter": settings.adapter.name, "worker": settings.worker, "model": model}
    named = ", ".join(f"{role} {name}" for role, name in roles.items() if name)
    runtime.record(
        RunStarted(
            summary=f"Workflow {settings.workflow}, {named}.",
            workflow=settings.workflow,
            worker=settings.worker,
            model=model,
            skipped=runtime.optional.skipped,
            settings=dump(settings),
            files=runtime.rules.files,
        )
    )


def _reopen_if_changed(runtime: Runtime, flags: Table) -> None:
    """Have a completed session verified again if its files have changed. Otherwise its flags are final."""
    session, checkout = runtime.session, runtime.checkout
    recover(runtime)
    assert session.verdict
    others = {key: value for key, value in flags.items() if key != "commit"}
    if edits := checkout.tree(session.verdict.tree).edits_to(checkout.scan()):
        summary = f"Changed since the work was completed, so it is verified again: {some(edits)}."
        runtime.record(WorkTouchedUp(summary=summary, completed=session.verdict.tree))
    elif config.merge(session.flags, others) != session.flags:
        message = "This goal was completed under other flags, and they cannot be changed now."
        raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)
