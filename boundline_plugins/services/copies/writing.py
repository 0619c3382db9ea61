"""How one file is written into a checkout: with which time, and with which paths replaced."""

import os
import stat
from pathlib import Path

from boundline_core.api import MB, EnvironmentFolder, parent_of
from boundline_plugins.services.copies.links import TreeLinks, destination
from boundline_plugins.services.copies.mirror import Item, Mirror, copy_as_it_is, set_status
from boundline_plugins.services.copies.relocation import Relocation
from boundline_plugins.services.copies.source import Source

_LARGEST_RELOCATED = 50 * MB
_TEN_YEARS_NS = 10 * 365 * 86_400 * 10**9


class FileWriter:
    """Writes the files of the repository's copy.

    Build tools go by times. So source that comes into a checkout that `is_reused` gets the current time,
    and what the user has built since the source was read comes in as older than any source.
    A file over `largest` bytes keeps its time, as that is all that identifies it.
    """

    def __init__(
        self,
        source: Source,
        relocation: Relocation,
        links: TreeLinks,
        *,
        is_reused: bool,
        largest: int,
    ) -> None:
        self._source, self._relocation, self._links = source, relocation, links
        self._is_reused, self._largest = is_reused, largest
        self._environments = {source.relative(folder): folder for folder in source.environments}
        self._places: dict[str, tuple[bool, str | None]] = {}

    def write(self, mirror: Mirror, path: str, item: Item) -> None:
        is_ignored, environment = self._place(parent_of(path))
        if not (is_ignored or path in self._source.ignored):
            self._write_source(mirror, path, item)
            return
        folder = None if environment is None else self._environments[environment]
        if (folder and folder.is_cache) or (item.mtime_ns or 0) > self._source.read_ns:
            item = _aged(item)
        relocates = bool(folder and folder.relocates(path.removeprefix(environment or "")))
        _write_ignored(mirror, path, item, self._relocation, folder if relocates else None)

    def _write_source(self, mirror: Mirror, path: str, item: Item) -> None:
        if stat.S_ISLNK(item.mode):
            target = self._links.target_in_copy(path, os.readlink(f"{mirror.source}/{path}"))
            os.symlink(target, f"{mirror.target}/{path}")
        elif self._is_reused and item.size <= self._largest:
            copy_as_it_is(mirror, path, item._replace(mtime_ns=None))
        else:
            copy_as_it_is(mirror, path, item)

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
    item = _aged(item) if folder.is_cache else item
    _write_ignored(mirror, path, item, relocation, folder if folder.relocates(path) else None)


def _aged(item: Item) -> Item:
    """Make built files older than the source, and keep their order among themselves."""
    return item._replace(mtime_ns=max(0, (item.mtime_ns or 0) - _TEN_YEARS_NS))


def _write_ignored(
    mirror: Mirror, path: str, item: Item, relocation: Relocation, relocator: EnvironmentFolder | None
) -> None:
    source, target = f"{mirror.source}/{path}", f"{mirror.target}/{path}"
    if stat.S_ISLNK(item.mode):
        text = os.readlink(source)
        absolute = destination(source, text, mirror.source)
        os.symlink(relocation.of_destination(absolute) if absolute else text, target)
        return
    if relocator and item.size <= _LARGEST_RELOCATED and b"\0" not in (content := Path(source).read_bytes()):
        Path(target).write_bytes(relocator.adapt(relocation.in_bytes(content), Path(target)))
        set_status(target, item)
    else:
        copy_as_it_is(mirror, path, item)
