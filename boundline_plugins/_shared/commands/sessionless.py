"""What the commands share that look at a change with no session: `check`, `review` and `judge`."""

import contextlib
import itertools
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import click

from boundline_core.api import BoundlineError, Exit, Finding, Services, Verdict, Visitor, Workspace
from boundline_plugins._shared.git.comparison import Comparison, compare
from boundline_plugins._shared.git.repository import repository
from boundline_plugins._shared.secrets.patterns import masked

Function = Callable[..., Any]
WORST_FIRST = ("blocker", "risk", "warning", "observation")


def _options(*options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Combine several of click's decorators into one."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


trust_option = click.option(
    "--trust", is_flag=True, help="Run the commands that the configuration names, without asking first."
)
checking_options = _options(
    click.option("--check", "checks", metavar="CMD", multiple=True, help="Replaces the configured checks."),
    click.option("--allow-old-failures", is_flag=True, help="Tolerate tests that failed before the change."),
    click.option("--sandbox", is_flag=True, help="Run commands inside bubblewrap."),
    trust_option,
)
change_options = _options(
    click.option("--base", metavar="REF", help="Judge all since the merge base with REF, by REF's rules."),
    click.option(
        "--new-rules", is_flag=True, help="Use the rules on disk, even where the change edits them."
    ),
)
budget_options = _options(
    click.option("--max-tokens", metavar="N", type=click.IntRange(1), help="The budget of tokens."),
    click.option(
        "--max-cost", metavar="DOLLARS", type=click.FloatRange(0, min_open=True), help="The budget of money."
    ),
    click.option("--max-calls", metavar="N", type=click.IntRange(1), help="The budget of calls to models."),
)


def compared(
    workspace: Workspace,
    base: str | None,
    *,
    tracked: bool = False,
    new_rules: bool,
    outputs: Sequence[Path] = (),
) -> Comparison:
    with repository(workspace.root, os.environ.get("GIT_INDEX_FILE")) as git:
        return compare(git, base, tracked=tracked, new_rules=new_rules, outputs=outputs)


def visit(
    workspace: Workspace, comparison: Comparison, flags: dict[str, Any], *, only: bool
) -> contextlib.AbstractContextManager[Visitor]:
    return workspace.visit(
        comparison.originals, rules=comparison.rules, left_out=comparison.left_out, only=only, **given(flags)
    )


def require_change(services: Services, comparison: Comparison) -> None:
    if services.change().files:
        return
    cause, next_command = "there is no file", "git status"
    if comparison.commit:
        cause = f"no file differs from {comparison.title}. For commits, add --base and what they start from"
        next_command = "git log --oneline"
    message = f"There is nothing to {click.get_current_context().command.name}: {cause}."
    raise BoundlineError(message, code="nothing_changed", next_command=next_command)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the settings among these, at any depth, that the user gave a value for."""
    settings = {}
    for key, flag in flags.items():
        value = given(flag) if isinstance(flag, dict) else flag
        if value:
            settings[key] = value
    return settings


@contextlib.contextmanager
def advising() -> Iterator[None]:
    """Have an error suggest this command in place of `run`. After a pause, it is the line as it was typed."""
    context = click.get_current_context()
    try:
        yield
    except BoundlineError as error:
        words = context.obj if error.exit_code is Exit.PAUSED else [str(context.command.name)]
        for flag in re.findall(r"--max-\w+", error.next_command):  # the new value takes the place of the old
            pairs = itertools.pairwise(["", *words])
            words = [word for before, word in pairs if flag not in (before, word.partition("=")[0])]
        line = f"boundline {shlex.join(words)}"
        error.next_command = re.sub(r"^boundline (run|check)\b", lambda _: line, error.next_command)
        if error.code == "plugin_broken":
            error.exit_code = Exit.PAUSED
        raise


def goal_behind(workspace: Workspace, paths: Iterable[str] | None) -> str | None:
    """Return the current session's goal, if its work is among these paths. None stands for its plan."""
    with contextlib.suppress(BoundlineError):  # there is no workspace, or its session is damaged
        status = workspace.status()
        return status.goal if paths is None or set(paths) & set(status.changed) else None
    return None


def without_secrets(finding: Finding) -> Finding:
    """Mask a finding, as what a test or a command printed may end up in a public log."""
    return attrs.evolve(finding, message=masked(finding.message), detail=masked(finding.detail))


def proof_of(verdict: Verdict) -> str:
    return f"{verdict.proof}: {verdict.grounds}" if verdict.grounds else verdict.proof
