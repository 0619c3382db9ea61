"""Working towards a new branch: starting from a commit, and handing the result to the user's repository."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

from boundline_core.checkout import writes
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.git import Git
from boundline_core.checkout.repository import read_head
from boundline_core.errors import BoundlineError
from boundline_core.layout import FOLDER
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit


def require_new_branch(workspace: Path, name: str) -> None:
    """Raise unless a branch of this name could be made from HEAD."""
    git, again = Git(workspace), "boundline run --branch NAME"
    if not read_head(workspace).commit:
        message = "A branch starts from a commit, and the workspace has none."
        raise BoundlineError(message, code="branch_refused", next_command="git commit")
    if name.startswith("-") or name == "HEAD" or git.run("check-ref-format", f"refs/heads/{name}").returncode:
        raise BoundlineError(
            f"{name!r} cannot be a branch's name.", code="branch_refused", next_command=again
        )
    branches = git.output("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/") or b""
    for other in os.fsdecode(branches).split():
        if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/"):
            raise BoundlineError(
                f"The branch {other} exists already.", code="branch_refused", next_command=again
            )


def start_branch(checkout: Checkout, name: str, head: Head, spared: Collection[str]) -> None:
    """Put the copy on a new branch at a commit, with no uncommitted file but the `spared`."""
    disk, git = checkout.disk, _git_of_copy(checkout)
    wanted = {path: disk.entry(path) for path in spared}
    for path, entry in wanted.items():
        if entry and entry.is_protected:
            checkout.snapshots.put(disk.content(path))

    for operation in ("rebase", "am", "cherry-pick") if read_head(checkout.root).operation else ():
        git.run(operation, "--quit")
    restart_branch(checkout, name, head, "--hard")
    kept = f"{FOLDER}/", *checkout.litter, *(f"/{path}" for path in checkout.copy.shared)
    git.run("clean", "--force", "-d", "--quiet", *(f"--exclude={pattern}" for pattern in kept))

    edits = {path: Edit(disk.entry(path), entry) for path, entry in wanted.items()}
    checkout.apply(
        writes.with_folders(disk, {path: edit for path, edit in edits.items() if edit.is_protected})
    )


def restart_branch(checkout: Checkout, name: str, head: Head, mode: str = "--mixed") -> None:
    """Make the copy's HEAD the named branch, at a commit. By default, its files stay as they are."""
    git = _git_of_copy(checkout)
    git.run("symbolic-ref", "HEAD", f"refs/heads/{name}")
    _require(git.run("reset", mode, "--quiet", "--no-recurse-submodules", str(head.commit)), f"start {name}")


def publish_branch(workspace: Path, copy: Path, name: str, commit: str) -> None:
    """Bring a commit from the copy into the user's repository, as a branch that must not exist yet."""
    git = Git(
        workspace, settings={"protocol.file.allow": "always", "gc.auto": "0", "maintenance.auto": "false"}
    )
    options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
    _require(git.run("fetch", *options, str(copy), "HEAD"), "fetch the commit")
    _require(git.run("update-ref", "-m", "boundline", f"refs/heads/{name}", commit, ""), f"make {name}")


def _git_of_copy(checkout: Checkout) -> Git:
    """Return git in the copy. Should that have lost its `.git`, it finds no repository above the pool."""
    ceiling = {"GIT_CEILING_DIRECTORIES": str(checkout.copy.folder / "files")}
    return Git(checkout.copy.top, env=ceiling, settings={"core.hooksPath": os.devnull})


def _require(done: subprocess.CompletedProcess[bytes], purpose: str) -> None:
    if done.returncode:
        message = f"Git could not {purpose}: {done.stderr.decode(errors='replace').strip()}"
        raise BoundlineError(message, code="branch_refused", next_command="boundline run --branch NAME")
