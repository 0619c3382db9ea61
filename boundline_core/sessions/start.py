"""The start of a run: refusing what cannot work, remembering the flags, and recording the rules."""

import contextlib
from typing import get_args

from boundline_core.checkout.branches import require_new_branch
from boundline_core.configuration import trust
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, counted, raise_first
from boundline_core.journal.events.sessions import FlagsSet, RunStarted
from boundline_core.journal.lookup import is_current_session
from boundline_core.journal.session import Session
from boundline_core.layout import STATE_GOAL
from boundline_core.plugins.preflight import misconfigured, unready
from boundline_core.records.convert import dump
from boundline_core.records.protocols import Commits, Credentials
from boundline_core.records.settings import Role
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.preflight import unready_stages
from boundline_core.sessions.rules import flags_of
from boundline_core.sessions.secret_settings import refuse_secret_flags, refuse_secret_rules


def start(runtime: Runtime, flags: Table, *, planning: bool, working: bool, trusting: bool) -> None:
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
        require_branch(runtime, settings.branch)
    remember(runtime, flags)

    raise_first(unready(runtime.selection, planning=planning, working=working))
    raise_first(unready_stages(runtime.layout, rules))
    if settings.commit and not settings.branch:
        runtime.services.get(Commits).ready()
    _mask_keys(runtime)
    _record_start(runtime)


def remember_for_later(runtime: Runtime, flags: Table) -> None:
    """Give a session these flags, without running it."""
    raise_first(misconfigured(runtime.selection))
    refuse_secret_flags(runtime.secrets.redactor, flags)
    trust.accept(runtime.approvals.grants, flags)
    remember(runtime, flags)


def remember(runtime: Runtime, flags: Table) -> None:
    merged = merged_flags(runtime.session, flags)
    if merged != runtime.session.flags:
        runtime.record(FlagsSet(summary=f"Remembered: {', '.join(flags)}.", flags=merged))


def merged_flags(session: Session, flags: Table) -> Table:
    """Return the session's flags with these over them. None takes one away."""
    return {key: value for key, value in flags_of(session, flags).items() if value is not None}


def works_in_place(runtime: Runtime) -> bool:
    return runtime.session.stays_in_place or runtime.selection.works_in_place()


def require_branch(runtime: Runtime, name: str) -> None:
    if works_in_place(runtime):
        message = "A branch is made in a private checkout, and this work is done in place."
        advice = (
            "boundline run --no-in-place"
            if runtime.settings.in_place and runtime.session.synced
            else "boundline run --commit"
        )
        raise BoundlineError(message, code="branch_refused", next_command=advice)
    require_new_branch(runtime.layout.home, name, runtime.session.made_branches.get(name))


def require_folder_to_itself(runtime: Runtime) -> None:
    """Refuse to work in place once another session has begun, whose edits would pass for this one's."""
    session = runtime.session
    if works_in_place(runtime) and not (
        runtime.settings.branch or is_current_session(runtime.layout, session)
    ):
        advice = STATE_GOAL if session.state == "completed" else f"boundline session resume {session.number}"
        message = f"The session {session.id} would work in your own folder, where it is not the current one."
        raise BoundlineError(message, code="session_set_aside", next_command=advice)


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
    named += "".join(f", {policy.layer}" for policy in runtime.rules.policies)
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
            policies=tuple(policy.summary for policy in runtime.rules.policies),
        )
    )
