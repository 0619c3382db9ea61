"""What shell commands, calls and agent runs have in common: each is a process between two snapshots."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from boundline_core.errors import some
from boundline_core.journal.events.effects import (
    CommandFinished,
    EffectAbandoned,
    EffectFinished,
    EffectPaused,
    Identity,
    OnResume,
)
from boundline_core.records.changes import Action
from boundline_core.records.inventory import Inventory
from boundline_core.records.results import CommandResult
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.effects.launch import Job
from boundline_core.runtime.watcher import Changes
from boundline_core.system import processes

E = TypeVar("E", bound=EffectFinished)


class Intent(Identity):
    """The fields of a `ProcessStarted` event."""

    summary: str
    command: str
    titled: bool
    on_resume: OnResume
    trusted: bool
    tag: str
    tree: str
    around: str
    head: str | None
    inventory: Inventory | None


class Process:
    """The life of one such effect: admitted, watched while it runs, and settled."""

    def __init__(self, effect: Effect, job: Job) -> None:
        self.effect, self.job, self.runtime = effect, job, effect.runtime
        self.tag = self.runtime.layout.running / secrets.token_hex(6)
        self.changes: Changes = {}  # those of its latest turn
        self._ran_beside_others = False
        self._until_recorded = contextlib.ExitStack()

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(self.changes.get("edits", ()))

    def settle(self, kind: type[E], perform: Callable[[], E], *, exclusive: bool) -> E:
        """As `Effect.settle`. Unless it is `exclusive`, others that are not may run beside it."""
        with self.runtime.file_lock.hold(exclusive=exclusive), self._until_recorded:
            event = self.effect.settle(kind, perform)
        processes.forget(self.tag)
        return event

    def admit(self) -> CommandFinished | None:
        """Raise unless it may start. If it is not to be repeated, return what stands for its result."""
        effect, job = self.effect, self.job
        effect.guard(Action(kind="run", summary=effect.summary, command=job.command, trusted=job.trusted))
        earlier = self.runtime.session.cut_short.get(effect.key)
        if earlier is None or earlier.request != effect.request or self._is_safe_to_repeat(earlier):
            return None

        cause = f"`{effect.summary if job.titled else job.command}` was cut short"
        cause += f" after changing {some(earlier.edits)}." if earlier.edits else "."
        question = (
            f"{cause} Approve to run it again, on the files as they are now; "
            "reject to go on without running it."
        )
        if self.runtime.approvals.ask([effect.key, earlier.seq], question) is None:
            return None
        output = f"{cause} Its outcome is unknown, and the operator chose not to run it again."
        result = CommandResult(exit_code=None, output=output, changed=tuple(earlier.edits), cut_short=True)
        return CommandFinished(
            summary=f"{effect.summary} (not repeated)", **effect.identity, titled=job.titled, result=result
        )

    def _is_safe_to_repeat(self, earlier: EffectAbandoned) -> bool:
        on_resume = self.job.on_resume
        is_harmless = on_resume == "rerun" or (on_resume == "ask_if_changed" and not earlier.edits)
        return is_harmless or earlier.key in self.runtime.session.leased

    @contextlib.contextmanager
    def watched(self) -> Iterator[Intent]:
        """Take a snapshot, and yield the intent to record. Afterwards, `changes` has what was changed."""
        runtime, job = self.runtime, self.job
        with runtime.watcher.watching(is_check=job.on_resume == "rerun" or job.in_workspace) as watch:
            yield Intent(
                summary=self.effect.summary,
                **self.effect.identity,
                command=job.command,
                titled=job.titled,
                on_resume=job.on_resume,
                trusted=job.trusted,
                tag=self.tag.name,
                tree=watch.before.id,
                around=watch.around.id,
                head=watch.head,
                inventory=watch.inventory,
            )
            self._until_recorded.enter_context(runtime.writer.lock)  # no event may come before its changes
        self.changes, self._ran_beside_others = runtime.watcher.changes(watch, self.tag), watch.is_shared

    def pause(self, why: str, permitted: Mapping[str, str | None] = {}) -> None:
        """Record the end of a turn that is not the end of the effect."""
        self.runtime.record(
            EffectPaused(
                summary=self.summary(why),
                **self.effect.identity,
                titled=True,
                permitted=permitted,
                **self.changes,
            )
        )
        self._until_recorded.close()
        self.changes = {}

    def summary(self, ending: str) -> str:
        """Return the effect's summary, with how it ended and what it changed."""
        if self.changed:
            verb = "it, or a command beside it, changed" if self._ran_beside_others else "changed"
            ending += f"; {verb} {some(self.changed)}"
        return f"{self.effect.summary} ({ending})"
