"""What every command shares: two options, and one result that is shown as text or as JSON."""

import contextlib
import functools
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import click

from boundline_core.errors import BoundlineError, Exit

F = TypeVar("F", bound=Callable[..., Any])
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)


class Line(NamedTuple):
    """Text in a colour, such as `green`."""

    text: str
    color: str | None = None
    bold: bool = False


class Output(NamedTuple):
    """A command's result: `data` for `--json`, and `lines` for a person."""

    data: Mapping[str, Any]
    lines: Iterable[str | Line] = ()
    exit_code: int = Exit.DONE


def printable(text: str) -> str:
    """`text` with whatever could steer a terminal spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def echo(*lines: str | Line, err: bool = True) -> None:
    """Show lines now. They go to stderr, as stdout is kept for the result."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    styled = []
    for line in lines:
        text, color, bold = Line(line) if isinstance(line, str) else line
        shown = printable(text).encode(encoding, "backslashreplace").decode(encoding)
        styled.append(click.style(shown, fg=color, bold=bold or None) if color or bold else shown)
    if styled:
        click.echo("\n".join(styled), err=err)


def emit(output: Output, *, as_json: bool, workspace: str | None) -> None:
    """Show a result. A next command for a person to copy keeps the `--workspace` that they gave."""
    if as_json:
        click.echo(json.dumps(output.data, indent=2))
        return
    lines = list(output.lines)
    if (
        workspace
        and lines
        and isinstance(last := lines[-1], Line)
        and last.text.startswith("Next: boundline ")
    ):
        lines[-1] = last._replace(text=f"{last.text} --workspace {shlex.quote(workspace)}")
    echo(*lines, err=output.data.keys() == {"error"})


def failure(error: BoundlineError) -> Output:
    data = {"code": error.code, "message": str(error), "next_command": error.next_command}
    return Output(
        {"error": data}, [Line(f"Error: {error}", "red"), next_line(error.next_command)], error.exit_code
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each row of a table. The last column is the one for long text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def next_line(command: str) -> Line:
    """Return the line that ends a command's output with what to type next."""
    return Line(f"Next: {command}", bold=True)


def workspace_folder() -> str | None:
    """The value of `--workspace`, wherever it stood."""
    folder: str | None = click.get_current_context().meta.get("boundline.workspace")
    return folder


def common_options(function: F) -> F:
    def keep(context: click.Context, _: click.Parameter, value: str | None) -> None:
        if value is not None:
            context.meta["boundline.workspace"] = value

    as_json = click.option(
        "--json", is_flag=True, expose_value=False, help="Print one JSON object on stdout."
    )
    folder = click.option(
        "--workspace",
        metavar="DIR",
        shell_complete=click.Path(file_okay=False).shell_complete,
        expose_value=False,
        callback=keep,
        help="The project's folder. By default, the nearest one upward with .boundline/.",
    )
    return folder(as_json(function))


#: The click option `--session`.
session_option = click.option("--session", metavar="N", help="Another session, by number or name.")


class WithExamples(click.Command):
    """Its help ends in these command lines."""

    def __init__(self, *arguments: Any, examples: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._examples = examples

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_epilog(ctx, formatter)
        if self._examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {line}\n" for line in self._examples))


def command(name: str, **settings: Any) -> Callable[[Callable[..., Output]], click.Command]:
    """Like `click.command`, for a function that returns an `Output`. Stray prints go to stderr.

    `examples` are command lines for the end of its help.
    """
    settings.setdefault("cls", WithExamples)

    def decorate(function: Callable[..., Output]) -> click.Command:
        @functools.wraps(function)
        def callback(**arguments: Any) -> Output:
            with contextlib.redirect_stdout(sys.stderr):
                return function(**arguments)

        made: click.Command = common_options(click.command(name, **settings)(callback))
        return made

    return decorate
