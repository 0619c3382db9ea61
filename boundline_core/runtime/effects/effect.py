"""What every effect goes through."""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from boundline_core.errors import Diverged, EffectError, pausing_when_full
from boundline_core.journal.events.base import Event
from boundline_core.records.changes import Action
from boundline_core.records.convert import load
from boundline_core.records.findings import Finding
from boundline_core.runtime.runtime import Runtime
from boundline_core.system import threads

T = TypeVar("T")


@attrs.define
class Effect:
    """One effect under way. Its key is its scope and its ordinal there."""

    runtime: Runtime
    kind: str
    key: str
    request: str
    summary: str
    guarded: bool
    warnings: list[Finding]  # that the model has yet to hear, about this scope's effects
    facts: dict[str, Any] = attrs.Factory(dict)  # recorded beside the result
    shared: bool = False  # other commands ran beside it

    def guard(self, *actions: Action, edits: object = None) -> None:
        from boundline_core.runtime.gate import judge_actions

        if self.guarded:
            self.warnings += judge_actions(self.runtime, actions, subject=[self.key, self.request, edits])

    def record(self, event: str, **data: Any) -> Event:
        return self.runtime.record(
            f"effect.{event}", self.summary, effect=self.kind, key=self.key, request=self.request, **data
        )

    def settle(self, kind: type[T], perform: Callable[[], T]) -> T:
        """The caller always gets what the journal holds, so live and resumed runs see the same."""
        event = self.runtime.recorded(self.kind, self.key, self.request)
        if event is None:
            try:
                with threads.off_the_clock(), pausing_when_full():
                    threads.go_on()
                    result = perform()
            except EffectError as error:
                self.summary += f": {str(error).splitlines()[0]}"
                event = self.record("finished", error=str(error), code=error.code, index=error.index)
            else:
                event = self.record("finished", result=result, **self.facts)
        if event.data["request"] != self.request:
            raise Diverged
        if "error" in event.data:
            refusal = EffectError(event.data["error"], code=event.data["code"])
            refusal.index = event.data["index"]
            raise refusal
        return load(event.data["result"], kind)
