"""Preparing a new clone's environment with the repository's own installers."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.api import (
    BoundlineError,
    Command,
    Environment,
    Exit,
    Git,
    Install,
    Services,
    Workspace,
    git_folders,
    list_files,
    printable,
)
from boundline_plugins._shared.runners.environment import missing_program

_MOST_SECONDS = 30 * 60  # for each install
_LAST_LINES = 20
_UNTRACKED = "??"


def installs_for(workspace: Workspace) -> list[Install]:
    """Return what a new clone needs. Its files are only read, and it need not be initialised."""
    plugins, disabled = workspace.plugins(), workspace.rules().settings.disable
    files = sorted(list_files(workspace.root)[0])
    installs: list[Install] = []
    for name in plugins.names(Environment.kind):
        if f"{Environment.kind}.{name}" not in disabled:
            environment = plugins.get(Environment, name)
            with plugins.blame(environment):
                installs += environment.fresh_installs(workspace.root, files)
    return [each for each in installs if each.command]


def describe(install: Install, root: Path) -> str:
    """Return the line that the operator is asked to trust. It is the same for every clone."""
    return printable(_shell_line(install, root)).replace("\n", "\\n")


def install(workspace: Workspace, installs: Sequence[Install]) -> None:
    """Run the installs as checks are run, and leave nothing for `git status` to show."""
    if not installs:
        return
    for each in installs:
        _require_ready(each, workspace.root)
    workspace.require_trust("pass_env", "boundline run --trust")  # the repository must not pick its secrets
    with (
        _keeping_status(workspace.root),
        workspace.visit(only=True, recorded=False) as visitor,
        visitor.services(workspace.plugins().get(Command, "queue")) as services,
    ):
        for each in installs:
            _run(each, services)


def _shell_line(install: Install, root: Path) -> str:
    folder = os.path.relpath(install.folder, root)
    return install.command if folder == "." else f"(cd {shlex.quote(f'./{folder}')} && {install.command})"


def _require_ready(install: Install, root: Path) -> None:
    if install.target and not install.target.resolve().is_relative_to(root):
        raise _failure(install, root, f"cannot run: {install.target.name} is a link out of the clone.")
    if program := missing_program(root, install.command, os.path.relpath(install.folder, root)):
        raise _failure(install, root, f"cannot start: {program} is not on the PATH. Install it.")


def _run(install: Install, services: Services) -> None:
    line = _shell_line(install, services.root)
    try:
        result = services.effects.run(
            line, env=install.variables, timeout=_MOST_SECONDS, on_resume="rerun", trusted=True
        )
    except OSError as error:
        raise _failure(install, services.root, f"cannot start: {error}.") from error
    if result.exit_code == 0:
        return
    if result.exit_code is None:
        problem = f"was stopped after {_MOST_SECONDS / 60:g} minutes."
    else:
        problem = f"failed with exit status {result.exit_code}."
    if services.settings.sandbox:
        problem += " Like the checks, an install runs in the sandbox, which has no network by default."
    lines = [f"  {each}" for each in result.output.strip().splitlines()[-_LAST_LINES:]]
    raise _failure(install, services.root, "\n".join([problem, *lines]))


def _failure(install: Install, root: Path, problem: str) -> BoundlineError:
    line = describe(install, root)
    message = f"The install `{line}` {problem}"
    return BoundlineError(message, code="install_failed", next_command=line, exit_code=Exit.REJECTED)


@contextlib.contextmanager
def _keeping_status(root: Path) -> Iterator[None]:
    """Afterwards, have git ignore the files that were made, and put back the tracked ones that changed."""
    git = Git(root, env={"GIT_LITERAL_PATHSPECS": "1"}, settings={"core.hooksPath": os.devnull})
    before = _status(git)
    try:
        yield
    finally:
        new = {path: state for path, state in _status(git).items() if path not in before}
        if changed := [path for path, state in new.items() if state != _UNTRACKED]:
            options = ("--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
            git.run("restore", *options, stdin=os.fsencode("\0".join(changed)))
        if created := [path for path, state in new.items() if state == _UNTRACKED]:
            _exclude(root, created)


def _status(git: Git) -> dict[str, str]:
    output = git.output("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    return {entry[3:]: entry[:2] for entry in os.fsdecode(output or b"").split("\0")[:-1]}


def _exclude(root: Path, paths: Sequence[str]) -> None:
    file = git_folders(root)[1] / "info/exclude"
    file.parent.mkdir(exist_ok=True)
    patterns = [re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in paths]
    with file.open("ab") as stream:
        stream.write(os.fsencode("".join(f"\n/{pattern}" for pattern in patterns) + "\n"))
