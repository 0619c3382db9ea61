"""The `acp` worker. The relay talks to the agent, and each request for permission is put to the guardians."""

import functools
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boundline_core.api import Action, Agent, BoundlineError, EffectError, Outcome, Revision, Services, Task
from boundline_plugins._shared import extras
from boundline_plugins._shared.runners.environment import missing_program
from boundline_plugins.workers.agents import acp_usage, environment, user_settings
from boundline_plugins.workers.agents.commands import for_any_shell
from boundline_plugins.workers.agents.presets import Limits, Options, preset_of
from boundline_plugins.workers.agents.project_settings import carried_over
from boundline_plugins.workers.agents.report import Report, Totals, dollars
from boundline_plugins.workers.agents.stream import Monitor
from boundline_plugins.workers.agents.turns import Client, take_turn

_EXAMPLE = 'boundline run --worker "acp:opencode acp"'
_LAUNCHING = re.compile(r"\w+=.*|-.*|(.*/)?(env|npx|bunx?|npm|pnpm|yarn|node)|exec|dlx|x")
_KNOWN_AGENT = re.compile(r"(?:.*/)?(claude|codex|gemini|opencode)(-(code|cli|ai|agent|acp))*(\.js|@.*)?")


def ready(command: str, root: Path, options: Limits) -> None:
    if not command.strip():
        message = "The acp worker needs the command line that starts the agent."
        raise BoundlineError(message, code="worker_cannot_start", next_command=_EXAMPLE)
    if program := missing_program(root, command):
        message = f"The agent cannot start: the program {program!r} was not found."
        raise BoundlineError(message, code="agent_missing", next_command=_EXAMPLE)
    extras.require("acp", "The acp worker")


def work(task: Task, services: Services) -> Outcome:
    command, limits = task.argument, services.options
    program, login, pass_env = _known_agent(command), "boundline run", limits.pass_env
    if program:  # it logs in as its preset says
        preset = preset_of(program, Options(pass_env=limits.pass_env))
        login, pass_env = preset.login_command, preset.pass_env
    model = user_settings.default_model(program)

    def follow(agent: Agent, report: Report) -> str:
        monitor = Monitor(services=services, report=report, limits=limits, login=login)
        return monitor.follow(agent, functools.partial(_read, agent))

    relay = shlex.join([sys.executable, "-P", str(Path(__file__).with_name("acp_relay.py")), command])
    carried = carried_over(program, command, services)  # an adapter would not know the agent's flags
    env = environment.variables(services, program, "", pass_env or ()) | carried.env
    client = Client(
        name="acp",
        title=command,
        model=(model, command),
        command=relay,
        resuming=lambda conversation: f"{relay} {shlex.quote(conversation)}",
        new_report=lambda: Report("acp", model, program),
        follow=follow,
        limits=limits,
        env=env,
        testing=for_any_shell(services).instructions(),
        memory=carried.instructions,
        asks=True,
    )
    return take_turn(task, services, client)


def _known_agent(command: str) -> str:
    """Name the preset agent that the command starts: itself, by a launcher such as npx, or as its adapter."""
    program = next((word for word in command.split() if not _LAUNCHING.fullmatch(word)), "")
    found = _KNOWN_AGENT.fullmatch(program.strip("'\""))
    return found[1] if found else ""


def _read(agent: Agent, event: Any, report: Report) -> bool:
    match event:
        case {"type": "permission", "call": dict(call)}:
            try:
                _permit(agent, call)
            except EffectError as refusal:
                report.add_refusal(f"{call['title']}. {refusal}")
                agent.reply("reject")
            else:
                agent.reply("allow")
        case {"type": "action", "title": str(title)}:
            report.add_action(title)
        case {"type": "words", "text": str(text)}:
            report.last_message += text
        case {"type": "conversation", "id": id}:
            report.name_conversation(id)
        case {"type": "cost", "dollars": amount} if dollars(amount):
            report.set_cost(report.share_of(Totals(cost=amount)).cost)
        case {"type": "usage", "usage": dict(usage)}:
            acp_usage.add_usage(usage, event.get("meta"), report)
        case {"type": "end", "error": str(error)}:
            report.finish(error)
        case {"type": "alive" | "cost"}:
            pass
        case _:
            return False
    return True


def _permit(agent: Agent, call: Mapping[str, Any]) -> None:
    """A call that does not say plainly what it will do is judged as an unknown tool."""
    match call:
        case {"kind": "execute", "command": str(command)}:
            agent.permit(Action(kind="run", summary=f"$ {command}", command=command))
        case {"kind": "delete", "paths": [_, *_] as paths}:
            agent.permit_edits(*(Revision(path, None, "delete") for path in paths))
        case {"kind": "edit", "diffs": [_, *_] as diffs}:
            agent.permit_edits(
                *(Revision(path, functools.partial(_applied, *texts)) for path, *texts in diffs)
            )
        case {"kind": "read" | "search", "paths": [_, *_] as paths}:
            for path in paths:
                agent.permit_read(path)
        case {"kind": "think"}:
            pass
        case _:
            agent.permit(Action(kind="tool", summary=call["title"]))


def _applied(old: str | None, new: str, text: str | None) -> str:
    """Some agents send the whole file on both sides, and others only the part that changes."""
    return text.replace(old, new, 1) if text and old and old in text else new
