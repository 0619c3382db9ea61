"""The tools. Each docstring is what the model reads. None approves, waives or changes a rule."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

import tomlkit
from pydantic import BaseModel, ConfigDict, Field

from boundline_plugins.commands.mcp import views
from boundline_plugins.commands.mcp.handles import WAIT_SECONDS, Call, Handles, View
from boundline_plugins.commands.mcp.jobs import Answer, Jobs
from boundline_plugins.commands.mcp.session import Driver, is_open

_NO_NUL = Field(pattern=r"^[^\x00]*$", json_schema_extra={"patternErrorMessage": "It must hold no NUL."})
_NOT_BLANK = Field(pattern=r"\S", json_schema_extra={"patternErrorMessage": "It must not be blank."})
HandleName = Annotated[str | None, Field(description="From an earlier answer. By default, the latest.")]


class Step(BaseModel):
    """A step names no command, as Boundline would run it with the operator's authority."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"description": "One bounded piece of work."})

    intent: Annotated[str, _NOT_BLANK, Field(description="What the step achieves, in a sentence.")]
    files: list[str] = Field([], description="The files that are likely to change.")
    tests: list[str] = Field([], description="Ids of tests, or test files, that must pass after it.")


class Tools:
    READING = ("status", "next", "inspect", "diff", "search", "wait")
    WRITING = ("goal", "plan", "run", "verify", "check", "cancel")

    def __init__(self, jobs: Jobs, worker: str) -> None:
        self._jobs, self._handles = jobs, Handles()
        self._driver = Driver(jobs, self._handles, worker)

    async def goal(
        self,
        call: Call,
        goal: Annotated[
            str, Field(description="What is wanted, as the person put it, with what they expect.")
        ],
        update: Annotated[
            bool, Field(description="Revise the current goal, and keep its finished steps.")
        ] = False,
    ) -> Answer:
        """Start a session for a code change. Call this first, before you edit any file.

        An unfinished session is set aside, with its edits. In a project that is new to Boundline,
        the test command is detected.
        """

        async def choose(status: Answer | None) -> Answer | list[str]:
            if status is None:
                await self._jobs.ask("init")
            elif status["goal"] == goal.strip() and is_open(status):
                return views.session(status)
            elif not update:
                self._driver.require_own(status)
            return ["goal", "--update", "-"] if update else ["goal", "-"]

        return await self._driver.drive(call, ("goal", goal), choose, stdin=goal)

    async def plan(
        self,
        call: Call,
        steps: Annotated[
            list[Step] | None, Field(min_length=1, description="In order. Without them, Boundline plans.")
        ] = None,
    ) -> Answer:
        """Split the goal into steps, each of which is verified on its own. A small change needs no plan."""
        plan = tomlkit.dumps({"steps": [step.model_dump() for step in steps or ()]})

        async def choose(status: Answer | None) -> list[str]:
            words = ["plan"] if steps is None else ["plan", "--from=/dev/stdin"]
            return [*words, *self._driver.worker_flags(status)]

        return await self._driver.drive(call, ("plan", plan), choose, stdin=plan)

    async def run(self, call: Call) -> Answer:
        """Start or resume the work. Boundline takes a checkpoint and runs the checks on the code as it is.

        Then it answers with a `task`: the step for you to do, with the code and the failures that bear on it.
        Edit files only while you hold a task, and call boundline_verify when it is done.
        """

        async def choose(status: Answer | None) -> Answer | list[str]:
            if status and status["task"]:
                return views.session(status)
            if status and status["next_command"] == "boundline land":
                return ["land"]
            return ["run", *self._driver.worker_flags(status)]

        return await self._driver.drive(call, ("run",), choose)

    async def verify(self, call: Call) -> Answer:
        """Say that the task's edits are ready. Boundline runs the checks and the guardians, and they decide.

        The answer is `completed` with its proof, or the next `task`: another step, or the same one with the
        findings to mend. Each call spends one of a few attempts, so use boundline_check while you work.
        """

        async def choose(status: Answer | None) -> Answer | list[str]:
            if status and is_open(status) and not status["task"] and status["reason"] != "interrupted":
                return {**views.session(status), "note": "You hold no task, so nothing was verified."}
            return ["run"]

        return await self._driver.drive(call, ("verify",), choose)

    async def status(self) -> Answer:
        """How the session stands: its steps, findings and proof, and any task that you hold."""
        handles = [each.name for each in self._handles.active()]
        return self._driver.view() | views.listed("at_work", handles)

    async def next(self) -> Answer:
        """The one thing to do next. Call it whenever you have lost the thread."""
        status = await self.status()
        return {
            key: status[key] for key in ("state", "summary", "handle", "at_work", "next") if key in status
        }

    async def inspect(
        self,
        event: Annotated[int | None, Field(ge=1, description="An event's `seq`, to see all of it.")] = None,
        last: Annotated[int, Field(ge=1, le=500, description="How many of the latest events to list.")] = 50,
    ) -> Answer:
        """The session's timeline, or one event in full, such as a check with its output."""
        if event:
            return dict(views.clipped(await self._jobs.ask("inspect", str(event))))
        return views.timeline(await self._jobs.ask("inspect"), last)

    async def diff(
        self, path: Annotated[str, Field(description="Only this file, or this folder.")] = ""
    ) -> Answer:
        """What the session had changed when it was last verified, as a unified diff for each file."""
        changed = (await self._jobs.ask("diff"))["files"]
        files = [each for each in changed if Path(each["path"]).is_relative_to(path)]
        return {"files": [], **views.listed("files", files)}

    async def check(
        self,
        call: Call,
        base: Annotated[
            str | None,
            _NO_NUL,
            Field(max_length=500, description="Judge all since this branch, and not since HEAD."),
        ] = None,
    ) -> Answer:
        """Run the tests and the guardians on the uncommitted change, and list what they find.

        It needs no session, spends no attempt and changes no file. It does not complete a goal.
        """
        words = ["check", f"--base={base}"] if base else ["check"]
        return await self._read(call, "check", words, views.verdict)

    async def search(
        self,
        call: Call,
        query: Annotated[
            str,
            _NO_NUL,
            Field(max_length=5000, description="Plain words, a name, or an error message."),
        ],
        limit: Annotated[int, Field(ge=1, le=50, description="How many files.")] = 10,
    ) -> Answer:
        """Find the code that is about something. Each result has a path, its lines, and why it matches."""
        return await self._read(call, "search", ["index", "search", f"--limit={limit}", "--", query], dict)

    async def wait(
        self,
        call: Call,
        handle: HandleName = None,
        seconds: Annotated[float, Field(ge=0, le=50, description="The longest to wait.")] = WAIT_SECONDS,
    ) -> Answer:
        """Wait for work whose answer had the state `working`. This gives its result, or the handle again."""
        if handle is None and self._driver.is_held_elsewhere:
            until = time.monotonic() + seconds
            while self._driver.is_held_elsewhere and time.monotonic() < until:
                await asyncio.sleep(0.2)
            return await self.status()
        if handle is None and self._handles.is_empty:
            return await self.status()
        return await self._handles.named(handle).answer(call, seconds)

    async def cancel(self, handle: HandleName = None) -> Answer:
        """Stop work that is under way. Nothing is lost, and boundline_run goes on from where it stopped."""
        found = self._handles.named(handle)
        was_working = not found.job.is_done
        await found.job.stop()
        found.is_delivered = True
        return {"handle": found.name, "cancelled": was_working, "next": "Call boundline_status."}

    async def _read(self, call: Call, kind: str, words: list[str], view: View) -> Answer:
        """Start a command that needs no session, or join the same one if it is under way."""
        handle = self._handles.running(words)
        if handle is None:
            handle = self._handles.add(kind, words, self._jobs.start(*words), view)
        return await handle.answer(call)
