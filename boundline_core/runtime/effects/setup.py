"""The commands that get a checkout ready, such as the operator's `setup`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from boundline_core.errors import Exit, suspend
from boundline_core.records.results import CommandResult
from boundline_core.runtime.effects import commands
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.effects.launch import Job

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def set_up_copy(runtime: Runtime) -> None:
    """Run the `setup` command, if the copy has lost what it did."""
    checkout, command = runtime.checkout, runtime.settings.setup
    if not (command and checkout.in_copy and checkout.needs_setup):
        return
    checkout.needs_setup = False
    result = run_unguarded(runtime, command, {"BOUNDLINE_WORKSPACE": str(runtime.layout.home)})
    if result.exit_code != 0:
        checkout.needs_setup = True
        lines = [f"The setup command `{command}` failed in the checkout.", *result.output.splitlines()[-10:]]
        raise suspend(Exit.BAD_INPUT, "setup_failed", "\n".join(lines), "boundline run --in-place")


def run_unguarded(
    runtime: Runtime, command: str, env: Mapping[str, str | None], *, title: str = ""
) -> CommandResult:
    """Run a command as a check would be run. It is never replayed, as its work is in no checkpoint."""
    scope = Scope(runtime, f"setup@{runtime.session.seq}", guarded=False)
    job = Job(
        command=command,
        titled=bool(title),
        stdin="",
        timeout=runtime.settings.max_minutes * 60,
        env=env,
        on_resume="rerun",
    )
    return commands.run(scope.next_effect("run", command, title or f"$ {command}"), job)
