"""Making the disk hold stored content, in an order that a failure or a crash can take back."""

import contextlib
import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from boundline_core.checkout.disk import Disk
from boundline_core.errors import EffectError
from boundline_core.records.tree import Edit, Entry, files_in, is_folder, parents, same_content
from boundline_core.storage import draft_of, write_atomically

os.umask(_UMASK := os.umask(0o022))  # it cannot be read without being set
NEW_FILE = stat.S_IFREG | 0o666 & ~_UMASK
_NEW_FOLDER = Entry("", stat.S_IFDIR | 0o777 & ~_UMASK)

Read = Callable[[str], bytes]


def missing_folders(disk: Disk, edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """The folders that `edits` call for, and neither find nor make."""
    needed = _needed(edits) - edits.keys()
    return {folder: Edit(None, _NEW_FOLDER) for folder in sorted(needed) if not disk.entry(folder)}


def with_folders(disk: Disk, edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """`edits`, and the folders that they call for or leave empty."""
    edits = {**edits, **missing_folders(disk, edits)}
    for folder in sorted(
        {parent for path in edits for parent in parents(path)} - _needed(edits), reverse=True
    ):
        if entry := disk.entry(folder):
            inside = (f"{folder}{each.name}" for each in (disk.root / folder).iterdir())
            if all(path in edits or f"{path}/" in edits for path in inside):
                edits[folder] = Edit(entry, None)
    return edits


def apply(disk: Disk, edits: Mapping[str, Edit], read: Read) -> None:
    """Make these edits. Nothing is deleted until all is written, except what stands in the way."""
    made = {path: edit.after for path, edit in sorted(edits.items()) if edit.after}
    gone = sorted(edits.keys() - made.keys(), reverse=True)
    in_the_way = _in_the_way(gone, made)

    for path in sorted(filter(is_folder, edits)):  # a read-only folder would refuse all that follows
        if entry := disk.entry(path):
            (disk.root / path).chmod(stat.S_IMODE(entry.mode) | stat.S_IRWXU)
    for path in gone:
        if path in in_the_way:
            _remove(disk.root, path)
    for path, entry in made.items():
        if is_folder(path):
            (disk.root / path).mkdir(parents=True, exist_ok=True)
        else:
            _put(disk.root / path, read(entry.digest), entry)
    for path in gone:
        if path not in in_the_way:
            _remove(disk.root, path)
    for path in filter(is_folder, reversed(made)):
        (disk.root / path).chmod(stat.S_IMODE(made[path].mode))


def _in_the_way(gone: Iterable[str], made: Collection[str]) -> set[str]:
    """Return the files where a folder is to be, and what lies in a folder where a file is to be."""
    folders = {folder for path in made for folder in (*parents(path), path)}
    found = set()
    for path in gone:
        is_replaced_by_file = any(folder.removesuffix("/") in made for folder in parents(f"{path}."))
        if f"{path}/" in folders or is_replaced_by_file:
            found.add(path)
    return found


def is_applied(disk: Disk, edits: Mapping[str, Edit]) -> bool:
    return all(same_content(disk.entry(path), edit.after) for path, edit in files_in(edits).items())


def revert(disk: Disk, edits: Mapping[str, Edit], read: Read) -> dict[str, Edit]:
    """Reverse however much of `edits` was applied. Return the way back for files that changed since."""
    back, changed_since = {}, {}
    for path, edit in edits.items():
        with contextlib.suppress(OSError):
            draft_of(disk.root / path).unlink()
        found = disk.entry(path)
        if found != edit.before and same_content(found, edit.after):
            back[path] = Edit(found, edit.before)
        elif not same_content(found, edit.before):
            changed_since[path] = Edit(found, edit.before)
    apply(disk, back, read)
    return changed_since


def _needed(edits: Mapping[str, Edit]) -> set[str]:
    return {parent for path, edit in edits.items() if edit.after for parent in parents(path)}


def _put(file: Path, content: bytes, entry: Entry) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir() and not file.is_symlink():
        for folder, _, _ in os.walk(file, topdown=False):
            Path(folder).rmdir()
    owner = (file if os.path.lexists(file) else file.parent).lstat()
    if entry.is_link:
        draft_of(file).unlink(missing_ok=True)
        draft_of(file).symlink_to(os.fsdecode(content))
        draft_of(file).replace(file)
    else:
        write_atomically(file, content, mode=stat.S_IMODE(entry.mode))
    if os.geteuid() == 0 and owner.st_uid:  # root, as in a container, must not take the user's files over
        with contextlib.suppress(OSError):
            os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _remove(root: Path, path: str) -> None:
    """A folder goes only if it is empty."""
    if is_folder(path):
        with contextlib.suppress(OSError):
            (root / path).rmdir()
    else:
        (root / path).unlink(missing_ok=True)


def stale_file(path: str) -> EffectError:
    return EffectError(f"{path} has changed since it was read, so nothing was written. Read it again.")
