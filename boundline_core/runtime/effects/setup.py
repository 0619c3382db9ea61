"""The operator's `setup` command, which gives a checkout whatever no plugin has."""

from __future__ import annotations

from typing import TYPE_CHECKING

from boundline_core.errors import Exit, suspend
from boundline_core.runtime.effects import commands
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.effects.launch import Job

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def set_up_copy(runtime: Runtime) -> None:
    """Run the command, if the copy has been brought up to date since it last ran."""
    checkout, command = runtime.checkout, runtime.settings.setup
    if not (command and checkout.in_copy and checkout.needs_setup):
        return
    checkout.needs_setup = False
    effect = Scope(runtime, f"setup@{runtime.session.seq}", guarded=False).next_effect(
        "run", command, f"$ {command}"
    )
    job = Job(
        command=command,
        titled=False,
        stdin="",
        timeout=runtime.settings.max_minutes * 60,
        env={"BOUNDLINE_WORKSPACE": str(runtime.layout.home)},
        on_resume="rerun",
    )
    result = commands.run(effect, job)
    if result.exit_code != 0:
        checkout.needs_setup = True
        lines = [f"The setup command `{command}` failed in the checkout.", *result.output.splitlines()[-10:]]
        raise suspend(Exit.BAD_INPUT, "setup_failed", "\n".join(lines), "boundline run --in-place")
