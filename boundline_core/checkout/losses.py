"""Noticing that a command has deleted or overwritten something of the user's that no checkpoint holds."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.git import Git
from boundline_core.checkout.repository import worktrees_inside
from boundline_core.records.inventory import Inventory
from boundline_core.records.tree import Edit, is_folder, outside

_REPLACEABLE = ("*.log", "*cache/", "build/", "dist/", "coverage/", ".coverage")  # and the runners' litter


def take_inventory(checkout: Checkout, saved: Collection[str]) -> Inventory | None:
    """List what a command could destroy, less the `saved` files. From a copy, that is only what is shared."""
    home, now = checkout.layout.home, time.time_ns()
    if checkout.in_copy:
        shared = [f"{path}/" if (home / path).is_dir() else path for path in checkout.copy.shared]
        if not shared:
            return None
        return Inventory(time_ns=now, files=_counts(checkout, shared, now), histories={}, worktrees=())

    histories = {}
    for folder in ["", *filter(is_folder, checkout.disk.folders.files)]:
        if (home / folder / ".git").is_dir() and (commit := _commit(home / folder / ".git", "HEAD")):
            histories[f"{folder}.git/"] = commit
    ignored = sorted(checkout.session.left_out.difference(saved, checkout.session.by_products))
    return Inventory(
        time_ns=now,
        files=_counts(checkout, ignored, now),
        histories=histories,
        worktrees=tuple(path for path in worktrees_inside(home) if (home / path).is_dir()),
    )


def lost_since(checkout: Checkout, inventory: Inventory | None, edits: Mapping[str, Edit]) -> tuple[str, ...]:
    """Return the places that have lost something. `edits` are the command's, and tell of large files."""
    if inventory is None:
        return ()
    home = checkout.layout.home
    untouched = _counts(checkout, inventory.files, inventory.time_ns)
    lost = [place for place, count in inventory.files.items() if untouched.get(place, 0) < count]
    lost += [folder for folder, commit in inventory.histories.items() if not _commit(home / folder, commit)]
    for path in inventory.worktrees:  # its owner would have had git remove it
        if not (home / path).is_dir() and path in worktrees_inside(home):
            lost.append(path)
    for path, edit in edits.items() if not checkout.in_copy else ():
        is_workers_own = path in checkout.session.ledger.by_path
        if edit.before and not edit.before.is_protected and not is_workers_own:
            lost.append(path)
    return tuple(sorted(lost))


def _commit(git_folder: Path, name: str) -> str:
    """Return the id of a commit, or nothing if that repository does not have it."""
    if not git_folder.is_dir():
        return ""
    found = Git(git_folder).output("--git-dir=.", "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
    return (found or b"").decode().strip()


def _counts(checkout: Checkout, places: Collection[str], time_ns: int) -> dict[str, int]:
    """Count each place's files that have not changed since then, less those that can be made again."""
    if not places:
        return {}
    from pathspec import GitIgnoreSpec

    home = checkout.layout.home
    replaceable = GitIgnoreSpec.from_lines([*_REPLACEABLE, *checkout.litter])
    worktrees = worktrees_inside(home)

    def is_skipped(path: str) -> bool:
        return path in worktrees or replaceable.match_file(path)

    counts = {place: _count(home, place, time_ns, is_skipped) for place in outside(places, worktrees)}
    return {place: count for place, count in counts.items() if count}


def _count(root: Path, place: str, time_ns: int, is_skipped: Callable[[str], bool]) -> int:
    count, pending = 0, [place]
    while pending:
        if is_skipped(path := pending.pop()):
            continue
        with contextlib.suppress(OSError):
            if is_folder(path):
                for entry in list(os.scandir(f"{root}/{path}")):
                    pending.append(path + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else ""))
            elif os.lstat(f"{root}/{path}").st_ctime_ns <= time_ns:
                count += 1
    return count
