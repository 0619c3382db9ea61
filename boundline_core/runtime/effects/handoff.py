"""Handing work to whoever runs Boundline. The effect stays open while the run waits, and recovery ends it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from boundline_core.checkout.losses import take_inventory
from boundline_core.checkout.repository import commit_of
from boundline_core.checkout.surroundings import loose_ignored_files, snapshot_around
from boundline_core.errors import Exit, suspend
from boundline_core.journal.events.effects import CommandFinished, HandoffStarted, Identity
from boundline_core.records.results import CommandResult
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.sync import work_in_place

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

REASON = "work_handed_over"


def hand_over(effect: Effect, task: str, notice: str) -> CommandResult:
    def perform() -> CommandFinished:
        work_in_place(effect.runtime)
        started = _begin(effect.runtime, effect.identity, effect.summary, task, earlier=())
        message = (
            f"{notice}\n`boundline inspect {started.seq}` shows the task with its context. "
            "Once the work is ready, `run` verifies it."
        )
        raise suspend(Exit.WAITING, REASON, message)

    with effect.runtime.file_lock.hold(exclusive=True):
        return effect.settle(CommandFinished, perform).result


def reopen_handoff(runtime: Runtime) -> None:
    """Let the host's turn go on, if a command had to end it and then left the session as it was."""
    session = runtime.session
    if session.reason == REASON and not session.handoff:
        turn = runtime.journal.of(HandoffStarted)[-1]
        ended = session.results[turn.key]
        assert isinstance(ended, CommandFinished)
        _begin(runtime, turn.identity, turn.summary, turn.task, earlier=ended.result.changed)


def _begin(
    runtime: Runtime, identity: Identity, summary: str, task: str, earlier: tuple[str, ...]
) -> HandoffStarted:
    checkout = runtime.checkout
    before = checkout.snapshot()
    around = snapshot_around(checkout, loose_ignored_files(checkout, before))
    return runtime.record(
        HandoffStarted(
            summary=summary,
            **identity,
            task=task,
            earlier=earlier,
            command="",
            titled=True,
            on_resume="ask_if_changed",
            trusted=True,
            tree=before.id,
            around=around.id,
            head=commit_of(checkout.root, "HEAD"),
            inventory=take_inventory(checkout, saved={*before.files, *around.files}),
        )
    )
