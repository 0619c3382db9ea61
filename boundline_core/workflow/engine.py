"""Carrying a session through its workflow's stages, and stopping it in good order."""

import contextlib
from collections.abc import Iterator

from boundline_core.checkout import by_products
from boundline_core.configuration.config import Table
from boundline_core.errors import (
    BoundlineError,
    Diverged,
    Exit,
    Suspend,
    counted,
    pausing_when_full,
    raise_first,
    some,
    suspend,
)
from boundline_core.plugins.preflight import unready
from boundline_core.records.capabilities import Runner, Service, Stage
from boundline_core.records.protocols import Bridge
from boundline_core.records.settings import ROUTED
from boundline_core.runtime import gate, guardians, recovery
from boundline_core.runtime.effects.effects import Effects
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.sessions import prune
from boundline_core.workflow.flow import Flow, send_back
from boundline_core.workflow.trust import require_in_session


def drive(runtime: Runtime, typed: Table, *, working: bool, trusting: bool) -> None:
    """Go on until the session is planned, or if `working` completed, or it has to stop."""
    session = runtime.session
    with contextlib.ExitStack() as timed, _stopping_in_order(runtime, "run" if working else "plan"):
        require_in_session(runtime, typed, given=trusting)
        timed.enter_context(runtime.budget.clock(running=True))
        recovery.after_crash(runtime)
        prune.make_room(runtime)
        _take_baseline(runtime)
        stages = runtime.rules.workflow.stages
        for name in sorted(session.entered.difference(stages)):
            runtime.skip(f"stages.{name}", "The session entered it, but this workflow does not have it.")
        recurring = {name for name in stages if runtime.plugins.get(Stage, name).recurs}
        while session.state != "completed" and (working or "plan" not in session.finished):
            stage = next((name for name in stages if name in recurring or _is_due(runtime, name)), None)
            runtime.enter("running" if "plan" in session.finished else "planning")
            if stage:
                recurring.discard(stage)
                _run_stage(runtime, runtime.plugins.get(Stage, stage))
            elif blockers := gate.complete(runtime):
                send_back(runtime, blockers)


def _is_due(runtime: Runtime, stage: str) -> bool:
    """A second opinion holds only for the tree that it was given on."""
    judged = runtime.session.judged.get(stage)
    return stage not in runtime.session.finished or bool(judged and judged != runtime.scan().id)


def _take_baseline(runtime: Runtime) -> None:
    """Until work begins, whatever is on disk is the starting point."""
    session = runtime.session
    by_products.reveal(runtime)
    now = runtime.scan()
    _leave_out_ignored(runtime)
    runtime.conceal_secrets_in([*now.files, *session.left_out])
    begun = session.touched or any(progress.outcome != "pending" for progress in session.steps)
    if now.id != session.base:
        runtime.save(now)
    if now.id != session.base and not (session.base and begun):
        unprotected = sorted(path for path, entry in now.files.items() if not entry.is_protected)
        summary = f"Checkpoint {session.next_checkpoint}: {counted(len(now.files), 'file')}."
        if unprotected:
            limit = runtime.settings.max_file_mb
            summary += f" Unprotected, as over {limit:,} MB or unreadable: {some(unprotected)}."
        runtime.record("baseline.taken", summary, tree=now.id, unprotected=unprotected)
    runtime.set_out(now)
    known = len(session.by_products)
    caches = sorted({name for runner in runtime.available(Runner) for name in runner.caches})
    runtime.record("baseline.started", "The guardians take their baselines.", caches=caches)
    guardians.take_baselines(runtime)
    _leave_out_ignored(runtime)
    made = session.by_products[known:]
    summary = (
        f"Left out, as by-products of the checks: {some(made, 10)}" if made else "The baselines are taken."
    )
    runtime.record("baseline.finished", summary, by_products=made)


