"""Which workspaces are one project: the same folder in each working tree of a repository."""

import os
from pathlib import Path


def same_project(workspace: Path) -> list[Path]:
    """Return this workspace and its counterparts, the main working tree's first.

    A linked worktree counts only if it and the repository name each other, which no clone can bring about.
    """
    top = next((each for each in (workspace, *workspace.parents) if (each / ".git").exists()), None)
    if top is None:
        return [workspace]
    linked = _named_in(top / ".git", "gitdir:")
    tops = _working_trees(linked.parent.parent if linked else top / ".git")
    if top not in tops:
        return [workspace]
    return [each / workspace.relative_to(top) for each in tops]


def _working_trees(git_folder: Path) -> list[Path]:
    tops = [git_folder.parent] if git_folder.name == ".git" else []  # a bare repository has no main one
    for entry in sorted(git_folder.glob("worktrees/*")):
        link = _named_in(entry / "gitdir")
        if link and _named_in(link, "gitdir:") == entry:
            tops.append(link.parent)
    return tops


def _named_in(file: Path, prefix: str = "") -> Path | None:
    """Return the path that one of git's pointer files holds."""
    try:
        named = file.parent / os.fsdecode(file.read_bytes()).removeprefix(prefix).strip()
        return named.parent.resolve() / named.name
    except (OSError, ValueError, RuntimeError):
        return None
