"""Working towards a new branch: starting from a commit, and handing the result to the user's repository."""

import contextlib
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from boundline_core.checkout import writes
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.git import Git
from boundline_core.checkout.merging import Conflict, merge_entries
from boundline_core.checkout.repository import read_head
from boundline_core.errors import BoundlineError
from boundline_core.layout import FOLDER
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit, files_in

GITLINK = "160000"  # the mode of a submodule in git's index
_ANOTHER = "boundline run --branch NAME"


def require_commit(workspace: Path) -> None:
    if not read_head(workspace).commit:
        message = "A branch starts from a commit, and the workspace has none."
        raise BoundlineError(message, code="branch_refused", next_command="git commit")


def require_branch_name(workspace: Path, name: str) -> None:
    is_reserved = name.startswith("-") or name == "HEAD"
    if is_reserved or Git(workspace).run("check-ref-format", f"refs/heads/{name}").returncode:
        raise BoundlineError(
            f"{name!r} cannot be a branch's name.", code="branch_refused", next_command=_ANOTHER
        )


def require_new_branch(workspace: Path, name: str, own: str | None = None) -> str:
    """Raise unless a branch of this name could be made from HEAD, or has only the `own` commit to replace.

    Return the commit that it has now, if any.
    """
    require_commit(workspace)
    require_branch_name(workspace, name)
    form = "--format=%(refname:lstrip=2) %(objectname) %(if)%(worktreepath)%(then)used%(else)idle%(end)"
    for line in os.fsdecode(Git(workspace).output("for-each-ref", form, "refs/heads/") or b"").splitlines():
        other, commit, use = line.split()
        if (other, commit, use) == (name, own, "idle"):
            return commit
        if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/"):
            cause = "has other commits by now, or is checked out" if own else "exists already"
            raise BoundlineError(f"The branch {other} {cause}.", code="branch_refused", next_command=_ANOTHER)
    return ""


def start_branch(checkout: Checkout, name: str, head: Head, landed: Mapping[str, Edit]) -> dict[str, Edit]:
    """Put the copy on a new branch at a commit, with no uncommitted edit but those that have `landed`.

    Return the edits that take the user's earlier ones out of the base of those files.
    """
    disk, git = checkout.disk, _git_of_copy(checkout)
    wanted = {path: disk.entry(path) for path in landed}
    for path, entry in wanted.items():
        if entry and entry.is_protected:
            checkout.snapshots.put(disk.content(path))

    for operation in ("rebase", "am", "cherry-pick") if read_head(checkout.root).operation else ():
        git.run(operation, "--quit")
    restart_branch(checkout, name, head)
    _clean(checkout, checkout.copy.top, ".")  # while the user's own ignore rules still apply
    restart_branch(checkout, name, head, "--hard")
    # A reset spares the files whose edits git was told to overlook.
    flagged = [
        line[2:] for line in (git.output("ls-files", "-z", "-v") or b"").split(b"\0") if line[:1] in b"Ssh"
    ]
    present = [path for path in flagged if path and (checkout.copy.top / os.fsdecode(path)).is_file()]
    git.run(
        "checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin", stdin=b"\0".join(present)
    )
    _reset_submodules(checkout, checkout.copy.top)

    to_base = {}
    for path, edit in files_in(landed).items():
        committed = disk.entry(path)
        if committed and committed.is_protected and committed not in (edit.before, wanted[path]):
            checkout.snapshots.put(disk.content(path))
            with contextlib.suppress(Conflict):  # the commit is refused then
                wanted[path] = merge_entries(checkout.snapshots, edit.before, wanted[path], committed)
                to_base[path] = Edit(edit.before, committed)

    edits = {path: Edit(disk.entry(path), entry) for path, entry in wanted.items()}
    checkout.apply(
        writes.with_folders(disk, {path: edit for path, edit in edits.items() if edit.is_protected})
    )
    return to_base


def clean_beside_workspace(checkout: Checkout, head: Head) -> None:
    """Give the rest of the repository the files of a commit, if the workspace is a folder in it."""
    top = checkout.copy.top
    if checkout.copy.root != top:
        beside = ".", f":(exclude,literal){checkout.copy.root.relative_to(top)}"
        git = _git_of_copy(checkout)
        git.run("restore", f"--source={head.commit}", "--staged", "--worktree", "--", *beside)
        _clean(checkout, top, *beside)


def _clean(checkout: Checkout, repository: Path, *pathspecs: str) -> None:
    """Delete the untracked files of a repository in the copy, but for ignored and shared ones."""
    copy, git = checkout.copy, _git_of_copy(checkout, repository)
    shared = [f"/{os.path.relpath(copy.root / path, repository)}" for path in copy.shared]
    excludes = [f"--exclude={pattern}" for pattern in (f"{FOLDER}/", *checkout.litter, *shared)]
    listed = git.output("ls-files", "-z", "--others", "--exclude-standard", *excludes, "--", *pathspecs)
    git.run("clean", "--force", "-d", "--quiet", *excludes, "--", *pathspecs)
    copy.worker.excuse_deletions(repository / path for path in os.fsdecode(listed or b"").split("\0")[:-1])


def _reset_submodules(checkout: Checkout, repository: Path) -> None:
    """Give each submodule in the copy the files of the commit that its parent records."""
    if not (repository / ".gitmodules").exists():
        return
    for line in os.fsdecode(
        _git_of_copy(checkout, repository).output("ls-files", "-z", "--stage") or b""
    ).split("\0")[:-1]:
        details, _, path = line.partition("\t")
        mode, commit, _ = details.split()
        folder = repository / path
        if mode == GITLINK and (folder / ".git").is_dir() and folder.resolve() == repository.resolve() / path:
            git = _git_of_copy(checkout, folder)
            git.run("reset", "--mixed", "--quiet", "--no-recurse-submodules", commit)
            _clean(checkout, folder, ".")
            git.run("reset", "--hard", "--quiet", "--no-recurse-submodules")
            _reset_submodules(checkout, folder)


def restart_branch(checkout: Checkout, name: str, head: Head, mode: str = "--mixed") -> None:
    """Make the copy's HEAD the named branch, at a commit. By default, its files stay as they are."""
    git = _git_of_copy(checkout)
    git.run("symbolic-ref", "HEAD", f"refs/heads/{name}")
    _require(git.run("reset", mode, "--quiet", "--no-recurse-submodules", str(head.commit)), f"start {name}")


def publish_branch(workspace: Path, copy: Path, name: str, commit: str, replaced: str = "") -> None:
    """Bring a commit from the copy into the user's repository, as a new branch or in place of one commit."""
    git = Git(
        workspace, settings={"protocol.file.allow": "always", "gc.auto": "0", "maintenance.auto": "false"}
    )
    options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
    _require(git.run("fetch", *options, str(copy), "HEAD"), "fetch the commit")
    _require(git.run("update-ref", "-m", "boundline", f"refs/heads/{name}", commit, replaced), f"make {name}")


def _git_of_copy(checkout: Checkout, repository: Path | None = None) -> Git:
    """Return git in the copy. Should that have lost its `.git`, it finds no repository above the pool."""
    ceiling = {"GIT_CEILING_DIRECTORIES": str(checkout.copy.folder / "files")}
    return Git(repository or checkout.copy.top, env=ceiling, settings={"core.hooksPath": os.devnull})


def _require(done: subprocess.CompletedProcess[bytes], purpose: str) -> None:
    if done.returncode:
        message = f"Git could not {purpose}: {done.stderr.decode(errors='replace').strip()}"
        raise BoundlineError(message, code="branch_refused", next_command=_ANOTHER)
