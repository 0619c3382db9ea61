"""The session, as a client may drive it: one command at a time, and within the operator's bounds."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from boundline_core.api import BoundlineError, Exit, Workspace
from boundline_plugins._shared.text.wording import some
from boundline_plugins.commands.mcp import views
from boundline_plugins.commands.mcp.handles import Call, Handle, Handles
from boundline_plugins.commands.mcp.jobs import Answer, Jobs

#: Is given the status, or None without a workspace. It names a command, unless it has the answer already.
Choice = Callable[[Answer | None], Awaitable[Answer | list[str]]]


def is_open(status: Answer) -> bool:
    return bool(status["state"] != "completed" and status["reason"] != "abandoned")


class Driver:
    def __init__(self, jobs: Jobs, handles: Handles, worker: str) -> None:
        self._jobs, self._handles, self._worker = jobs, handles, worker
        self._workspace = Workspace(jobs.root)
        self._latest: Handle | None = None
        self._lock = asyncio.Lock()

    @property
    def is_held_elsewhere(self) -> bool:
        return not self._active() and self._workspace.busy

    def view(self) -> Answer:
        """How the session stands now. A result that was kept could be out of date."""
        active, is_held = self._active(), self.is_held_elsewhere
        status = self._status()
        view = views.session(status) if status else views.NO_SESSION
        if active or is_held:
            outline = {key: view[key] for key in ("session", "goal", "steps") if key in view}
            return outline | (active.pending() if active else views.ELSEWHERE)
        if self._latest:
            self._latest.is_delivered = True
        return view

    async def drive(self, call: Call, request: tuple[str, ...], choose: Choice, stdin: str = "") -> Answer:
        """A request that is repeated before its end was delivered is a retry, and starts nothing."""
        async with self._lock:
            handle = self._active()
            if self.is_held_elsewhere or (handle and handle.request != request):
                return {**self.view(), "note": "This call has started nothing."}
            if not handle:
                status = self._status()
                if status and await self._was_lost(request, status):
                    return self.view()
                if isinstance(words := await choose(status), dict):
                    return words
                job = self._jobs.start(*words, stdin=stdin)
                handle = self._latest = self._handles.add(request[0], request, job, lambda _: self.view())
        return await handle.answer(call)

    def worker_flags(self, status: Answer | None) -> list[str]:
        """A session keeps a worker that the operator named, or that has begun."""
        has_begun = status and any(step["outcome"] != "pending" for step in status["steps"])
        return [] if has_begun or "worker" in self._flags() else [f"--worker={self._worker}"]

    def require_own(self, status: Answer) -> None:
        """A new session would have none of this one's flags, spending or open question."""
        if not is_open(status):
            return
        flags = [name for name, value in self._flags().items() if (name, value) != ("worker", self._worker)]
        if flags or status["waiting"] or status["exit_code"] == Exit.PAUSED:
            cause = f"has the person's own settings ({some(flags)})" if flags else "waits for the person"
            message = (
                f"The session {status['session']} {cause}, and is theirs to give up. `update` can revise it."
            )
            raise BoundlineError(message, code="session_held", next_command="boundline session abandon")

    def _flags(self) -> Answer:
        return dict(self._workspace.rules().layers["flag"])

    def _active(self) -> Handle | None:
        return self._latest if self._latest and not self._latest.job.is_done else None

    def _status(self) -> Answer | None:
        """It needs no process of its own, as reading it runs nothing."""
        return self._workspace.status().as_json() if self._workspace.initialized else None

    async def _was_lost(self, request: tuple[str, ...], status: Answer) -> bool:
        """Whether this has just been done, and nothing since, but the client never heard of it."""
        if (latest := self._latest) and latest.request == request and not latest.is_delivered:
            with contextlib.suppress(BoundlineError):
                answer = await latest.job.answer()
                return all(answer[key] == status[key] for key in ("session", "seq"))
        return False
