"""Giving a copy git's view of the original: HEAD, refs, remotes, settings, hooks and the index.

The copy is a repository of its own, which only reads the original's objects and is unknown to it.
"""

import json
import os
from pathlib import Path

from boundline_core.api import Git, git_folders, read_head
from boundline_plugins.services.copies.files import remove, statuses, writable
from boundline_plugins.services.copies.mirror import Mirror, Stamps

#: Git and git-lfs read the original's objects as alternates. A submodule gets a `.git` of its own.
_NOT_COPIED = {"objects/", "lfs/", "modules/", "worktrees/", "commondir", "gitdir", "locked", "gc.pid"}
#: What linked worktrees have in common. The rest of the main git folder is the main worktree's own.
_COMMON = {"config", "hooks/", "info/", "logs/", "packed-refs", "refs/", "reftable/", "shallow"}
_NOT_COMMON = {"info/sparse-checkout", "logs/HEAD", "refs/bisect/", "refs/rewritten/", "refs/worktree/"}
#: No daemon or housekeeping is to outlive a command in the copy.
_OVERRIDES = (
    "\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[core]\n\tbare = false\n\tfsmonitor = false\n"
)


def copy_repository(source: Path, target: Path, stamps: Stamps) -> None:
    """Make `target/.git` show what git sees in the working tree `source`."""
    with writable(target, ""):
        if not os.access(source / ".git", os.R_OK) or not os.path.isdir(git_folders(source)[1] / "objects"):
            remove(f"{target}/.git")  # a stray one, which git ignores too
            return
        own, common = git_folders(source)
        folder = target / ".git"
        if own == common:
            _mirror(common, folder, stamps, set())
        else:
            names = {name.rstrip("/") for name in statuses(str(common))}
            mains = {name + end for name in names for end in ("", "/")} - _COMMON
            _mirror(common, folder, stamps, mains | _NOT_COMMON)
            _mirror(own, folder, {}, {"reftable/"}, only_adds=True)

    with writable(folder, "objects/info/"):
        (folder / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
        _adjust_settings(source, target, common)
    if own != common and (own / "reftable").is_dir():  # the common tables have the main worktree's HEAD
        head, git = read_head(source), Git(target, settings={"core.hooksPath": os.devnull})
        if head.branch:
            git.run("symbolic-ref", "HEAD", f"refs/heads/{head.branch}")
        else:
            git.run("update-ref", "--no-deref", "HEAD", str(head.commit))


def _mirror(
    source: Path, target: Path, stamps: Stamps, skipped: set[str], *, only_adds: bool = False
) -> None:
    """Copy a git folder. Where it links to another's refs or settings, the copy gets those themselves."""
    names = set(statuses(str(source)))
    mirror = Mirror(
        source=source,
        target=target,
        stamps=stamps,
        skipped=skipped | _NOT_COPIED | {name for name in names if name.endswith(".lock")},
        followed={name for name in names if (source / name).is_symlink()} - {"HEAD"},
        only_adds=only_adds,
    )
    mirror.survey()
    mirror.update()


def _adjust_settings(source: Path, target: Path, common: Path) -> None:
    """Have the settings name the copy as the working tree, and keep those that depend on the old path."""
    names, files = _settings_in(source)
    overrides = _OVERRIDES
    if "core.worktree" in names or not names:  # git lists none in a repository that it distrusts
        overrides += f"\tworktree = {_quoted(str(target))}\n"
    included = ""
    if any(name.startswith("includeif.") for name in names):
        outer = [file for file in files if not Path(file).is_relative_to(common)]
        included = "".join(f"[include]\n\tpath = {_quoted(file)}\n" for file in outer)

    _surround(target / ".git/config", included, overrides)
    if (own := target / ".git/config.worktree").exists():
        _surround(own, "", overrides)


def _settings_in(source: Path) -> tuple[set[str], list[str]]:
    """Return the names of the settings that apply in a working tree, and the files that have them."""
    listed = os.fsdecode(Git(source).output("config", "-z", "--list", "--show-origin", "--name-only") or b"")
    words = listed.split("\0")[:-1]
    files = [origin.removeprefix("file:") for origin in words[::2] if origin.startswith("file:/")]
    return set(words[1::2]), list(dict.fromkeys(files))


def _surround(file: Path, before: str, after: str) -> None:
    content = file.read_bytes().removeprefix(b"\xef\xbb\xbf") if file.exists() else b""
    file.unlink(missing_ok=True)
    file.write_bytes(os.fsencode(before) + content + os.fsencode(after))


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
