"""Where a working tree's repository lies, and where its HEAD stands."""

import os
from pathlib import Path

from boundline_core.checkout.git import Git
from boundline_core.records.head import Head

#: How git notes an operation that is unfinished: with a file or folder of its own, or else with a ref.
_FILES = {
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "A rebase",
    "rebase-merge": "A rebase",
    "sequencer": "A cherry-pick or revert",
    "BISECT_LOG": "A bisection",
}
_REFS = {"MERGE_HEAD": "A merge", "CHERRY_PICK_HEAD": "A cherry-pick", "REVERT_HEAD": "A revert"}


def top_of(workspace: Path) -> Path:
    """Return the top of the repository that a workspace is part of, or else the workspace."""
    if (workspace / ".git").exists() or not Git.is_installed():
        return workspace
    git = Git(workspace)
    if git.run("check-ignore", "--quiet", ".").returncode != 1:  # it is in none, or in one that ignores it
        return workspace
    return Path(
        os.fsdecode(git.output("rev-parse", "--show-toplevel") or b"").removesuffix("\n") or workspace
    )


def prefix_of(folder: Path, top: Path) -> str:
    """Return the way from `top` to a folder in it. That is empty, or ends in a slash."""
    return "".join(f"{name}/" for name in folder.relative_to(top).parts)


def commit_of(folder: Path, name: str) -> str:
    """Return the commit that a ref such as HEAD names, or nothing if there is none."""
    return (Git(folder).output("rev-parse", "--quiet", "--verify", name) or b"").decode().strip()


def git_folders(top: Path) -> tuple[Path, Path]:
    """Return a working tree's own git folder, and the one that it has in common with its worktrees."""
    own = top / ".git"
    if own.is_file():
        own = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
    pointer = own / "commondir"
    common = own / os.fsdecode(pointer.read_bytes()).strip() if pointer.is_file() else own
    return own.resolve(), common.resolve()


def worktrees_inside(folder: Path) -> list[str]:
    """Return the other working trees of its repository that lie inside a folder."""
    top = next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)
    found = []
    for pointer in git_folders(top)[1].glob("worktrees/*/gitdir"):
        other = (pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve().parent
        if other != folder and other.is_relative_to(folder):
            found.append(f"{other.relative_to(folder)}/")
    return found


def read_head(folder: Path) -> Head:
    """Return where git stands in a folder. Outside a repository, all of it is None."""
    top = top_of(folder)
    if not (top / ".git").exists():
        return Head()
    git, names = Git(top), ["HEAD", *_REFS]
    answers = git.output("cat-file", "--batch-check", stdin="\n".join(names).encode()) or b""
    commits = {}
    for name, answer in zip(names, answers.decode().splitlines(), strict=False):
        if not answer.endswith(" missing"):
            commits[name] = answer.partition(" ")[0]

    own = git_folders(top)[0]
    operations = [operation for name, operation in _FILES.items() if (own / name).exists()]
    operations += [operation for name, operation in _REFS.items() if name in commits]
    branch = os.fsdecode(git.output("symbolic-ref", "--quiet", "HEAD") or b"").strip()
    return Head(
        branch=branch.removeprefix("refs/heads/") or None,
        commit=commits.get("HEAD"),
        operation=next(iter(operations), None),
    )
