"""The commands and flags that plugins add."""

import itertools
from collections.abc import Iterator, Mapping

import click

from boundline_core.cli.output import Line, echo
from boundline_core.errors import BoundlineError
from boundline_core.layout import Layout
from boundline_core.plugins import discovery
from boundline_core.plugins.manager import Plugins
from boundline_core.records.commands import Command, Flag


def plugin_command(context: click.Context, name: str) -> click.Command:
    """A broken command still has a line in the help, and explains itself when it is called."""
    try:
        context.meta["boundline.owner"] = f"the plugin {_plugins(context).find(Command.kind, name)}"
        return _plugins(context).get(Command, name).command
    except BoundlineError as error:
        cause = error

    def refuse() -> None:
        raise cause

    lenient = {"ignore_unknown_options": True, "allow_extra_args": True}
    return click.Command(name, callback=refuse, help=f"Unavailable. {cause}", context_settings=lenient)


def plugin_flags(context: click.Context) -> Iterator[Flag]:
    plugins = _plugins(context)
    for name in plugins.names(Flag.kind):
        if name.startswith("run."):
            try:
                yield plugins.get(Flag, name)
            except BoundlineError as error:
                echo(Line(f"Going on without --{name.removeprefix('run.')}. {error}", "yellow"))


def _plugins(context: click.Context) -> Plugins:
    """The settings are slow to load, so they are read only if two packages have a command of one name."""
    if "boundline.plugins" not in context.meta:
        names = [plugin.name for plugin in discovery.installed() if plugin.kind == Command.kind]
        is_contested = len(set(names)) < len(names)
        context.meta["boundline.plugins"] = Plugins(_preferences(context) if is_contested else None)
    plugins: Plugins = context.meta["boundline.plugins"]
    return plugins


def _preferences(context: click.Context) -> Mapping[str, Mapping[str, str]]:
    """Commands are chosen before their options are parsed, so look ahead for `--workspace`."""
    from boundline_core.configuration import config

    words = [part for word in context.obj or () for part in word.split("=", 1)]
    try:
        layout = Layout.find(dict(itertools.pairwise(words)).get("--workspace"))
        return config.resolve(layout, config.read_rules(layout), {}).settings.prefer
    except BoundlineError:  # the command itself reports bad settings
        return {}
