"""Giving a copy git's view of the original: HEAD, refs, remotes, settings, hooks and the index.

The copy is a repository of its own, which only reads the original's objects and is unknown to it.
"""

import json
import os
import shutil
from pathlib import Path

from boundline_core.checkout.copies.files import remove
from boundline_core.checkout.copies.mirror import Mirror, Stamps, copy_as_it_is, statuses
from boundline_core.checkout.git import Git
from boundline_core.checkout.repository import git_folders

_NOT_COPIED = {"objects/", "modules/", "worktrees/", "lfs/", "index.lock", "HEAD.lock", "config.lock"}
#: What linked worktrees have in common. The rest of the main git folder is the main worktree's own.
_COMMON = {"config", "hooks/", "info/", "logs/", "packed-refs", "refs/", "reftable/", "shallow"}


def copy_repository(source: Path, target: Path, stamps: Stamps) -> None:
    """Make `target/.git` show what git sees in the working tree `source`."""
    (own, common), folder = git_folders(source), target / ".git"
    if not (common / "objects").is_dir():  # a stray `.git`, which git ignores too
        remove(str(folder))
        return
    skipped = _NOT_COPIED if own == common else statuses(str(common)).keys() - _COMMON
    mirror = Mirror(
        source=common, target=folder, stamps=stamps, skipped=skipped, kept={"objects/"}, write=copy_as_it_is
    )
    mirror.survey()
    mirror.update()
    if own != common:
        pointers = shutil.ignore_patterns("commondir", "gitdir", "locked", "modules", "*.lock")
        shutil.copytree(own, folder, ignore=pointers, dirs_exist_ok=True)
    (folder / "objects/info").mkdir(parents=True, exist_ok=True)
    (folder / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    _adjust_settings(source, target)


def _adjust_settings(source: Path, target: Path) -> None:
    """Have the settings name the copy as the working tree, and keep those that depend on the old path."""
    file = target / ".git/config"
    own = os.fsdecode(file.read_bytes()) if file.exists() else ""
    included = "".join(f"[include]\n\tpath = {_quoted(path)}\n" for path in _included_by_path(source))
    overrides = "\n[core]\n\tbare = false\n\tfsmonitor = false\n"
    if "worktree" in own.lower():
        overrides += f"\tworktree = {_quoted(str(target))}\n"
    file.unlink(missing_ok=True)
    file.write_bytes(os.fsencode(included + own + overrides))


def _included_by_path(source: Path) -> list[str]:
    """Return the files of settings that apply in `source`, if any does so by an `includeIf`."""
    listed = os.fsdecode(Git(source).output("config", "-z", "--list", "--show-origin", "--name-only") or b"")
    words = listed.split("\0")[:-1]
    if not any(name.startswith("includeif.") for name in words[1::2]):
        return []
    files = [origin.removeprefix("file:") for origin in words[::2] if origin.startswith("file:/")]
    common = git_folders(source)[1]
    return [file for file in dict.fromkeys(files) if not Path(file).is_relative_to(common)]


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
