"""How the files stood when a turn began: a commit, and a copy of whatever differed from it."""

import contextlib
import os
import stat
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import attrs

from boundline_core.api import Entry, Original, list_files
from boundline_plugins._shared.git.repository import MOST_FILE_BYTES, RULE_FILE, repository
from boundline_plugins._shared.object_store import ObjectStore, content_of, digest

MOST_BYTES = 200_000_000  # of the copies; of the largest files beyond that, only the size and time are noted
_UNREAD = "unread:"
#: What appears without anybody editing the project.
_IGNORE_PATTERNS = ("__pycache__/", ".coverage", ".DS_Store", "/.claude/worktrees/")
#: Claude Code notes in the first what the user allows, and any run writes the second if it is missing.
_NO_WORK = {".claude/settings.local.json", ".boundline/.gitignore"}


@attrs.frozen(kw_only=True)
class Snapshot:
    commit: str | None
    files: Mapping[str, Entry | None] = attrs.Factory(dict)  # None for one that was deleted
    rules: Mapping[str, str] = attrs.Factory(dict)  # Boundline's own files, even if git ignores them
    time: float | None = attrs.field(default=None, eq=False)  # when it was taken


def copies_in(folder: Path) -> ObjectStore:
    return ObjectStore(folder, sync=False)  # no turn outlasts a power cut


def take(root: Path, copies: Path) -> Snapshot:
    """Note how the files stand, and keep in `copies` those that differ from HEAD."""
    began = time.time()
    with repository(root, None) as git:
        commit = git.commit("HEAD")
        paths = _in_tree(root, [*git.originals(commit), *git.untracked()])
    store, room, files = copies_in(copies), MOST_BYTES, {}
    for size, path in sorted((_size(root / path), path) for path in paths):
        room -= size
        entry, content = _read(root / path, whole=room >= 0)
        files[path] = entry
        if entry and content is not None and entry.digest not in store.sealed():
            store.put(entry.digest, content)
    return Snapshot(commit=commit, files=files, rules=rules_on_disk(root), time=began)


def of_head(root: Path) -> Snapshot:
    """Return the snapshot of the last commit. Rules that were never committed are in force."""
    with repository(root, None) as git:
        commit = git.commit("HEAD")
        committed = git.rules(commit) if commit else {}
    rules = {path: os.fsdecode(content) for path, content in committed.items()}
    return Snapshot(commit=commit, rules=rules_on_disk(root) | rules)


def changes(root: Path, start: Snapshot, copies: Path) -> dict[str, Original | None]:
    """Return the earlier version of each file that is different now, whatever was committed meanwhile."""
    with repository(root, None) as git:
        committed = dict.fromkeys(git.untracked()) | git.originals(start.commit)
    originals = {}
    for path in _in_tree(root, committed.keys() - start.files.keys()):
        if not is_unchanged(root / path, committed[path]):
            originals[path] = committed[path]
    for path, entry in start.files.items():
        if not _holds(root / path, entry):
            originals[path] = _original_of(entry, copies) if entry else None
    return originals


def is_unchanged(file: Path, original: Original | None) -> bool:
    return _holds(file, _entry_of(original))


def edited_rules(root: Path, start: Snapshot) -> list[str]:
    return sorted({path for path, _ in rules_on_disk(root).items() ^ start.rules.items()})


def rules_on_disk(root: Path) -> dict[str, str]:
    rules = {}
    for file in (*root.glob(".boundline/*.toml"), *root.glob(".boundline/guardians/*")):
        path = file.relative_to(root).as_posix()
        if file.is_file() and RULE_FILE.fullmatch(path):
            rules[path] = os.fsdecode(file.read_bytes())
    return rules


def _in_tree(root: Path, paths: Iterable[str]) -> set[str]:
    """Return the paths that count, which leaves out runtime files, evidence and what is ignored."""
    paths = set(paths) - _NO_WORK
    if not paths:
        return paths
    listed = set(list_files(root, _IGNORE_PATTERNS)[0])
    return {path for path in paths if path in listed or not os.path.lexists(root / path)}


def _size(file: Path) -> int:
    return file.lstat().st_size if os.path.lexists(file) else 0


def _holds(file: Path, entry: Entry | None) -> bool:
    return _read(file, whole=not (entry and entry.digest.startswith(_UNREAD)))[0] == entry


def _read(file: Path, *, whole: bool) -> tuple[Entry | None, bytes | None]:
    """Return what is at a path, and its bytes if they were read."""
    if not os.path.lexists(file) or not (file.is_symlink() or file.is_file()):
        return None, None
    status = file.lstat()
    with contextlib.suppress(PermissionError):
        if whole and status.st_size <= MOST_FILE_BYTES:
            content = content_of(file)
            return _entry_of(Original(content, status.st_mode)), content
    return Entry(f"{_UNREAD}{status.st_size}:{status.st_mtime_ns}", status.st_mode), None


def _original_of(entry: Entry, copies: Path) -> Original:
    is_copied = not entry.digest.startswith(_UNREAD)
    return Original(copies_in(copies).get(entry.digest) if is_copied else None, entry.mode)


def _entry_of(original: Original | None) -> Entry | None:
    """Describe a file. Of its permissions, only the executable bit is part of a change."""
    if original is None:
        return None
    content, mode = original
    name = _UNREAD if content is None else digest(content)
    return Entry(name, stat.S_IFMT(mode) | (0o755 if mode & stat.S_IXUSR else 0o644))
