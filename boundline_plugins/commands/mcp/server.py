"""The server: what it offers, how it refuses, and how it ends."""

import asyncio
import contextlib
import functools
import importlib.metadata
import inspect
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import Tool, ToolAnnotations

from boundline_core.api import BoundlineError, Exit, portable_schema
from boundline_plugins.commands.mcp import views
from boundline_plugins.commands.mcp.jobs import Jobs
from boundline_plugins.commands.mcp.prompts import INSTRUCTIONS, PROMPTS
from boundline_plugins.commands.mcp.resources import Resources
from boundline_plugins.commands.mcp.tools import Tools


class Server(MCPServer[None]):
    def __init__(self, root: Path, worker: str) -> None:
        self._jobs = Jobs(root)
        version = importlib.metadata.version("boundline")
        super().__init__(
            "boundline", instructions=INSTRUCTIONS, version=version, log_level="WARNING", lifespan=self._life
        )
        tools, resources = Tools(self._jobs, worker), Resources(self._jobs)
        for name in (*tools.WRITING, *tools.READING):
            tool = getattr(tools, name)
            self.add_tool(
                _refusing(tool, ToolError),
                name=f"boundline_{name}",
                description=inspect.getdoc(tool),
                annotations=ToolAnnotations(read_only_hint=name in tools.READING, destructive_hint=False),
            )
        for name in resources.NAMES:
            kind = "text/markdown" if name == "evidence" else "application/json"
            read = _refusing(getattr(resources, name), ResourceError)
            self.resource(f"boundline://{name}", mime_type=kind)(read)
        for prompt in PROMPTS:
            self.prompt()(prompt)

    async def list_tools(self) -> list[Tool]:
        """List the tools with schemas that any client's model accepts. Calls still meet the full ones."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = portable_schema(tool.input_schema)
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """The SDK drops an argument that it does not know, and the model would think that it was obeyed."""
        known = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in known:
            raise ToolError(f"There is no tool {name!r}. There are: {', '.join(known)}.")
        if unknown := ", ".join(sorted(arguments.keys() - known[name].keys())):
            raise ToolError(
                f"{name} does not take {unknown}. It takes {', '.join(known[name]) or 'nothing'}."
            )
        return await super().call_tool(name, arguments, context)

    async def run_stdio_async(self) -> None:
        """Its runs are interrupted when it is told to end."""

        async def leave() -> None:
            await self._jobs.stop()
            os._exit(Exit.INTERRUPTED)  # the SDK's reader would wait for the client's next line

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, lambda: asyncio.create_task(leave()))
        await super().run_stdio_async()

    @contextlib.asynccontextmanager
    async def _life(self, server: MCPServer[None]) -> AsyncIterator[None]:
        """Its runs are interrupted when its client leaves."""
        try:
            yield
        finally:
            await self._jobs.stop()


def idle() -> MCPServer[None]:
    """A server with no tools and no instructions. One that exited would be reported as broken."""
    return MCPServer("boundline", version=importlib.metadata.version("boundline"), log_level="WARNING")


def _refusing(
    function: Callable[..., Awaitable[Any]], kind: type[Exception]
) -> Callable[..., Awaitable[Any]]:
    """The SDK hides the message of any error but its own."""

    @functools.wraps(function)
    async def call(**arguments: Any) -> Any:
        try:
            return await function(**arguments)
        except BoundlineError as error:
            raise kind(views.refusal(error)) from None

    return call
