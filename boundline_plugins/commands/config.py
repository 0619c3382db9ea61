"""`config show`, `set` and `unset`."""

import contextlib
import json
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import click

from boundline_core.api import BoundlineError, Command, Line, Output, command, dump, hookimpl, open_workspace

_MISNAMED = ("plugin_unknown", "model_invalid", "input_invalid")


@click.group("config")
def config() -> None:
    """Show or change settings."""


@command("show")
def show() -> Output:
    """Show every setting that `run` would use now, and where its value comes from."""
    workspace = open_workspace()
    rules = workspace.rules()
    settings = dump(rules.settings)
    values = dict(_flattened(settings)) | {"checks": [check.line for check in rules.settings.checks]}
    origins = {key: rules.origin(key).removeprefix(f"{workspace.root}/") for key in values}
    shown = {key: f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()}
    lines = [
        f"{shown[key]:<48}  # {origins[key]}" if value is not None else f"# {key} is not set"
        for key, value in values.items()
    ]
    locked = {policy.name: list(policy.locked) for policy in rules.policies}
    lines += [f"# The policy {name} locks: {', '.join(keys)}" for name, keys in locked.items() if keys]
    return Output({"settings": settings, "origins": origins, "locked": locked}, lines)


_scope = click.option(
    "--scope",
    type=click.Choice(["workspace", "global"]),
    default="workspace",
    help="global is your own default for every workspace.",
)


@command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
@_scope
def set_(key: str, value: str, scope: str) -> Output:
    """Change one setting, keeping the file's comments. VALUE is TOML, or plain text."""
    workspace, refusals = open_workspace(), []
    for reading in _readings(value):
        try:
            file = workspace.configure(key, reading, personal=scope == "global")
            break
        except BoundlineError as refusal:
            refusals.append(refusal)
    else:
        raise refusals[0]
    lines: list[str | Line] = [f"Set {key} = {json.dumps(reading, ensure_ascii=False)} in {file}"]
    try:
        if (origin := workspace.rules().origin(key)) != str(file):
            lines.append(Line(f"Here, that is overridden by: {origin}", "yellow"))
        # Only a warning, as a plugin may be named before it is installed.
        lines += [Line(str(each), "yellow") for each in workspace.obstacles() if each.code in _MISNAMED]
    except BoundlineError as error:  # some other setting may still be wrong
        if key == "extends":
            lines.append(Line(str(error), "yellow"))
    return Output({"key": key, "value": reading, "path": str(file)}, lines)


@command("unset")
@click.argument("key")
@_scope
def unset(key: str, scope: str) -> Output:
    """Remove one setting from the file."""
    file = open_workspace().configure(key, None, personal=scope == "global")
    return Output({"key": key, "path": str(file)}, [f"{key} is not set in {file}"])


def _readings(value: str) -> Iterator[Any]:
    """What a word on the command line may mean, the likeliest first."""
    with contextlib.suppress(tomllib.TOMLDecodeError):
        parsed = tomllib.loads(f"value = {value}")["value"]
        if isinstance(parsed, str | int | float | list | dict):
            yield parsed
        if isinstance(parsed, list | dict):
            return
    yield from (value, [value])


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


config.add_command(show)
config.add_command(set_)
config.add_command(unset)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="config", command=config)]
