"""Git hooks that mark the index stale, beside the hooks that the user has.

A shell script gets one more line, and keeps its name, by which some tools know which hook they are.
Any other hook is set aside, and called by a script that takes its place.
"""

import os
import re
import shlex
from pathlib import Path

import click

from boundline_core.api import (
    BoundlineError,
    Git,
    Output,
    command,
    open_workspace,
    require_operator,
    write_atomically,
)

HOOKS = ("post-checkout", "post-commit", "post-merge", "post-rewrite")
STALE_MARK = ".boundline/context-intelligence/stale"
_ASIDE = ".before-boundline"
_TAG = b"# boundline index hooks\n"
_EMPTY = b"#!/bin/sh\n"
_CHAINING = _EMPTY + f'if [ -x "$0{_ASIDE}" ]; then exec "$0{_ASIDE}" "$@"; fi\n'.encode()
_SHELL = re.compile(rb"#!.*[/ ](?:ba|da|k|z)?sh\b[^\r\n]*\n")


@command("install")
def install() -> Output:
    """Have git mark the index stale after a checkout, commit, merge or rebase."""
    return _edit(installing=True)


@command("remove")
def remove() -> Output:
    """Take those lines out again, and leave your own hooks as they were."""
    return _edit(installing=False)


group = click.Group("hooks", commands=[install, remove], help="Have git mark the index stale, or stop it.")


def _edit(*, installing: bool) -> Output:
    require_operator("change git's hooks")
    folder, prefix = _locate(open_workspace().root)
    line = os.fsencode(f"touch {shlex.quote(f'./{prefix}{STALE_MARK}')} 2>/dev/null || true  ") + _TAG
    try:
        changed = [name for name in HOOKS if (_add if installing else _remove)(folder / name, line)]
    except OSError as error:
        message = f"The hooks in {folder} cannot be changed: {error.strerror}."
        again = f"ls -l {shlex.quote(str(folder))}"
        raise BoundlineError(message, code="file_unwritable", next_command=again) from error
    verb, unchanged = ("Added to", "installed already") if installing else ("Removed from", "not installed")
    summary = f"{verb} {', '.join(changed)} in {folder}." if changed else f"The hooks are {unchanged}."
    shared = ["Git tracks that folder, so this shows as a change."] if changed and _is_tracked(folder) else []
    return Output({"folder": str(folder), "installed": installing, "changed": changed}, [summary, *shared])


def _is_tracked(folder: Path) -> bool:
    return bool(Git(folder.parent).output("ls-files", str(folder)))


def _locate(root: Path) -> tuple[Path, str]:
    """The hooks' folder, and the way to the workspace from where git runs them."""
    answer = Git(root).output("rev-parse", "--path-format=absolute", "--git-path", "hooks", "--show-prefix")
    if answer is None:
        message = f"Hooks need git, and it finds no repository in {root}."
        raise BoundlineError(message, code="repository_missing", next_command="git init")
    folder, prefix, *_ = os.fsdecode(answer).split("\n")
    return Path(folder), prefix


def _add(hook: Path, line: bytes) -> bool:
    hook.parent.mkdir(exist_ok=True)
    is_own_file = not hook.is_symlink() and os.access(hook, os.X_OK)
    script = hook.read_bytes() if is_own_file else b""
    if line in script:
        return False
    if _SHELL.match(script):
        mode = hook.stat().st_mode & 0o777
    elif os.path.lexists(hook):
        os.link(hook, f"{hook}{_ASIDE}", follow_symlinks=False)  # unlike a rename, it overwrites nothing
        script, mode = _CHAINING, 0o755
    else:
        script, mode = _EMPTY, 0o755
    write_atomically(hook, script.replace(b"\n", b"\n" + line, 1), mode=mode)
    return True


def _remove(hook: Path, line: bytes) -> bool:
    if not hook.is_file() or line not in (script := hook.read_bytes()):
        return False
    rest, aside = script.replace(line, b""), hook.with_name(hook.name + _ASIDE)
    if rest == _CHAINING and os.path.lexists(aside):
        aside.replace(hook)
    elif rest in (_EMPTY, _CHAINING):
        hook.unlink()
    else:
        write_atomically(hook, rest, mode=hook.stat().st_mode & 0o777)
    return True
