"""Making the disk hold stored content, in an order that a failure or a crash can take back."""

import contextlib
import itertools
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from boundline_core.checkout.disk import Disk
from boundline_core.errors import EffectError
from boundline_core.records.tree import Edit, Entry, files_in, is_folder, parent_of, parents, same_content
from boundline_core.storage import draft_of, sync_path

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


def apply(
    disk: Disk,
    edits: Mapping[str, Edit],
    read: Read,
    *,
    sync: bool = True,
    ready: Callable[[], None] | None = None,
) -> None:
    """Make these edits. Without `sync`, they need not survive a power cut.

    Every file is drafted first, so that a full disk changes nothing, and `ready` may then still raise.
    Nothing is deleted until all is written, except what stands in the way.
    """
    made = {path: edit.after for path, edit in sorted(edits.items()) if edit.after}
    gone = sorted(edits.keys() - made.keys(), reverse=True)
    in_the_way = _in_the_way(gone, made)
    for path in sorted(filter(is_folder, edits)):  # a read-only folder would refuse all that follows
        if entry := disk.entry(path):
            (disk.root / path).chmod(stat.S_IMODE(entry.mode) | stat.S_IRWXU)

    drafts = {path: _draft_for(disk, path) for path in made if not is_folder(path)}
    try:
        for path, draft in drafts.items():
            _write_draft(draft, disk.root / path, read(made[path].digest), made[path], sync=sync)
        if ready:
            ready()
        for path in gone:
            if path in in_the_way:
                _remove(disk.root, path)
        for path in made:
            if is_folder(path):
                (disk.root / path).mkdir(parents=True, exist_ok=True)
            else:
                _put(drafts[path], disk.root / path)
    except BaseException:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
        raise

    for path in gone:
        if path not in in_the_way:
            _remove(disk.root, path)
    for path in filter(is_folder, reversed(made)):
        (disk.root / path).chmod(stat.S_IMODE(made[path].mode))
    for folder in {parent_of(path) for path in drafts} if sync else ():
        sync_path(disk.root / folder)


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
        for folder in ("", *parents(path)):
            with contextlib.suppress(OSError):
                _draft_in(disk.root, folder, path).unlink()
        found = disk.entry(path)
        if found != edit.before and same_content(found, edit.after):
            back[path] = Edit(found, edit.before)
        elif not same_content(found, edit.before):
            changed_since[path] = Edit(found, edit.before)
    apply(disk, back, read)
    return changed_since


def _needed(edits: Mapping[str, Edit]) -> set[str]:
    return {parent for path, edit in edits.items() if edit.after for parent in parents(path)}


def _draft_for(disk: Disk, path: str) -> Path:
    """Return where a file is drafted: in the nearest folder above it that exists."""
    folder = next((folder for folder in reversed(parents(path)) if disk.entry(folder)), "")
    return _draft_in(disk.root, folder, path)


def _draft_in(root: Path, folder: str, path: str) -> Path:
    return draft_of(root / folder / path.removeprefix(folder).replace("/", "\n"))


def _write_draft(draft: Path, file: Path, content: bytes, entry: Entry, *, sync: bool) -> None:
    draft.unlink(missing_ok=True)
    if entry.is_link:
        draft.symlink_to(os.fsdecode(content))
    else:
        with draft.open("xb") as stream:
            os.fchmod(stream.fileno(), stat.S_IMODE(entry.mode))
            stream.write(content)
            stream.flush()
            if sync:
                os.fsync(stream.fileno())
    owner = (file if os.path.lexists(file) else draft.parent).lstat()
    if os.geteuid() == 0 and owner.st_uid:  # root, as in a container, must not take the user's files over
        with contextlib.suppress(OSError):
            os.chown(draft, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _put(draft: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir() and not file.is_symlink():
        for folder, _, _ in os.walk(file, topdown=False):
            Path(folder).rmdir()
    draft.replace(file)


def _remove(root: Path, path: str) -> None:
    """A folder goes only if it is empty."""
    if is_folder(path):
        with contextlib.suppress(OSError):
            (root / path).rmdir()
    else:
        (root / path).unlink(missing_ok=True)


def stale_file(path: str) -> EffectError:
    return EffectError(f"{path} has changed since it was read, so nothing was written. Read it again.")


def drop_caches(disk: Disk, edits: Mapping[str, Edit], names: Iterable[str]) -> None:
    """Delete compiled files in the folders that are to go, which they would keep alive."""
    removed = [path for path, edit in edits.items() if is_folder(path) and not edit.after]
    for folder, name in itertools.product(removed, names):
        if f"{folder}{name}/" not in disk.folders.files:
            shutil.rmtree(disk.root / folder / name, ignore_errors=True)
