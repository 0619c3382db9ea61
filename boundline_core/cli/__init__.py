"""The `boundline` command: a lazy group of commands, inside the one error boundary."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import click

from boundline_core.cli.output import Output, WithExamples, common_options, emit, failure
from boundline_core.cli.overview import SECTIONS, SUMMARIES
from boundline_core.errors import BoundlineError, Exit, describe, did_you_mean
from boundline_core.system.heap import collect_rarely
from boundline_core.system.tracebacks import log_traceback

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_COMPLETE = "_BOUNDLINE_COMPLETE"  # as click names it
#: Each command of the operator path, and the module here that holds it.
_OPERATOR_PATH = {
    "init": "init",
    "goal": "goal",
    "plan": "run",
    "run": "run",
    "status": "status",
    "next": "status",
    "inspect": "inspect",
    "approve": "answer",
    "reject": "answer",
}


class _Commands(WithExamples, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from boundline_core.plugins import discovery

        added = (name for name in discovery.names("commands") if "." not in name)  # the others are flags
        return list(dict.fromkeys([*_OPERATOR_PATH, *added]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OPERATOR_PATH:
            module = importlib.import_module(f"{__name__}.{_OPERATOR_PATH[cmd_name]}")
            command: click.Command = getattr(module, f"{cmd_name}_command")
            return command
        if cmd_name in (names := self.list_commands(ctx)):
            from boundline_core.cli.extensions import plugin_command

            return plugin_command(ctx, cmd_name)
        if ctx.resilient_parsing:
            return None
        raise click.UsageError(f"There is no command {cmd_name!r}.{did_you_mean(cmd_name, names)}", ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come first, in sections."""
        names = self.list_commands(ctx)
        others = [name for name in names if name not in SUMMARIES]
        width = max(map(len, names))
        for title, members in {**SECTIONS, "From other packages": others}.items():
            if rows := [(name.ljust(width), self._summary(ctx, name)) for name in members if name in names]:
                with formatter.section(title):
                    formatter.write_dl(rows)
        click.Command.format_options(self, ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = (name for name in self.list_commands(ctx) if name.startswith(incomplete))
        commands = [CompletionItem(name, help=SUMMARIES.get(name)) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def _summary(self, ctx: click.Context, name: str) -> str:
        return SUMMARIES.get(name) or cast(click.Command, self.get_command(ctx, name)).get_short_help_str(100)


_EXAMPLES = (
    'boundline run "Fix the rounding" --worker claude',
    'boundline run "Fix the rounding" --model openai:NAME',
    "boundline next",
    "boundline run --help",
)


@click.group(
    "boundline",
    cls=_Commands,
    examples=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="boundline", message="%(prog)s %(version)s")
@common_options
def cli() -> None:
    """Code changes by a model or an agent: bounded, proven and undoable."""


def main(argv: Sequence[str] | None = None) -> int:
    """Every way that a command can end becomes an exit code and, at worst, a short message."""
    if instruction := os.environ.get(_COMPLETE):
        from click.shell_completion import shell_complete

        return shell_complete(cli, {}, "boundline", _COMPLETE, instruction)
    arguments = list(sys.argv[1:] if argv is None else argv)
    as_json, meta = "--json" in arguments, dict[str, str]()
    collect_rarely()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup is obeyed
            signal.signal(number, signal.default_int_handler)
    try:
        with cli.make_context("boundline", arguments[:] or ["--help"], obj=arguments) as context:
            meta = context.meta
            output: Output = cli.invoke(context) or Output({})
        emit(output, as_json=as_json, workspace=meta.get("boundline.workspace"))
    except click.exceptions.Exit as done:
        return done.exit_code
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
        return 128 + signal.SIGPIPE
    except (Exception, KeyboardInterrupt) as error:
        output = failure(_explain(error, meta.get("boundline.owner", "Boundline")))
        emit(output, as_json=as_json, workspace=meta.get("boundline.workspace"))
    return output.exit_code


def _explain(error: BaseException, culprit: str) -> BoundlineError:
    match error:
        case BoundlineError():
            return error
        case click.ClickException():
            path = (
                error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "boundline"
            )
            return BoundlineError(error.format_message(), code="usage", next_command=f"{path} --help")
        case KeyboardInterrupt() | click.Abort():
            code, exit_code, message = "interrupted", Exit.INTERRUPTED, "Interrupted. Nothing is lost."
        case OSError():
            code, exit_code, message = "system_error", Exit.PAUSED, f"The system refused: {error}."
        case _:
            code, exit_code = "bug", Exit.BUG
            message = (
                f"This is a bug in {culprit} ({describe(error)}). The traceback is in {log_traceback(error)}."
            )
    return BoundlineError(message, code=code, next_command="boundline next", exit_code=exit_code)