def _leave_out_ignored(runtime: Runtime) -> None:
    """What is ignored now stays out of the tree, whatever a worker does to the ignore rules or the index."""
    if ignored := sorted(set(runtime.disk.listing.ignored()) - runtime.session.left_out):
        runtime.record("tree.left_out", f"Paths that git ignores: {len(ignored):,}.", paths=ignored)


def _run_stage(runtime: Runtime, stage: Stage) -> None:
    session, round = runtime.session, runtime.session.round
    if stage.name not in session.entered:
        _pass_preflights(runtime, stage.name)
    runtime.record("stage.started", f"Stage {stage.name}.", stage=stage.name)
    try:
        with runtime.plugins.blame(stage):
            services = Services(runtime, Effects(runtime, f"{stage.name}.{round}"), stage)
            flow = Flow(runtime, stage, services)
            if not _is_claimed(runtime, stage):
                stage.run(flow, services)
            if stage.name == "plan" and session.plan is None:
                raise ValueError("it adopted no plan")
    except Diverged:
        runtime.record("stage.interrupted", f"Stage {stage.name} starts afresh.", stage=stage.name)
    if session.round == round:  # otherwise it sent the work back, or was interrupted
        if stage.name == "plan":
            runtime.enter("planned")
        runtime.record(
            "stage.finished", f"Stage {stage.name} is finished.", stage=stage.name, tree=flow._judged
        )


def _is_claimed(runtime: Runtime, stage: Stage) -> bool:
    """Let the adapter do the stage, if it will. Only then is it known whether a model is needed."""
    if not (runtime.settings.adapter.name and stage.name in ROUTED):
        return False
    record = runtime.plugins.get(Service, "bridge")
    services = Services(runtime, Effects(runtime, f"{stage.name}.{runtime.session.round}/adapter"), record)
    with runtime.plugins.blame(record):
        if runtime.service(Bridge).route(stage.name, Flow(runtime, stage, services), services):
            return True
    planning = stage.name == "plan" and not runtime.session.given_plan
    root, working = runtime.layout.root, stage.name == "run"
    raise_first(unready(runtime.plugins, runtime.rules, root, planning=planning, working=working))
    return False


def _pass_preflights(runtime: Runtime, stage: str) -> None:
    effects = Effects(runtime, f"preflight@{runtime.session.seq}", guarded=False)
    for preflight in runtime.rules.workflow.preflight:
        if preflight.before == stage:
            result = effects.run(preflight.command, on_resume="rerun")
            if result.exit_code != 0:
                cause = f"The preflight `{preflight.command}` failed, so the {stage} stage did not start."
                lines = [f"{cause} {preflight.fix}".strip(), *result.output.splitlines()[-10:]]
                raise suspend(Exit.PAUSED, "preflight_failed", "\n".join(lines))


@contextlib.contextmanager
def _stopping_in_order(runtime: Runtime, resume: str) -> Iterator[None]:
    """Record why the run stopped. Bad input and Ctrl+C go on to the caller."""

    def stop(error: BoundlineError) -> None:
        if not runtime.journal.folder.is_dir():  # there is nowhere left to record it
            raise error
        with contextlib.suppress(Suspend), pausing_when_full():  # the next run tries again
            recovery.settle_effects(runtime)
        error.next_command = error.next_command.replace("boundline run", f"boundline {resume}", 1)
        state = runtime.session.state
        if error.exit_code is Exit.REJECTED:
            state = "failed"
        elif error.exit_code is not Exit.BAD_INPUT or state in ("planning", "running"):
            state = "blocked"
        if runtime.session.state != "completed":
            runtime.enter(state, error=error)
        if error.exit_code is Exit.BAD_INPUT:
            raise error

    try:
        with pausing_when_full():
            yield
    except Suspend as suspension:
        stop(suspension.error)
    except BoundlineError as error:
        stop(error)
    except KeyboardInterrupt:
        stop(suspend(Exit.INTERRUPTED, "interrupted", "Interrupted. Nothing is lost.").error)
        raise
