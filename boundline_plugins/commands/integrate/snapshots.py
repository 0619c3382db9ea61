"""How the files stood when a turn began: a commit, and a copy of whatever differed from it."""

import contextlib
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

import attrs

from boundline_core.api import Entry, Original, list_files
from boundline_plugins._shared.git.repository import MOST_FILE_BYTES, RULE_FILE, repository
from boundline_plugins.commands.integrate import state

MOST_BYTES = 200_000_000  # of the copies; of the largest files beyond that, only the size and time are noted
_UNREAD = "unread:"
#: What appears without anybody editing the project.
_LITTER = ("__pycache__/", ".coverage", ".DS_Store", "/.claude/worktrees/")
_PERMISSIONS = ".claude/settings.local.json"  # Claude Code notes there what the user allows


@attrs.frozen(kw_only=True)
class Snapshot:
    commit: str | None
    files: Mapping[str, Entry | None] = attrs.Factory(dict)  # None for one that was deleted
    rules: Mapping[str, str] = attrs.Factory(dict)  # Boundline's own files, even if git ignores them


def take(root: Path, copies: Path) -> Snapshot:
    with repository(root, None) as git:
        commit = git.commit("HEAD")
        paths = _in_tree(root, [*git.originals(commit), *git.untracked()])
    room, files = MOST_BYTES, {}
    for size, path in sorted((_size(root / path), path) for path in paths):
        room -= size
        files[path], content = _read(root / path, whole=room >= 0)
        if content is not None:
            copy = copies / state.digest(content)
            if not copy.exists():
                state.keep(copy, content)
    return Snapshot(commit=commit, files=files, rules=rules_on_disk(root))


def of_head(root: Path) -> Snapshot:
    """As if it had been taken at the last commit. Rules that were never committed are in force."""
    with repository(root, None) as git:
        commit = git.commit("HEAD")
        committed = git.rules(commit) if commit else {}
    rules = {path: os.fsdecode(content) for path, content in committed.items()}
    return Snapshot(commit=commit, rules=rules_on_disk(root) | rules)


def changes(root: Path, start: Snapshot, copies: Path) -> dict[str, Original | None]:
    """The earlier version of each file that is different now, whatever was committed meanwhile."""
    with repository(root, None) as git:
        found = dict.fromkeys(git.untracked()) | git.originals(start.commit)
    originals = {
        path: found[path]
        for path in _in_tree(root, found.keys() - start.files.keys())
        if not _holds(root / path, _entry_of(found[path]))
    }
    for path, entry in start.files.items():
        if not _holds(root / path, entry):
            originals[path] = _original_of(entry, copies) if entry else None
    return originals


def edited_rules(root: Path, start: Snapshot) -> list[str]:
    return sorted({path for path, _ in rules_on_disk(root).items() ^ start.rules.items()})


def rules_on_disk(root: Path) -> dict[str, str]:
    files = [*root.glob(".boundline/*.toml"), *root.glob(".boundline/guardians/*")]
    named = {file.relative_to(root).as_posix(): file for file in files if file.is_file()}
    return {path: os.fsdecode(file.read_bytes()) for path, file in named.items() if RULE_FILE.fullmatch(path)}


def _in_tree(root: Path, paths: Iterable[str]) -> set[str]:
    """Those that count: no runtime file, evidence or litter."""
    paths = set(paths) - {_PERMISSIONS}
    if not paths:
        return paths
    listed = set(list_files(root, _LITTER)[0])
    return {path for path in paths if path in listed or not os.path.lexists(root / path)}


def _size(file: Path) -> int:
    return file.lstat().st_size if os.path.lexists(file) else 0


def _holds(file: Path, entry: Entry | None) -> bool:
    return _read(file, whole=not (entry and entry.digest.startswith(_UNREAD)))[0] == entry


def _read(file: Path, *, whole: bool) -> tuple[Entry | None, bytes | None]:
    """What is at a path, and its bytes if they were read."""
    if not os.path.lexists(file) or not (file.is_symlink() or file.is_file()):
        return None, None
    status = file.lstat()
    with contextlib.suppress(PermissionError):
        if whole and status.st_size <= MOST_FILE_BYTES:
            content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
            return _entry_of(Original(content, status.st_mode)), content
    return Entry(f"{_UNREAD}{status.st_size}:{status.st_mtime_ns}", status.st_mode), None


def _original_of(entry: Entry, copies: Path) -> Original:
    is_copied = not entry.digest.startswith(_UNREAD)
    return Original((copies / entry.digest).read_bytes() if is_copied else None, entry.mode)


def _entry_of(original: Original | None) -> Entry | None:
    """Of the permissions, only the executable bit is part of a change."""
    if original is None:
        return None
    content, mode = original
    name = _UNREAD if content is None else state.digest(content)
    return Entry(name, stat.S_IFMT(mode) | (0o755 if mode & stat.S_IXUSR else 0o644))
