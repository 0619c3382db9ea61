"""What could keep the settings from working, reported before they are relied on."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.api import BoundlineError, Workspace
from boundline_plugins._shared import extras
from boundline_plugins._shared.git.repository import repository
from boundline_plugins.commands.integrate import entries
from boundline_plugins.commands.integrate.edits import Edit, text_of
from boundline_plugins.commands.integrate.hosts import SERVER, Host
from boundline_plugins.commands.integrate.launcher import PROGRAM, is_ours


def on_removing(host: Host, edits: Sequence[Edit]) -> Iterator[str]:
    entry = entries.server_in(text_of(edits[0].after), host)
    if entry is not None and not is_ours(entry):
        yield f"The server named {SERVER} in {host.file} is of your own making, and was left as it is."


def on_adding(root: Path, host: Host, edits: Sequence[Edit], program: str) -> Iterator[str]:
    yield from on_removing(host, edits)
    if root == Path.home().resolve():
        yield "This is your home folder, where settings may apply to all of your projects."
    if not extras.has("mcp"):
        yield f"The server needs the extra `mcp`, which is not installed: {extras.install_command('mcp')}"
    if Path(program).is_absolute():
        yield (
            f"The settings name {program}, a path on this machine. Before you commit them, "
            "put `boundline` on everyone's PATH, as pipx does, and add --portable."
        )
    elif program == PROGRAM and not shutil.which(PROGRAM):
        yield f"There is no `boundline` on your PATH, so {host.title} cannot start it yet."
    for name in dict.fromkeys([host.file, *host.hooks.files]):
        with contextlib.suppress(OSError, ValueError):
            if setting := entries.disabling_setting(text_of((root / name).read_bytes()), host):
                yield f"{name} sets {setting}, so the Stop hook will not run."
    yield from _on_checks(root)


def _on_checks(root: Path) -> Iterator[str]:
    try:
        with repository(root, None):
            workspace = Workspace(root)
        workspace.require_trust("check", "boundline check --trust")
        has_checks = workspace.rules().settings.checks
        if not has_checks and (workspace.initialized or not workspace.detected_checks()):
            yield 'No check is known, so the Stop hook runs no test. Name one: boundline init --check "CMD".'
    except BoundlineError as error:
        yield f"The Stop hook can judge nothing yet. {error}\nTo fix that: {error.next_command}"
