"""How one file is written into a checkout: with which time, and with which paths replaced."""

import os
import stat
from pathlib import Path

from boundline_core.checkout.copies.mirror import Item, Mirror, copy_as_it_is
from boundline_core.checkout.copies.relocation import Relocation
from boundline_core.checkout.copies.source import Source
from boundline_core.records.environments import EnvironmentFolder
from boundline_core.records.tree import parent_of
from boundline_core.storage import MB

_LARGEST_RELOCATED = 50 * MB
_TEN_YEARS_NS = 10 * 365 * 86_400 * 10**9


class FileWriter:
    """Writes the files of the repository's copy.

    Build tools go by times. So no ignored file is newer than the update that `began_ns`, and source that
    comes into a checkout that `is_reused` gets the current time. A file over `largest` bytes keeps its
    time, as that is all that identifies it.
    """

    def __init__(
        self, source: Source, relocation: Relocation, began_ns: int, *, is_reused: bool, largest: int
    ) -> None:
        self._source, self._relocation = source, relocation
        self._began_ns, self._is_reused, self._largest = began_ns, is_reused, largest
        self._environments = {source.relative(folder): folder for folder in source.environments}
        self._places: dict[str, tuple[bool, str | None]] = {}

    def write(self, mirror: Mirror, path: str, item: Item) -> None:
        is_ignored, environment = self._place(parent_of(path))
        if not (is_ignored or path in self._source.ignored):
            is_dated = self._is_reused and item.size <= self._largest
            copy_as_it_is(mirror, path, item)
            if is_dated and not stat.S_ISLNK(item.mode):
                os.utime(f"{mirror.target}/{path}")
            return
        item = item._replace(mtime_ns=min(item.mtime_ns, self._began_ns))
        if environment is None:
            _write_ignored(mirror, path, item, self._relocation, relocates=False)
        else:
            folder, inside = self._environments[environment], path.removeprefix(environment)
            _write_ignored(mirror, path, _aged(item, folder), self._relocation, folder.relocates(inside))

    def _place(self, folder: str) -> tuple[bool, str | None]:
        """Return whether a folder is ignored, and the innermost environment that holds it."""
        if folder not in self._places:
            is_ignored, environment = self._place(parent_of(folder)) if folder else (False, None)
            is_ignored |= folder in self._source.ignored
            self._places[folder] = is_ignored, folder if folder in self._environments else environment
        return self._places[folder]


def write_environment_file(
    folder: EnvironmentFolder, relocation: Relocation, mirror: Mirror, path: str, item: Item
) -> None:
    """Write a file of an environment that lies outside the repository."""
    _write_ignored(mirror, path, _aged(item, folder), relocation, folder.relocates(path))


def _aged(item: Item, folder: EnvironmentFolder) -> Item:
    """Make a build cache's files older than the source, and keep their order among themselves."""
    return item._replace(mtime_ns=max(0, item.mtime_ns - _TEN_YEARS_NS)) if folder.is_cache else item


def _write_ignored(mirror: Mirror, path: str, item: Item, relocation: Relocation, relocates: bool) -> None:
    source, target = f"{mirror.source}/{path}", f"{mirror.target}/{path}"
    if stat.S_ISLNK(item.mode):
        os.symlink(_link_target(source, str(mirror.source), relocation), target)
        return
    if relocates and item.size <= _LARGEST_RELOCATED and b"\0" not in (content := Path(source).read_bytes()):
        Path(target).write_bytes(relocation.in_bytes(content))
        os.chmod(target, stat.S_IMODE(item.mode))
        os.utime(target, ns=(item.mtime_ns, item.mtime_ns))
    else:
        copy_as_it_is(mirror, path, item)


def _link_target(link: str, top: str, relocation: Relocation) -> str:
    """Return where the copy of a link leads: to the copy of its target, if there is one."""
    target = os.readlink(link)
    absolute = os.path.normpath(os.path.join(os.path.dirname(link), target))
    if not os.path.isabs(target) and f"{absolute}/".startswith(f"{top}/"):
        return target
    return relocation.of_path(absolute)
