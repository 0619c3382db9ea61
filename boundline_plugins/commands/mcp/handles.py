"""Work that may outlast a client's patience. A call waits a little, and then returns a handle."""

import itertools
from collections.abc import Callable
from typing import Any

import attrs
from mcp.server.mcpserver import Context

from boundline_core.api import BoundlineError
from boundline_plugins._shared.text.wording import some
from boundline_plugins.commands.mcp.jobs import Answer, Job

WAIT_SECONDS = 20  # seconds; clients give up on a call after 60, and some after 30
MOST_KEPT = 50

Call = Context[Any, Any]
View = Callable[[Answer], Answer]


@attrs.define
class Handle:
    name: str
    request: object  # what was asked, so that a retry is known
    job: Job
    view: View
    is_delivered: bool = False  # its end has reached the client

    def pending(self) -> Answer:
        advice = f"It is still at work. Call boundline_wait with the handle {self.name}, and edit nothing."
        return {"state": "working", "handle": self.name, "latest": self.job.latest, "next": advice}

    async def answer(self, call: Call, seconds: float = WAIT_SECONDS) -> Answer:
        await self.job.watch(seconds, lambda lines, latest: call.report_progress(lines, None, latest))
        if not self.job.is_done:
            return self.pending()
        view = self.view(await self.job.answer())
        self.is_delivered = True
        return view


class Handles:
    def __init__(self) -> None:
        self._handles: dict[str, Handle] = {}
        self._numbers = itertools.count(1)

    @property
    def is_empty(self) -> bool:
        return not self._handles

    def add(self, kind: str, request: object, job: Job, view: View) -> Handle:
        done = [each for each in self._handles.values() if each.job.is_done]
        for old in done[:-MOST_KEPT]:
            del self._handles[old.name]
        handle = Handle(f"{kind}-{next(self._numbers)}", request, job, view)
        self._handles[handle.name] = handle
        return handle

    def running(self, request: object) -> Handle | None:
        return next((each for each in self.active() if each.request == request), None)

    def named(self, name: str | None) -> Handle:
        """Without a name, the latest that is at work, or else the latest."""
        if name is None and self._handles:
            return (self.active() or list(self._handles.values()))[-1]
        if name in self._handles:
            return self._handles[name]
        message = f"There is no handle {name!r}." if name else "Nothing was started here."
        if self._handles:
            message += f" The latest are {some(list(reversed(self._handles)))}."
        raise BoundlineError(message, code="handle_unknown", next_command="boundline status")

    def active(self) -> list[Handle]:
        return [each for each in self._handles.values() if not each.job.is_done]
