"""An agent as the worker."""

import contextlib
import functools
import os
import shlex
import threading
from pathlib import Path

from boundline_core.api import Agent, Outcome, Services, Task
from boundline_plugins._shared.environments.documents import table_at
from boundline_plugins._shared.providers.errors import paused
from boundline_plugins.workers.agents import conversations, environment, user_settings
from boundline_plugins.workers.agents.caches import writable_caches
from boundline_plugins.workers.agents.commands import for_any_shell, for_rules
from boundline_plugins.workers.agents.dialects import DIALECTS
from boundline_plugins.workers.agents.presets import preset_of
from boundline_plugins.workers.agents.project_settings import carried_over
from boundline_plugins.workers.agents.report import Report
from boundline_plugins.workers.agents.stream import Monitor
from boundline_plugins.workers.agents.turns import Client, take_turn

#: A worker and an examiner of one kind start in turn, as each may first set up files that they share.
_STARTS = {name: threading.Lock() for name in DIALECTS}
_SECONDS_TO_START = 20


def work(name: str, task: Task, services: Services) -> Outcome:
    settings, preset = services.settings, preset_of(name, services.options)
    if settings.sandbox and not settings.options.get("services", {}).get("sandbox", {}).get("network"):
        raise paused(
            "agent_confined",
            f"The sandbox has no network, so {name} could not reach its model. It also needs the folder "
            "with its login, in `options.services.sandbox.writable`.",
            "boundline config set options.services.sandbox.network true",
        )
    model = task.argument
    actual_model = model or user_settings.default_model(name)
    starting = contextlib.ExitStack()

    def follow(agent: Agent, report: Report) -> str:
        monitor = Monitor(
            services=services,
            report=report,
            limits=preset,
            login=preset.login_command,
            on_output=starting.close,
        )
        return monitor.follow(agent, DIALECTS[preset.events])

    commands = for_rules(services) if preset.check_flag else for_any_shell(services)
    caches = writable_caches(services) if preset.cache_flag else []
    flags = preset.working_flags(model, commands.prefixes, caches)
    if preset.ephemeral_flag and not (preset.resume_flag and conversations.is_kept(task)):
        flags = f" {preset.ephemeral_flag}{flags}"
    if name == "gemini" and commands.prefixes:
        flags += _geminis_own_rules()
    carried = carried_over(name, preset.command, services)
    env = environment.variables(services, name, model, preset.pass_env or ()) | carried.env
    with commands.installed(services.root) as folder, starting:
        if _STARTS[name].acquire(timeout=_SECONDS_TO_START):
            starting.callback(_STARTS[name].release)
        command = preset.command + carried.flags_with_files(Path(folder)) + flags
        if commands.scripts or carried.files:  # the sandbox shows what is on the PATH
            env["PATH"] = os.pathsep.join([folder, env.get("PATH") or os.environ.get("PATH", os.defpath)])
        client = Client(
            name=name,
            title=name,
            model=(actual_model, preset.command),
            command=command,
            resuming=functools.partial(preset.resuming, command) if preset.resume_flag else None,
            new_report=lambda: Report(name, actual_model),
            follow=follow,
            limits=preset,
            env=env,
            testing=commands.instructions(),
            memory=carried.instructions,
        )
        return take_turn(task, services, client)


def _geminis_own_rules() -> str:
    """The flags that repeat what the user's settings allow, as `--allowed-tools` replaces that."""
    allowed = user_settings.strings(table_at(user_settings.gemini(), "tools").get("allowed"))
    return "".join(f" --allowed-tools {shlex.quote(rule)}" for rule in allowed if "," not in rule)
