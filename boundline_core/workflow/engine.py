"""Carrying a session through its workflow's stages, and stopping it in good order."""

import contextlib
from collections.abc import Iterator

from boundline_core.errors import (
    BoundlineError,
    Diverged,
    Exit,
    Suspend,
    pausing_when_full,
    raise_first,
    suspend,
)
from boundline_core.journal.events.sessions import StageFinished, StageInterrupted, StageStarted
from boundline_core.plugins.preflight import unready
from boundline_core.records.capabilities import Service, Stage
from boundline_core.records.findings import Finding
from boundline_core.records.protocols import Bridge
from boundline_core.records.settings import ROUTED
from boundline_core.runtime import gate, recovery
from boundline_core.runtime.effects import Effects
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.workflow.attempt import send_back
from boundline_core.workflow.baseline import take_baseline
from boundline_core.workflow.combination import choose_parts
from boundline_core.workflow.flow import Flow
from boundline_core.workflow.landing import Landing, land_planning_documents


def drive(runtime: Runtime, *, working: bool) -> None:
    """Go on until the session is planned or, if `working`, completed. A stop is raised."""
    session, stages = runtime.session, runtime.rules.workflow.stages
    take_baseline(runtime)
    if session.combination:  # whose parts have each been through their own stages
        runtime.writer.change_state("running")
        choose_parts(runtime)
        stages = ()
    for name in sorted(session.entered.difference(stages)):
        runtime.optional.skip(f"stages.{name}", "The session entered it, but this workflow does not have it.")

    recurring = {name for name in stages if runtime.plugins.get(Stage, name).recurs}
    landing = Landing(runtime)
    while session.state != "completed" and (working or "plan" not in session.finished):
        stage = next((name for name in stages if name in recurring or _is_due(runtime, name)), None)
        runtime.writer.change_state("running" if "plan" in session.finished else "planning")
        if stage:
            recurring.discard(stage)
            _run_stage(runtime, runtime.plugins.get(Stage, stage))
        elif not _finishing_call(runtime):
            _conclude(runtime, landing)


def _conclude(runtime: Runtime, landing: Landing) -> None:
    """Judge the whole change and land it. After a merge, that has to be done again."""
    blockers: list[Finding] | None = gate.judge_change(runtime, "gate", None)[1]
    if not blockers and runtime.session.in_checkout and not runtime.settings.branch:
        blockers = landing.attempt()
    if blockers:
        send_back(runtime, blockers)
    elif blockers is not None:
        gate.complete(runtime)


@contextlib.contextmanager
def recording_stops(runtime: Runtime, command: str) -> Iterator[None]:
    """Record why a run stopped, and that `command` goes on with it. Bad input and Ctrl+C reach the caller."""
    try:
        with pausing_when_full(), runtime.checkout.noticing_loss():
            yield
    except Suspend as suspension:
        _stop(runtime, suspension.error, command)
    except BoundlineError as error:
        _stop(runtime, error, command)
    except KeyboardInterrupt:
        _stop(
            runtime, suspend(Exit.INTERRUPTED, "interrupted", "Interrupted. Nothing is lost.").error, command
        )
        raise


def _stop(runtime: Runtime, error: BoundlineError, command: str) -> None:
    session = runtime.session
    if not (runtime.layout.traces / str(session.id)).is_dir():  # there is nowhere left to record it
        raise error
    with contextlib.suppress(Suspend), pausing_when_full():  # the next run tries again
        recovery.settle_effects(runtime)
        recovery.abandon_landing(runtime, "The landing was stopped")
        if command == "plan" or not session.spending.attempts or "plan" not in session.finished:
            land_planning_documents(runtime)
    error.next_command = error.next_command.replace("boundline run", f"boundline {command}", 1)

    state = session.state
    if error.exit_code is Exit.REJECTED:
        state = "failed"
    elif error.exit_code is not Exit.BAD_INPUT or state in ("planning", "running"):
        state = "blocked"
    if session.state != "completed":
        runtime.writer.change_state(state, error=error)
    if error.exit_code is Exit.BAD_INPUT:
        raise error


def _is_due(runtime: Runtime, stage: str) -> bool:
    """A second opinion holds only for the tree that it was given on."""
    judged = runtime.session.judged.get(stage)
    return stage not in runtime.session.finished or bool(judged and judged != runtime.checkout.scan().id)


def _run_stage(runtime: Runtime, stage: Stage) -> None:
    session, round = runtime.session, runtime.session.round
    if stage.name not in session.entered:
        _run_preflight_commands(runtime, stage.name)
    runtime.record(StageStarted(summary=f"Stage {stage.name}.", stage=stage.name))
    try:
        with runtime.plugins.blame(stage):
            services = Services(Effects(Scope(runtime, f"{stage.name}.{round}")), stage)
            flow = Flow(runtime, stage, services)
            if not _done_by_adapter(runtime, stage):
                stage.run(flow, services)
            if stage.name == "plan" and session.plan is None:
                raise ValueError("it adopted no plan")
    except Diverged:
        runtime.record(StageInterrupted(summary=f"Stage {stage.name} starts afresh.", stage=stage.name))
    if session.round == round:  # otherwise it sent the work back, or was interrupted
        if stage.name == "plan":
            runtime.writer.change_state("planned")
        runtime.record(
            StageFinished(summary=f"Stage {stage.name} is finished.", stage=stage.name, tree=flow._judged)
        )


def _done_by_adapter(runtime: Runtime, stage: Stage) -> bool:
    """Let the adapter do the stage, if it will. Only then is it known whether a model is needed."""
    if not (runtime.settings.adapter.name and stage.name in ROUTED):
        return False
    with _bridge(runtime, stage.name) as (bridge, services):
        if bridge.route(stage.name, Flow(runtime, stage, services), services):
            return True
    planning = stage.name == "plan" and not runtime.session.given_plan
    raise_first(unready(runtime.selection, planning=planning, working=stage.name == "run"))
    return False


def _finishing_call(runtime: Runtime) -> bool:
    """Let the adapter finish work that the gate accepts. Return whether a stage may be due again."""
    if not runtime.settings.adapter.name:
        return False
    with _bridge(runtime, "finish") as (bridge, services):
        return bridge.finish(Flow(runtime, runtime.plugins.get(Service, "bridge"), services), services)


@contextlib.contextmanager
def _bridge(runtime: Runtime, scope: str) -> Iterator[tuple[Bridge, Services]]:
    plugin = runtime.plugins.get(Service, "bridge")
    services = Services(Effects(Scope(runtime, f"{scope}.{runtime.session.round}/adapter")), plugin)
    with runtime.plugins.blame(plugin):
        yield runtime.services.get(Bridge), services


def _run_preflight_commands(runtime: Runtime, stage: str) -> None:
    effects = Effects(Scope(runtime, f"preflight@{runtime.session.seq}", guarded=False))
    for preflight in runtime.rules.workflow.preflight:
        if preflight.before == stage:
            result = effects.run(preflight.command, on_resume="rerun")
            if result.exit_code != 0:
                cause = f"The preflight `{preflight.command}` failed, so the {stage} stage did not start."
                lines = [f"{cause} {preflight.fix}".strip(), *result.output.splitlines()[-10:]]
                raise suspend(Exit.PAUSED, "preflight_failed", "\n".join(lines))
