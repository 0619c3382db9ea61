"""Handing work to whoever runs Boundline. The effect stays open while the run waits, and recovery ends it."""

from typing import Any

from boundline_core.checkout.surroundings import around, loose_ignored_files
from boundline_core.errors import Exit, suspend
from boundline_core.journal.events.base import CORE, Event
from boundline_core.records.results import CommandResult
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.runtime import Runtime

REASON = "work_handed_over"


def hand_over(effect: Effect, task: str, notice: str) -> CommandResult:
    def perform() -> CommandResult:
        started = _begin(effect, task=task, earlier=())
        message = (
            f"{notice}\n`boundline inspect {started.seq}` shows the task with its context. "
            "Once the work is ready, `run` verifies it."
        )
        raise suspend(Exit.WAITING, REASON, message)

    with effect.runtime.changing.take(alone=True):
        return effect.settle(CommandResult, perform)


def hand_back(runtime: Runtime) -> None:
    """Let the host's turn go on, if a command had to end it and then left the session as it was."""
    if runtime.session.reason == REASON and not runtime.session.handed_over:
        turn = next(e for e in reversed(runtime.journal.events) if e.source == CORE and "task" in e.data)
        key, request, task = (turn.data[name] for name in ("key", "request", "task"))
        effect = Effect(runtime, "run", key, request, turn.summary, guarded=False, warnings=[])
        _begin(effect, task=task, earlier=runtime.session.results[key].data["result"]["changed"])


def _begin(effect: Effect, **intent: Any) -> Event:
    runtime = effect.runtime
    before = runtime.checkpoint()
    beside = runtime.save(around(runtime, loose_ignored_files(runtime, before)))
    intent |= {"command": "", "on_resume": "ask_if_changed", "trusted": True}
    return effect.record("started", **intent, tree=before.id, around=beside.id)
