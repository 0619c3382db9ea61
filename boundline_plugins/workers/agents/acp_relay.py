"""A program that takes one task through an agent, with the Agent Client Protocol's SDK.

Its arguments are the agent's command and, to resume a conversation, its id.
The task comes on stdin, and what happens goes to stdout as JSON lines. The answer to a request for
permission comes over the inherited socket. As a program, it is bounded and ended as any agent is.
"""

import asyncio
import json
import os
import re
import shlex
import socket
import sys
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

LONGEST_MESSAGE = 16 * 2**20
_GEMINIS_FOLDER = re.compile(r"\[in (.*?)\](?: \(| \[background\]|$)", re.DOTALL)


def emit(kind: str, **fields: Any) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class Client:
    """It offers no file or terminal of its own, as agents write for themselves whatever a client offers."""

    def __init__(self) -> None:
        self._answers = socket.socket(fileno=int(os.environ.pop("BOUNDLINE_LEASE"))).makefile()
        self._calls: dict[str, dict[str, Any]] = {}
        self._permission_lock = asyncio.Lock()
        self.is_loading = False  # an agent tells the whole of a conversation again as it loads it

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update:
            case _ if self.is_loading:
                emit("alive")
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                emit("words", text=text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._merge(update)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=dollars)):
                emit("cost", dollars=dollars)
            case _:
                emit("alive")

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        async with self._permission_lock:
            emit("permission", call=_summary(self._merge(tool_call)))
            answer = (await asyncio.to_thread(self._answers.readline)).strip()
        # Never "always", or its next call would not be asked about.
        if chosen := next((each for each in options if each.kind == f"{answer}_once"), None):
            outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
            return schema.RequestPermissionResponse(outcome=outcome)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _merge(self, update: Any) -> dict[str, Any]:
        """Each message about a call holds only what is new."""
        call = self._calls.setdefault(update.tool_call_id, {})
        is_new = not call
        call |= update.model_dump(exclude_none=True)
        if is_new:
            emit("action", title=_summary(call)["title"])
        else:
            emit("alive")
        return call


def _summary(call: dict[str, Any]) -> dict[str, Any]:
    diffs = [each for each in call.get("content", ()) if each["type"] == "diff"]
    return {
        "kind": call.get("kind"),
        "title": call.get("title") or call.get("kind") or "a tool",
        "command": _command(call),
        "paths": [each["path"] for each in call.get("locations", ())],
        "diffs": [(each["path"], each.get("old_text"), each["new_text"]) for each in diffs],
    }


def _command(call: dict[str, Any]) -> str | None:
    """The command line of a call, after a `cd` to its folder. Gemini sends no input, only a title."""
    given = call.get("raw_input")
    if isinstance(given, dict) and given:
        command, folder = given.get("command"), given.get("workdir") or given.get("cwd")
    else:
        command, folder = None if given else call.get("title"), None
        for each in call.get("content", ()):
            if each["type"] == "content" and (
                found := _GEMINIS_FOLDER.match(each["content"].get("text", ""))
            ):
                folder = found[1]
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if not isinstance(command, str):
        return None
    if folder and os.path.realpath(str(folder)) != str(Path.cwd()):
        return f"cd {shlex.quote(str(folder))} && {command}"
    return command


def _observe(event: Any) -> None:
    """Emit what the SDK leaves out of the answer to a prompt: the usage that agents send with it."""
    match event.message:
        case {"result": {"stopReason": _, "usage": dict(usage)} as result}:
            emit("usage", usage=usage, meta=result.get("_meta"))


async def _open(agent: Any, client: Client, earlier: str) -> str:
    """Begin a conversation, or take up the earlier one in a way that the agent offers. Return its id."""
    offered = (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities
    can_load = offered and offered.load_session
    can_resume = offered and offered.session_capabilities and offered.session_capabilities.resume is not None
    place: dict[str, Any] = {"cwd": str(Path.cwd()), "mcp_servers": []}
    conversation = earlier
    if not earlier:
        conversation = (await agent.new_session(**place)).session_id
    elif can_resume:
        await agent.resume_session(session_id=earlier, **place)
    elif can_load:
        client.is_loading = True
        await agent.load_session(session_id=earlier, **place)
        client.is_loading = False
    else:
        sys.exit("The agent no longer offers to resume a conversation.")
    if can_load or can_resume:
        emit("conversation", id=conversation)
    return conversation


async def converse(task: str, command: str, earlier: str = "") -> str:
    """Return why the turn failed, if it did."""
    client = Client()
    async with acp.spawn_agent_process(
        cast(acp.Client, client),
        *("bash", "-c", command),
        env=os.environ,
        transport_kwargs={"stderr": None, "limit": LONGEST_MESSAGE},
        observers=[_observe],
    ) as (agent, _):
        try:
            conversation = await _open(agent, client, earlier)
            prompt = schema.TextContentBlock(type="text", text=task)
            answer = await agent.prompt(session_id=conversation, prompt=[prompt])
        except acp.RequestError as error:
            return f"{error} {json.dumps(error.data) if error.data else ''}"
        except (ConnectionError, ValueError) as error:
            sys.exit(f"The agent does not speak ACP, or left in the middle ({error}).")
    return "" if answer.stop_reason == "end_turn" else f"Its turn ended with {answer.stop_reason}."


if __name__ == "__main__":
    emit("end", error=asyncio.run(converse(sys.stdin.read(), *sys.argv[1:])))
