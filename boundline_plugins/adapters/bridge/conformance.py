"""`adapter test`: whether an adapter in any language keeps to the wire, tried in a scratch workspace."""

import contextlib
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import attrs
import click

from boundline_core.api import (
    Adapter,
    BoundlineError,
    Exit,
    Git,
    Line,
    Output,
    Workspace,
    command,
    open_workspace,
)
from boundline_plugins._shared.text.wording import count
from boundline_plugins.adapters.bridge.conformance_checks import ConformanceChecks
from boundline_plugins.adapters.bridge.connection import CUSTOM, command_line, connected
from boundline_plugins.adapters.bridge.ownership import TRUST

_SAMPLE = {
    "README.md": "# Shop\n\n`total()` adds up prices.\n",
    "shop.py": "def total(prices):\n    return sum(prices) - 1\n",
}
_COLORS = {"passed": "green", "failed": "red", "advice": "yellow"}


@command("test")
@click.argument("name", required=False)
@click.option("--command", "program", metavar="CMD", help="The program and its arguments.")
@click.option("--set", "given", metavar="KEY=VALUE", multiple=True, help="A value for one of its fields.")
@click.option(
    "--goal", default="Make total() in shop.py add up the prices.", help="The goal that it is given."
)
@click.option(
    "--project",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Start the scratch workspace as a copy of this folder.",
)
@click.option(
    "--timeout", type=click.FloatRange(0, 1e6, min_open=True), default=30, help="Seconds for each call."
)
def test(
    name: str | None,
    program: str | None,
    given: tuple[str, ...],
    goal: str,
    source: Path | None,
    timeout: float,
) -> Output:
    """Test an installed adapter, a --command, or else the selected one. Exit 1 says what to change."""
    adapter, values = _subject(name, program)
    values |= {key: value for key, _, value in (each.partition("=") for each in given)}
    with tempfile.TemporaryDirectory(prefix="boundline-") as scratch:
        root = Path(scratch, "a scratch wörkspace")  # as real paths are
        _fill(root, source)
        with connected(Workspace(root), attrs.evolve(adapter, timeout=timeout)) as connection:
            results = ConformanceChecks(connection, values, goal).all()
    lines: list[str | Line] = []
    for result in results:
        lines.append(Line(f"{result.outcome:<8} {result.name}", _COLORS[result.outcome]))
        if result.detail:
            lines.append(f"         {result.detail}")
        if result.fix:
            lines.append(f"         Change: {result.fix}")
    failed = sum(result.outcome == "failed" for result in results)
    verdict = f"It does not conform: {count(failed, 'check')} failed." if failed else "It conforms."
    data = {"conforms": not failed, "trials": [result._asdict() for result in results]}
    return Output(data, [*lines, Line(verdict, bold=True)], Exit.REJECTED if failed else Exit.DONE)


def _fill(root: Path, source: Path | None) -> None:
    """Make the scratch workspace, as a copy of `source` or else with a small sample."""
    if source:
        left_out = shutil.ignore_patterns(".git", ".boundline", ".venv", "node_modules")
        with contextlib.suppress(shutil.Error):  # for sockets and the like, once all else is copied
            shutil.copytree(source, root, symlinks=True, ignore=left_out)
    else:
        root.mkdir()
        for path, text in _SAMPLE.items():
            (root / path).write_text(text)
    if Git.is_installed():  # without the user's own settings, which could ignore files or add hooks
        git = Git(root, env={"GIT_CONFIG_GLOBAL": os.devnull}, settings={"core.excludesFile": os.devnull})
        git.run("init", "--quiet")
        git.run("add", "--all")


def _subject(name: str | None, program: str | None) -> tuple[Adapter, dict[str, object]]:
    """Return the adapter to test, and the values that are saved for it."""
    if (name or program or "").strip():
        line = _anchored(command_line(program, ()), Path()) if program else None
        return Adapter(name=name or CUSTOM, command=line), {}
    workspace = open_workspace()
    adapter = workspace.rules().settings.adapter
    if not adapter.name:
        message = "Name an installed adapter or a --command, as none is selected here."
        raise BoundlineError(
            message, code="no_adapter_selected", next_command="boundline adapter test --command CMD"
        )
    workspace.require_trust("adapter", TRUST)
    if adapter.command:
        adapter = attrs.evolve(adapter, command=_anchored(adapter.command, workspace.root))
    return adapter, {key: value for key, value in adapter.values.items() if value is not None}


def _anchored(line: str, folder: Path) -> str:
    """Return the command line with absolute paths for the files that it names, as it will run elsewhere."""
    program, *arguments = shlex.split(line)

    def whole(word: str) -> str:
        return os.path.abspath(folder / word) if os.path.isfile(folder / word) else word  # noqa: PTH100, PTH113

    return shlex.join([whole(program) if "/" in program else program, *map(whole, arguments)])
