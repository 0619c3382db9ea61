"""Keeping compiled source between runs, but only what a check wrote from the source as it still is.

Python matches bytecode by size and second, so after a quick edit it would run in the place of the source.
A worker could also write bytecode that says what no source does.
"""

import contextlib
import os
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from boundline_core.api import Entry, Runner, Services, status_of
from boundline_plugins._shared.commands import state

MOST_SECONDS = 30 * 24 * 3600


@contextlib.contextmanager
def sound_caches(services: Services, entries: Mapping[str, Entry]) -> Iterator[bool]:
    """Delete what cannot be trusted in the caches. Yield whether any is tracked, and so was spared."""
    root, folders = services.root, {path.rpartition("/")[0] for path in entries}
    caches = _caches_in(folders, services)
    if services.in_control and not services.in_copy:
        with _as_a_guest(caches, folders, services) as has_tracked:
            yield has_tracked
        return

    record, untracked = state.place("caches", str(root)), caches - folders
    trusted = state.read(record, dict[str, str]) or {}
    for cache in untracked:
        if (root / cache).is_symlink():  # what it leads to is not ours to delete
            (root / cache).unlink()
    for path, stamp in _stamps(root, untracked, entries).items():
        if trusted.get(path) != stamp:
            _delete(root / path)
    yield untracked != caches
    stamps = _stamps(root, _caches_in(folders, services) - folders, entries)
    if stamps != trusted:
        with contextlib.suppress(OSError):  # then none is trusted next time
            state.write(record, {path: stamp for path, stamp in stamps.items() if stamp})
            state.sweep(record.parent, MOST_SECONDS)


@contextlib.contextmanager
def _as_a_guest(caches: set[str], folders: set[str], services: Services) -> Iterator[bool]:
    """For a control in the user's folder: spare the caches of unchanged folders, and leave no new ones."""
    root = services.root
    stale = _caches_in({posixpath.dirname(file.path) for file in services.change().files}, services)
    for cache in stale - folders:
        _delete(root / cache)
        caches.discard(cache)
    try:
        yield not stale.isdisjoint(folders)
    finally:
        for cache in _caches_in(folders, services) - caches:
            _delete(root / cache)


def _caches_in(folders: Iterable[str], services: Services) -> set[str]:
    """Return those that exist. A large tree has very many folders, and `access` is the cheapest to ask."""
    names = {name for runner in services.available(Runner) for name in runner.caches}
    places = (f"{folder}/{name}" if folder else name for folder in folders for name in names)
    root = os.open(services.root, os.O_RDONLY)
    try:
        return {place for place in places if os.access(place, os.F_OK, dir_fd=root, follow_symlinks=False)}
    finally:
        os.close(root)


def _stamps(root: Path, caches: Iterable[str], entries: Mapping[str, Entry]) -> dict[str, str]:
    """Return each cached file's status and its source's hash, or "" if no source has its name."""
    statuses: dict[tuple[str, str], os.stat_result] = {}
    for cache in caches:
        with contextlib.suppress(OSError), os.scandir(f"{root}/{cache}") as listing:
            statuses |= {(cache, each.name): each.stat(follow_symlinks=False) for each in listing}
    sources = defaultdict[str, str](str)
    holders = {posixpath.dirname(cache) for cache, _ in statuses}
    for path in sorted(path for path in entries if path.rpartition("/")[0] in holders):
        sources[_stem(*posixpath.split(path))] += entries[path].digest[:16]

    stamps = {}
    for (cache, name), status in statuses.items():
        source = sources[_stem(posixpath.dirname(cache), name)]
        stamps[f"{cache}/{name}"] = source and f"{source} {status_of(status)}"
    return stamps


def _stem(folder: str, name: str) -> str:
    return f"{folder}/{name.partition('.')[0]}"


def _delete(place: Path) -> None:
    with contextlib.suppress(OSError):
        shutil.rmtree(place) if place.is_dir() else place.unlink()
