"""The commands and flags that plugins add."""

import contextlib
import itertools
from collections.abc import Iterator

import click

from boundline_core.cli.output import Line, echo
from boundline_core.configuration import config
from boundline_core.errors import BoundlineError
from boundline_core.layout import Layout
from boundline_core.plugins.manager import Plugins
from boundline_core.records.capabilities import Command, Flag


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
    """Commands are chosen before their options are parsed, so look ahead for `--workspace`."""
    if "boundline.plugins" not in context.meta:
        words = [part for word in context.obj or () for part in word.split("=", 1)]
        folder = dict(itertools.pairwise(words)).get("--workspace")
        prefer = None
        with contextlib.suppress(BoundlineError):  # the command itself reports bad settings
            layout = Layout.find(folder)
            prefer = config.resolve(layout, config.read_rules(layout), {}).settings.prefer
        context.meta["boundline.plugins"] = Plugins(prefer)
    plugins: Plugins = context.meta["boundline.plugins"]
    return plugins
