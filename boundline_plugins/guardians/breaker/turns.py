"""What a model's replies have brought: new information, new content, or nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import Edit, Message, ToolCall
from boundline_plugins._shared.runners.results import without_noise

FREE_REREADS = 2  # of one output, after it has left the conversation


@attrs.define
class Edits:
    """The files that the worker has changed, and the states that they have been in."""

    count: int = 0
    new_contents: int = 0  # how many gave a file content that it never had
    digests: dict[str, str | None] = attrs.Factory(dict)  # of each edited file, as it is now
    went_back: bool = False  # to a patch that has failed
    _contents: set[tuple[str, str | None]] = attrs.Factory(set)
    _failed_patches: set[int] = attrs.Factory(set)

    def add(self, edits: Mapping[str, Edit]) -> None:
        for path, edit in edits.items():
            before = edit.before.digest if edit.before else None
            after = edit.after.digest if edit.after else None
            self._contents.add((path, before))
            if (path, after) not in self._contents:
                self.new_contents += 1
            self._contents.add((path, after))
            self.digests[path] = after
            self.count += 1
        if edits and self._failed_patches and self._patch() in self._failed_patches:
            self.went_back = True

    def mark_failed(self) -> None:
        self._failed_patches.add(self._patch())

    def _patch(self) -> int:
        return hash(frozenset(self.digests.items()))


class _EditCounts(NamedTuple):
    edits: int = 0
    new_contents: int = 0
    files: int = 0


@attrs.define
class Turns:
    idle: float = 0  # replies in a row that brought nothing new
    familiar: int = 0  # replies in a row that looked at no new thing and edited no new file
    _calls: dict[ToolCall, int] = attrs.Factory(dict)  # each, and how many edits there had been by then
    _outputs: set[int] = attrs.Factory(set)
    _times_seen: Counter[int] = attrs.Factory(Counter)
    _in_context: set[int] = attrs.Factory(set)  # the calls whose results the model can still see
    _counts: _EditCounts = attrs.Factory(_EditCounts)  # after the last reply

    def reset_counts(self) -> None:
        self.idle = self.familiar = 0

    def forget_context(self) -> None:
        """Note that the conversation has begun anew, or was shortened."""
        self._in_context.clear()

    def add(self, messages: Sequence[Message], edits: Edits) -> bool:
        """Count the last reply of these, and what came of it. Return whether it brought anything new."""
        results = _last_results(messages)
        before, now = self._counts, _EditCounts(edits.count, edits.new_contents, len(edits.digests))
        self._counts = now
        made_new_call = any(call not in self._calls and not result.is_error for call, result in results)
        costs = [self._cost(call, result, edits.count) for call, result in results]

        if now.edits > before.edits:
            is_useful = now.new_contents > before.new_contents and (made_new_call or not results)
            cost, explores = 1.0, now.files > before.files
        else:
            is_useful = None in costs
            cost, explores = min((each for each in costs if each is not None), default=1), made_new_call

        self.idle = 0 if is_useful else self.idle + cost
        self.familiar = 0 if explores else self.familiar + 1
        if explores:
            edits.went_back = False
        return is_useful

    def _cost(self, call: ToolCall, result: Message, edits: int) -> float | None:
        """Note a call, and return how much of an idle reply it is, or None if it brings new information.

        A refusal or an empty search counts half, if it is a new one.
        """
        output = hash(without_noise(result.content))
        is_known_output = output in self._outputs
        is_rerun = self._calls.get(call) == edits  # with no edit in between, another output is only noise
        signature = hash(call if is_rerun else (call, output))
        times_seen = self._times_seen[signature]
        is_in_context = hash(call) in self._in_context

        self._calls[call] = edits
        self._outputs.add(output)
        self._times_seen[signature] += 1
        self._in_context.add(hash(call))

        if result.is_error:
            return 1 if is_known_output else 0.5
        if is_rerun or times_seen:
            free = FREE_REREADS if is_rerun else FREE_REREADS + 1
            return 0 if not is_in_context and times_seen < free else 1
        return 0.5 if is_known_output and call.name != "read_file" else None


def _last_results(messages: Sequence[Message]) -> list[tuple[ToolCall, Message]]:
    """Return each answered call of the last reply, without its id, and the answer."""
    calls: dict[str | None, ToolCall] = {}
    start = next((n for n in reversed(range(len(messages))) if messages[n].role == "assistant"), 0)
    if messages:
        calls = {call.id: attrs.evolve(call, id="") for call in messages[start].tool_calls}
    return [(calls[each.tool_call_id], each) for each in messages[start:] if each.tool_call_id in calls]
