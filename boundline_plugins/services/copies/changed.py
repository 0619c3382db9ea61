"""Finding what has been written in a copy since a certain time."""

import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from boundline_core.api import is_folder, parent_of
from boundline_plugins.services.copies import files
from boundline_plugins.services.copies.mirror import Stamps


def changed_since(time_ns: int, top: Path, places: Iterable[str], stamps: Stamps) -> Iterator[str]:
    """Yield what has been written at or under these places since then, and what was copied and is gone."""
    for place in places:
        if files.is_blocked(top, place):
            continue
        info, parent = files.status(f"{top}/{place}"), parent_of(place)
        if info is None:
            if not place or place[len(parent) :] in stamps.get(parent, ()):
                yield place
        elif stat.S_ISDIR(info.st_mode):
            folder = f"{place.rstrip('/')}/" if place else ""
            yield from _changed_in(folder, info.st_ctime_ns > time_ns, time_ns, top, stamps)
        elif info.st_ctime_ns > time_ns:
            yield place.rstrip("/")


def _changed_in(start: str, is_touched: bool, time_ns: int, top: Path, stamps: Stamps) -> Iterator[str]:
    pending = [(start, is_touched)]
    while pending:
        folder, is_touched = pending.pop()
        found, is_explained = files.statuses(f"{top}/{folder}"), False
        for name, info in found.items():
            is_changed = info.st_ctime_ns > time_ns
            is_explained |= is_changed
            if is_folder(name):
                pending.append((folder + name, is_changed))
            elif is_changed:
                yield folder + name
        if is_touched and folder in stamps:
            yield from (folder + name for name in stamps[folder].keys() - found.keys())
        elif is_touched and not is_explained:  # it is new and empty, was moved here, or has lost files
            yield folder
