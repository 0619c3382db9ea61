"""The resources. Each docstring is its description."""

from boundline_core.api import Workspace
from boundline_plugins.commands.mcp import views
from boundline_plugins.commands.mcp.jobs import Answer, Jobs

MOST_EVENTS = 500


class Resources:
    NAMES = ("session", "plan", "logs", "config", "evidence")

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def session(self) -> Answer:
        """All of how the session stands, as `boundline status --json` gives it."""
        return Workspace(self._jobs.root).status().as_json()

    async def plan(self) -> Answer:
        """The goal and its steps, with the outcome of each."""
        status = await self.session()
        return {"goal": status["goal"], "steps": status["steps"]}

    async def logs(self) -> Answer:
        """The latest events of the session's timeline."""
        return views.timeline(await self._jobs.ask("inspect"), MOST_EVENTS)

    async def config(self) -> Answer:
        """The settings in force: checks, guardians and budgets. Only the operator changes them."""
        return await self._jobs.ask("config", "show")

    async def evidence(self) -> str:
        """The page that says what a completed session proved, and how to verify it."""
        folder: str | None = (await self.session())["evidence"]
        if folder and (page := self._jobs.root / folder / "README.md").is_file():
            return page.read_text("utf-8", "replace")
        return "This session has left no evidence. It is written when a session completes.\n"
