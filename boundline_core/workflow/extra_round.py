"""One more round on work that the guardians accept. It can improve the result, and never spoil it."""

import contextlib
from collections.abc import Callable

from boundline_core.errors import BoundlineError, Diverged, EffectError, Exit, Suspend, error_of
from boundline_core.journal.events.work import ExtraRoundFinished, ExtraRoundStarted
from boundline_core.journal.session import StepState
from boundline_core.records.findings import Verdict
from boundline_core.records.tasks import Outcome
from boundline_core.records.tree import inverted
from boundline_core.runtime import gate, recovery
from boundline_core.runtime.effects import files
from boundline_core.runtime.reset import reset_ignored
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services

Work = Callable[[Services], Outcome]


def is_open(runtime: Runtime) -> bool:
    """Return whether a round was cut short, so that the files are not those of the accepted verdict."""
    return bool(runtime.session.extra_round and not runtime.session.has_had_extra_round)


def is_ruled_out(runtime: Runtime) -> bool:
    """Return whether the goal has had its round, or one might leave the later stages short of budget."""
    return runtime.session.has_had_extra_round or not runtime.budget.is_under_half()


def run(
    runtime: Runtime,
    services: Services,
    step: StepState,
    why: str,
    work: Work,
    is_better: Callable[[Verdict], bool],
) -> None:
    """Begin or resume the round. Unless it ends in a better verdict, its edits are taken back."""
    started = runtime.session.extra_round or runtime.record(ExtraRoundStarted(summary=why))
    scope = services.branch("extra-round")
    try:
        with runtime.approvals.unattended():
            cause = _objection(runtime, scope.branch("work"), step, work, is_better)
    except Diverged:
        cause = "It was cut short."
    except (Suspend, BoundlineError) as stop:
        error = error_of(stop)
        if error.exit_code is Exit.INTERRUPTED or error.code in ("checkout_lost", "disk_full"):
            raise
        cause = str(error).partition("\n")[0]
    if cause:
        _discard(runtime, scope, started.seq)
    summary = f"The earlier result stands. {cause}" if cause else "The extra round has improved the proof."
    runtime.record(ExtraRoundFinished(summary=summary, is_kept=not cause))


def _objection(
    runtime: Runtime, services: Services, step: StepState, work: Work, is_better: Callable[[Verdict], bool]
) -> str:
    """Return why the round is not to be kept. If it is, its verdict is now the session's."""
    assert runtime.session.verdict
    outcome = work(services)
    if outcome.status != "finished":
        return "The worker did not finish the extra round."
    if runtime.checkout.scan().id == runtime.session.verdict.tree:
        return "The extra round changed nothing."
    verdict = gate.try_change(runtime, f"judging/{services._scope.name}", step)
    if objections := [
        each for each in verdict.findings if each.pause or each.severity in ("blocker", "risk")
    ]:
        return f"The extra round was not accepted: {objections[0]}"
    if not is_better(verdict):
        return "The extra round was no better."
    gate.record_verdict(runtime, verdict)
    return ""


def _discard(runtime: Runtime, services: Services, start: int) -> None:
    recovery.settle_effects(runtime)
    ledger = runtime.session.ledger
    back = inverted(ledger.net(start))
    for path, edits in ledger.since(start).items():
        if any(each.uncertainty for each in edits):  # it may be the operator's edit
            back.pop(path, None)
    if back:
        scope = services.branch(f"discard@{runtime.session.seq}")._scope
        with contextlib.suppress(EffectError):  # whatever has to stay is judged like any other edit
            files.move(scope.next_effect("write", "discard", "take the extra round back"), back)
    reset_ignored(runtime)
