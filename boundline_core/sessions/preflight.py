"""Whether a run could start, before any session is opened for it."""

import contextlib
from collections.abc import Iterator, Sequence

from boundline_core.checkout.branches import require_branch_name, require_commit, require_new_branch
from boundline_core.configuration import trust
from boundline_core.configuration.config import Rules
from boundline_core.configuration.grants import Grants
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, Exit, raise_first
from boundline_core.journal.session import Session
from boundline_core.layout import Layout
from boundline_core.plugins.preflight import misconfigured, unready
from boundline_core.plugins.selection import Selection
from boundline_core.records.capabilities import Stage
from boundline_core.records.copies import Copies
from boundline_core.records.tasks import Owner
from boundline_core.sessions.goals import Goal
from boundline_core.sessions.open import memory_runtime
from boundline_core.sessions.rules import rules_for
from boundline_core.sessions.secret_settings import refuse_secret_flags
from boundline_core.sessions.status import read_status
from boundline_core.system.secrets.redactor import Redactor


def obstacles(
    selection: Selection, flags: Table, owners: Sequence[Owner], *, trusting: bool
) -> list[BoundlineError]:
    """Return every reason why a run could not start. Nothing is written or run, and no model is asked."""
    layout, rules = selection.layout, selection.rules
    if errors := list(misconfigured(selection)):
        return errors
    grants = Grants(layout)
    claims = [] if trusting else trust.untrusted(grants, rules, flags)

    planning = working = not rules.settings.adapter.name
    if owners:
        plan, run = owners
        planning, working = plan.source == "built_in", run.needs_worker
    if claims and trust.untrusted_options(grants, rules, flags):
        planning = working = False
    errors = [
        *_unusable_adapter(owners),
        *unready(selection, planning=planning, working=working),
        *unready_stages(layout, rules, starting=False),
    ]
    return [*errors, trust.refusal(claims)] if claims else errors


def _unusable_adapter(owners: Sequence[Owner]) -> list[BoundlineError]:
    """Return an error if a stage is left to an adapter that cannot do it, as a required one's is."""
    for owner in owners:
        if owner.source == "adapter" and owner.failure_class:
            return [
                BoundlineError(owner.why, code="adapter_unavailable", next_command=str(owner.next_command))
            ]
    return []


def checkout_size(layout: Layout, rules: Rules) -> int | None:
    """Return the bytes of a private checkout, or None for work in place. Raise if none can be made."""

    with contextlib.closing(memory_runtime(layout, rules)) as runtime:
        if runtime.selection.works_in_place():
            return None
        return runtime.services.get(Copies).measure()


def check_before_new_goal(layout: Layout, flags: Table) -> None:
    """Raise before a typo sets a session aside. If none has edits to lose, a missing model can wait."""
    rules = rules_for(layout, Session(), flags)
    selection = Selection(layout, rules)
    refuse_secret_flags(Redactor(), flags)
    raise_first(misconfigured(selection))
    raise_first(unready_stages(layout, rules))
    try:
        has_edits = read_status(layout).can_undo
    except BoundlineError:  # there is no workspace yet, or its session is damaged
        return
    is_trusted = not trust.untrusted_options(Grants(layout), rules, flags)
    if has_edits and is_trusted and not rules.settings.adapter.name:
        raise_first(unready(selection, planning=True, working=True))


def check_background_goal(layout: Layout, goal: Goal, flags: Table) -> None:
    """Raise if it could run on no machine. What only this one lacks, such as a key, is no obstacle yet."""
    selection = Selection(layout, rules_for(layout, Session(), flags))
    refuse_secret_flags(Redactor(), flags)
    raise_first(misconfigured(selection))
    if flags.get("in_place") or selection.worker().in_place:
        message = "This goal is to end as a branch, and so cannot be done in your own folder."
        raise BoundlineError(message, code="branch_refused", next_command="boundline run --in-place")
    if name := flags.get("branch"):
        require_branch_name(layout.home, name)
    if not goal.repository:
        require_commit(layout.home)
        if name:
            require_new_branch(layout.home, name)


def unready_stages(layout: Layout, rules: Rules, *, starting: bool = True) -> Iterator[BoundlineError]:
    """Yield what the workflow's stages lack. Call this only if nothing is misconfigured.

    A run that is `starting` is not refused for what would only pause it, once it reaches that stage.
    """
    with contextlib.closing(memory_runtime(layout, rules)) as runtime:
        for name in rules.workflow.stages:
            stage = runtime.plugins.get(Stage, name)
            try:
                if stage.ready and not trust.untrusted_options(
                    runtime.approvals.grants, rules, {}, f"{stage.label}."
                ):
                    with runtime.services.for_plugin(stage, "ready") as services:
                        stage.ready(services)
            except BoundlineError as error:
                if not (starting and error.exit_code is Exit.PAUSED):
                    yield error
