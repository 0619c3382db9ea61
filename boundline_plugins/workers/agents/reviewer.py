"""An agent in a council's seat. It sees what a model would, in an empty folder, and may write nothing."""

import functools
import json
import re
import tempfile
from pathlib import Path

from boundline_core.api import Message, Reply, Request, Services, ToolCall, Usage
from boundline_plugins._shared.providers.errors import ANOTHER_MODEL, paused
from boundline_plugins.workers.agents import environment, user_settings
from boundline_plugins.workers.agents.dialects import DIALECTS
from boundline_plugins.workers.agents.presets import preset_of
from boundline_plugins.workers.agents.report import Report
from boundline_plugins.workers.agents.stream import Monitor

_ANSWER = """\
# How to answer

All that you need is above: use no tool, and change no file. Where you are told to call {name}, write its \
arguments instead. Your whole last message must be that one JSON object, with nothing before or after it. \
{description} Its schema is:

{schema}
"""
# Words around it could be quoting the change, which anyone may have written to look like a vote.
_ONE_OBJECT = re.compile(r"(?:```(?:json)?\s*)?(\{.*\})\s*(?:```)?", re.DOTALL)


def ask(name: str, request: Request, services: Services) -> Reply:
    if len(request.tools) != 1:
        message = f"{name} is a coding agent, and no model. It can do the work, or review it."
        raise paused("model_invalid", message, ANOTHER_MODEL)
    (tool,) = request.tools
    preset, model = preset_of(name, services.options), request.model or ""
    command, report = preset.reviewing(model), Report(name, model or user_settings.default_model(name))
    monitor = Monitor(services=services, report=report, limits=preset, login=preset.login_command)
    answer = _ANSWER.format(name=tool.name, description=tool.description, schema=json.dumps(tool.parameters))
    with tempfile.TemporaryDirectory(prefix="boundline-seat-", ignore_cleanup_errors=True) as folder:
        result = services.effects.delegate(
            command,
            functools.partial(monitor.follow, dialect=DIALECTS[preset.events]),
            title=f"{name} reviews",
            stdin="\n\n".join([*map(_text, request.messages), answer]),
            env=environment.variables(services, name, model, preset.pass_env or ()) | {"PWD": folder},
            timeout=preset.timeout,
            apart=Path(folder),
        )
    reply = Message(role="assistant", content=result.output)
    if found := _ONE_OBJECT.fullmatch(result.output.strip()):
        reply = Message(role="assistant", tool_calls=(ToolCall(id="1", name=tool.name, arguments=found[1]),))
    usage = report.usage or Usage(model=name)
    return Reply(samples=(reply,), input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)


def _text(message: Message) -> str:
    if message.role != "assistant":
        return message.content
    arguments = "".join(call.arguments for call in message.tool_calls)
    return f"# Your earlier answer\n\n{message.content}{arguments}"
