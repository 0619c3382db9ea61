"""What every effect goes through."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from boundline_core.errors import Diverged, EffectError, pausing_when_full
from boundline_core.journal.events.effects import EffectFinished, EffectKind, EffectRefused, Identity
from boundline_core.records.changes import Action
from boundline_core.records.findings import Finding
from boundline_core.runtime.decisions import judge_actions
from boundline_core.storage import fingerprint
from boundline_core.system import threads

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

E = TypeVar("E", bound=EffectFinished)


class Scope:
    """A place in a session, such as one attempt. Its effects are numbered, so that a resumed run finds them.

    Action guardians judge those of a scope that is `guarded`. The commands of one with `own_tools`, which is
    a guardian's, also find the programs that are installed beside Boundline.
    """

    def __init__(self, runtime: Runtime, name: str, *, guarded: bool = True, own_tools: bool = False) -> None:
        self.runtime, self.name, self.guarded, self.own_tools = runtime, name, guarded, own_tools
        self.warnings: list[Finding] = []  # that the model has yet to hear
        self._numbers = itertools.count(1)

    def next_key(self) -> str:
        return f"{self.name}#{next(self._numbers)}"

    def next_effect(self, kind: EffectKind, request: Any, summary: str) -> Effect:
        return self.effect_at(self.next_key(), kind, request, summary)

    def effect_at(self, key: str, kind: EffectKind, request: Any, summary: str) -> Effect:
        return Effect(self, Identity(effect=kind, key=key, request=fingerprint([kind, request])), summary)

    def child(self, name: str) -> Scope:
        return Scope(self.runtime, name, guarded=self.guarded, own_tools=self.own_tools)


class Effect:
    """One effect under way."""

    def __init__(self, scope: Scope, identity: Identity, summary: str) -> None:
        self.scope, self.identity, self.summary = scope, identity, summary
        self.runtime, self.key, self.request = scope.runtime, identity["key"], identity["request"]

    @property
    def was_another(self) -> bool:
        """Whether the journal has a different request under this key."""
        earlier = self.runtime.session.results.get(self.key) or self.runtime.session.cut_short.get(self.key)
        return earlier is not None and earlier.request != self.request

    def guard(self, *actions: Action, detail: object = None) -> None:
        """Raise `EffectError` unless the guardians allow these. An approval is bound to `detail` too."""
        if self.scope.guarded:
            self.scope.warnings += judge_actions(
                self.runtime, actions, subject=[self.key, self.request, detail]
            )

    def settle(self, kind: type[E], perform: Callable[[], E]) -> E:
        """Return the recorded result, performing the effect if there is none yet.

        The caller always gets what the journal holds, so live and resumed runs see the same.
        """
        runtime = self.runtime
        event = runtime.session.results.get(self.key)
        if event is None:
            try:
                with threads.timeout_paused(), pausing_when_full():
                    threads.raise_if_cancelled()
                    event = perform()
            except EffectError as error:
                event = self._refusal(error)
            event = runtime.record(event)

        is_withheld = event.seq in runtime.journal.incomplete  # a notice must not be replayed as the text
        if event.request != self.request or is_withheld:
            raise Diverged
        if isinstance(event, EffectRefused):
            refusal = EffectError(event.error, code=event.code)
            refusal.index = event.index
            raise refusal
        assert isinstance(event, kind)
        return event

    def _refusal(self, error: EffectError) -> EffectRefused:
        summary = f"{self.summary}: {str(error).splitlines()[0]}"
        return EffectRefused(
            summary=summary, **self.identity, error=str(error), code=error.code, index=error.index
        )
