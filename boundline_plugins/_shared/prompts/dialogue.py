"""A conversation about a task, kept inside the model's context window.

It only grows at its end, so that a provider's cache serves the rest. When it has to shrink it
shrinks by much at once, and the cache is lost only that once.
"""

import json
from collections.abc import Iterator

import attrs

from boundline_core.api import EffectError, Message, Reply, Request, Services, Task, ToolCall, tokens_in
from boundline_plugins._shared.prompts.tasks import task_text

FULL, SHRUNK = 0.8, 0.4  # the shares of the window at which it shrinks, and down to which
MOST_NOTES = 100
MOST_UNDERCOUNT = 4  # a script such as Chinese has more tokens than its length suggests
_DROPPED = "[This output was dropped to make room. Ask again if you need it.]"
_CUT = "\n[The rest was cut to make room. Ask for less at a time.]"


class Dialogue:
    def __init__(self, services: Services, instructions: str, task: Task, request: Request) -> None:
        """`request` has the tools and the role, and no messages."""
        self._services, self._task, self._request = services, task, request
        self._window = services.settings.context_window  # in tokens as they are estimated
        self._refused_at = self._window  # the smallest size that the server has refused, if it is smaller
        self._notes: list[str] = []
        self._counted = 0  # messages
        self._size = 0  # the tokens in those
        self.messages = [Message(role="system", content=instructions), self._task_message()]

    def ask(self) -> Reply:
        """Send the messages. The reply is the caller's to append."""
        if self._tokens() > FULL * self._window:
            self._shrink()
        while True:
            try:
                reply = self._services.effects.ask(attrs.evolve(self._request, messages=tuple(self.messages)))
            except EffectError as error:
                if error.code != "context_overflow":
                    raise
                self._window = self._refused_at = min(self._window, self._tokens())
                if not self._shrink():
                    message = f"{error} Even the goal and the step alone are too long for this model."
                    raise EffectError(message, code=error.code) from None
            else:
                undercount = min(max(reply.input_tokens / self._tokens(), 1), MOST_UNDERCOUNT)
                window = int(self._services.settings.context_window / undercount)
                self._window = min(self._refused_at, window)
                self.messages += reply.inserted
                return reply

    def _tokens(self) -> int:
        self._size += tokens_in(self.messages[self._counted :])
        self._counted = len(self.messages)
        return self._size

    def _shrink(self) -> bool:
        """Whether anything could be dropped."""
        before = self._tokens()
        for saved in self._cuts():
            self._size -= saved
            if self._size <= SHRUNK * self._window:
                break
        self._size = self._counted = 0
        return self._tokens() < before

    def _cuts(self) -> Iterator[int]:
        """Make one cut after another, the least harmful first, and yield the tokens that each saves."""
        yield from self._drop_old_outputs()
        yield from self._fold_old_turns()
        if self._size > FULL * self._window:  # what follows loses what the model has yet to use
            yield from self._drop_context()
            yield from self._cut_outputs()
            yield self._drop_details()

    def _drop_old_outputs(self) -> Iterator[int]:
        for index in range(max(self._indexes("assistant"), default=0)):
            message = self.messages[index]
            if message.role == "tool" and len(message.content) > len(_DROPPED):
                yield self._put(index, attrs.evolve(message, content=_DROPPED))

    def _fold_old_turns(self) -> Iterator[int]:
        """Replace each old turn with a note of its calls, in the task's message."""
        while len(replies := self._indexes("assistant")) > 1:
            gone = self.messages[2 : replies[1]]
            del self.messages[2 : replies[1]]
            refused = {message.tool_call_id for message in gone if message.is_error}
            calls = (call for message in gone for call in message.tool_calls)
            self._notes += [_call_summary(call) for call in calls if call.id not in refused]
            yield tokens_in(gone) + self._put(1, self._task_message())

    def _drop_context(self) -> Iterator[int]:
        items = [item for item in reversed(self._task.context) if item.source != "briefs"]
        for item in sorted(items, key=lambda item: item.source == "guidance"):
            rest = tuple(each for each in self._task.context if each is not item)
            self._task = attrs.evolve(self._task, context=rest)
            yield self._put(1, self._task_message())

    def _cut_outputs(self) -> Iterator[int]:
        outputs = self._indexes("tool")
        for index in outputs:
            message, room = self.messages[index], max(200, self._window // 2 // len(outputs))
            if len(message.content) > room + len(_CUT):
                yield self._put(index, attrs.evolve(message, content=message.content[:room] + _CUT))

    def _drop_details(self) -> int:
        findings = tuple(attrs.evolve(each, detail="") for each in self._task.findings)
        self._task = attrs.evolve(self._task, findings=findings)
        self._notes = self._notes[-10:]
        return self._put(1, self._task_message())

    def _indexes(self, role: str) -> list[int]:
        return [index for index, message in enumerate(self.messages) if message.role == role]

    def _put(self, index: int, message: Message) -> int:
        old, self.messages[index] = self.messages[index], message
        return tokens_in([old]) - tokens_in([message])

    def _task_message(self) -> Message:
        text = task_text(self._task)
        if notes := list(dict.fromkeys(reversed(self._notes)))[:MOST_NOTES]:
            done = "\n".join(f"- {note}" for note in reversed(notes))
            text += f"\n# Your earlier calls\n\nTheir edits are on disk.\n\n{done}\n"
        return Message(role="user", content=text)


def _call_summary(call: ToolCall) -> str:
    """Name the tool and its first argument, which is a path, a query or a command."""
    try:
        arguments = json.loads(call.arguments)
        return f"{call.name} {str(arguments.get('path') or next(iter(arguments.values()), ''))[:100]}"
    except (ValueError, AttributeError):
        return call.name
