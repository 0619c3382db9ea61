"""A hook's answer, and how each host wants to be told it."""

import json
from typing import Any

import attrs
import click

from boundline_core.api import Output
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins.commands.integrate.hosts import CURSOR, VSCODE, Host


@attrs.frozen(kw_only=True)
class Answer:
    reason: str = ""  # why the agent is sent back
    message: str = ""  # what the user sees, and the agent does not
    is_to_prompt: bool = False


def user_message(*remarks: str) -> Answer:
    return Answer(message=masked("Boundline: " + "\n".join(remarks))) if remarks else Answer()


def output_for(host: Host, answer: Answer) -> Output:
    fields = _for_cursor(answer) if host is CURSOR else _for_others(host, answer)
    return Output(fields, [json.dumps(fields)] if fields or host is CURSOR else [])


def _for_cursor(answer: Answer) -> dict[str, Any]:
    """Cursor has no field for a message to the user. Its Hooks output shows stderr."""
    if answer.message:
        click.echo(answer.message, err=True)
    if answer.reason:
        return {"followup_message": answer.reason}
    return {"continue": True} if answer.is_to_prompt else {}


def _for_others(host: Host, answer: Answer) -> dict[str, Any]:
    if not answer.reason:
        return {"systemMessage": answer.message} if answer.message else {}
    block = {"decision": "block", "reason": answer.reason}
    if host is VSCODE:
        return {"hookSpecificOutput": {"hookEventName": host.hooks.stop_event, **block}}
    return block
