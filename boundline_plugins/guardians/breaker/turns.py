"""What a model's replies have brought: new information, new content, or nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from boundline_core.api import Message, ToolCall
from boundline_plugins.guardians.breaker.signatures import steady

FREE_REREADS = 2  # of one output, after it has left the conversation


@attrs.define
class Edits:
    """The files that the worker has changed, and the states that they have been in."""

    count: int = 0
    now: dict[str, str | None] = attrs.Factory(dict)
    _contents: set[tuple[str, str | None]] = attrs.Factory(set)
    _failed: set[int] = attrs.Factory(set)
    fresh: int = 0  # how many gave a file content that it never had
    went_back: bool = False  # to a patch that has failed

    def add(self, edits: Mapping[str, Any]) -> None:
        for path, edit in edits.items():
            before, after = ((edit[side] or {}).get("digest") for side in ("before", "after"))
            self._contents.add((path, before))
            if (path, after) not in self._contents:
                self.fresh += 1
            self._contents.add((path, after))
            self.now[path] = after
            self.count += 1
        if edits and self._failed and self._patch() in self._failed:
            self.went_back = True

    def fail(self) -> None:
        self._failed.add(self._patch())

    def _patch(self) -> int:
        return hash(frozenset(self.now.items()))


@attrs.define
class Turns:
    idle: float = 0  # replies in a row that brought nothing new
    toil: int = 0  # replies in a row that looked at no new thing and edited no new file
    _calls: dict[ToolCall, int] = attrs.Factory(dict)  # each, and how many edits there had been by then
    _outputs: set[int] = attrs.Factory(set)
    _heard: Counter[int] = attrs.Factory(Counter)
    _in_view: set[int] = attrs.Factory(set)
    _edits: tuple[int, int, int] = (0, 0, 0)

    def lose_sight(self) -> None:
        """The conversation has begun anew, or was shortened."""
        self._in_view.clear()

    def weigh(self, messages: Sequence[Message], edits: Edits) -> bool:
        """Take in the last reply of these, and what came of it. Return whether that is progress."""
        answered = [(attrs.evolve(call, id=""), answer) for call, answer in _answered(messages)]
        before, self._edits = self._edits, (edits.count, edits.fresh, len(edits.now))
        edited, wrote_new, edited_new_file = (
            now > then for now, then in zip(self._edits, before, strict=True)
        )
        asked_new = any(call not in self._calls and not answer.is_error for call, answer in answered)
        costs = [self._cost(call, answer, edits.count) for call, answer in answered]
        if edited:
            cost = None if wrote_new and (asked_new or not answered) else 1.0
        else:
            cost = None if None in costs else min((each for each in costs if each is not None), default=1)
        self.idle = 0 if cost is None else self.idle + cost
        breaks_ground = edited_new_file if edited else asked_new
        self.toil = 0 if breaks_ground else self.toil + 1
        if breaks_ground:
            edits.went_back = False
        return cost is None

    def _cost(self, call: ToolCall, answer: Message, edits: int) -> float | None:
        """None for new information. A refusal or an empty search is half a strike, if it is a new one."""
        output = hash(steady(answer.content))
        is_rerun, is_known = self._calls.get(call) == edits, output in self._outputs
        sign = hash(call if is_rerun else (call, output))
        was_heard, in_view = self._heard[sign], hash(call) in self._in_view
        self._calls[call] = edits
        self._outputs.add(output)
        self._heard[sign] += 1
        self._in_view.add(hash(call))
        if answer.is_error:
            return 1 if is_known else 0.5
        if is_rerun or was_heard:  # with no edit in between, a different output is only noise
            free = FREE_REREADS if is_rerun else FREE_REREADS + 1
            return 0 if not in_view and was_heard < free else 1
        return 0.5 if is_known and call.name != "read_file" else None


def _answered(messages: Sequence[Message]) -> list[tuple[ToolCall, Message]]:
    start = next((n for n in reversed(range(len(messages))) if messages[n].role == "assistant"), 0)
    calls = {call.id: call for message in messages[start : start + 1] for call in message.tool_calls}
    return [(calls[each.tool_call_id], each) for each in messages[start:] if each.tool_call_id in calls]
