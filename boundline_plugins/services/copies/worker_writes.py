"""Finding, remembering and resetting what a worker's commands write in a checkout, outside the tree."""

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from boundline_core.api import is_tool_cache, parent_of, parents, write_atomically
from boundline_plugins.services.copies import files
from boundline_plugins.services.copies.changed import changed_since
from boundline_plugins.services.copies.mirrors import ENVIRONMENTS, Mirrors
from boundline_plugins.services.copies.place import Place
from boundline_plugins.services.copies.stamps import save_stamps

VERSION = 1

#: The paths that were written or deleted, by the name of the mirrored folder that holds them.
Writes = dict[str, set[str]]


class WorkerWrites:
    """They are whatever has changed since the mark, and what was noted when earlier marks were taken away.

    The mark goes before Boundline itself writes, so that its files never pass for the worker's.

    Outside the tree is whatever is at or under the workspace's `ignored` paths, but for the `kept` ones;
    the rest of the repository; and the environments.
    """

    def __init__(self, place: Place, mirrors: Callable[[], Mirrors]) -> None:
        self._place, self._mirrors = place, mirrors
        self._mark, self._list = place.slot.folder / "worker-began", place.slot.folder / "worker-wrote.json"

    @property
    def has_run(self) -> bool:
        """Whether a worker's command has run here since the last reset."""
        return self._mark.exists() or self._list.exists()

    def mark(self) -> None:
        """Take whatever is written from now on for the worker's."""
        if not self._mark.exists():
            with self._place.explaining_failures():
                self._mark.touch()
                files.next_tick(self._place.slot.folder)

    def note(self, ignored: Collection[str], kept: Collection[str]) -> list[str]:
        """Remember the writes so far, so that an update can leave them. Return those in the repository."""
        return self._in_workspace(self._note(self._places(ignored), kept).get(self._place.name, ()))

    def noted(self) -> Writes:
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            version, writes = json.loads(self._list.read_bytes())
            if version == VERSION:
                return {name: set(paths) for name, paths in writes.items()}
        return {}

    def excuse_deletions(self, deleted: Iterable[Path]) -> None:
        """Forget that these files were copied, so that their deletion is not put down to a worker."""
        place = self._place
        stamps, paths = place.stamps.get(place.name, {}), set[str]()
        for file in deleted:
            path = str(file.relative_to(place.top))
            paths.update([path, *parents(path)])
        for path in paths:
            if not os.path.lexists(place.top / path):
                stamps.get(parent_of(path), {}).pop(path.removeprefix(parent_of(path)), None)
        if paths:
            with place.explaining_failures():
                save_stamps(place.slot.stamps, place.stamps)

    def forget(self) -> None:
        self._list.unlink(missing_ok=True)
        self._mark.unlink(missing_ok=True)

    def reset(self, ignored: Collection[str], kept: Collection[str], since: int | None = None) -> list[str]:
        """Take back what the worker wrote, or anyone `since` then, and return those paths.

        An ignored folder or an environment that was written in becomes the user's again as a whole, as a
        mix of two installs may not work. In a cache, all else stays as the checks have built it.
        """
        places, mirrors = self._places(ignored), self._mirrors()
        mirrors.keep({self._place.name: self._place.in_repository(kept)})
        writes, restored, written = self._note(places, kept, since), {}, []
        for name in writes.keys() & mirrors.by_name.keys():
            caches = mirrors.caches.get(name, ())
            restored[name] = {_unit_of(path, places.get(name, ()), caches) for path in writes[name]}
            if name == self._place.name:
                written += self._in_workspace(writes[name])
            else:
                written += [str(mirrors.by_name[name].source / path) for path in writes[name]]
        with self._place.explaining_failures():
            mirrors.restore(restored)
            self.forget()
        self._place.unload_stamps()
        return sorted(written)

    def reset_among(self, paths: Iterable[str]) -> None:
        """Take back the noted writes to these files alone."""
        writes, name = self.noted(), self._place.name
        if chosen := writes.get(name, set()) & self._place.in_repository(paths):
            with self._place.explaining_failures():
                self._mirrors().restore({name: chosen})
                self._save(writes | {name: writes[name] - chosen})

    def reset_caches(self) -> None:
        """Take back the writes in the build caches, which an update leaves as they are."""
        if not self.has_run:
            return
        mirrors, restored = self._mirrors(), {}
        for name, paths in self._note(mirrors.caches, ()).items():
            caches = tuple(mirrors.caches.get(name, ()))
            restored[name] = {path for path in paths if path.startswith(caches)}
        mirrors.restore(restored)

    def _note(self, places: Writes, kept: Collection[str], since: int | None = None) -> Writes:
        place, writes = self._place, self.noted()
        with place.explaining_failures():
            if since is None and self._mark.exists():
                since = self._mark.stat().st_mtime_ns
            if since is not None:
                for name, paths in places.items():
                    found = changed_since(since, place.slot.folder / name, paths, place.stamps.get(name, {}))
                    writes.setdefault(name, set()).update(found)
            writes.get(place.name, set()).difference_update(place.in_repository(kept))
            self._save(writes)
        return writes

    def _save(self, writes: Mapping[str, Collection[str]]) -> None:
        listed = {name: sorted(paths) for name, paths in writes.items()}
        write_atomically(self._list, json.dumps([VERSION, listed]).encode(), sync=False)
        self._mark.unlink(missing_ok=True)

    def _places(self, ignored: Iterable[str]) -> Writes:
        """Return the files and folders that are outside the tree."""
        place, beside = self._place, set[str]()
        above = ["", *parents(place.prefix)] if place.prefix else []
        for folder in above:
            names = {
                *files.statuses(f"{place.top}/{folder}"),
                *place.stamps.get(place.name, {}).get(folder, ()),
            }
            beside.update(folder + name for name in names - {".git", ".git/"})
        places = {place.name: place.in_repository(ignored) | beside.difference(above, [place.prefix])}
        for name in place.stamps:
            if name.startswith(ENVIRONMENTS) and not name.endswith("/.git"):
                places[name] = {""}
        return places

    def _in_workspace(self, paths: Iterable[str]) -> list[str]:
        prefix = self._place.prefix
        return [
            path.removeprefix(prefix) if path.startswith(prefix) else os.path.relpath(path, prefix)
            for path in paths
        ]


def _unit_of(path: str, places: Collection[str], caches: Collection[str]) -> str:
    """Return what is reset for a write: in a cache only that path, and otherwise the place that holds it."""
    holders = ["", *parents(path)]
    if is_tool_cache(path) or any(folder in caches for folder in holders):
        return path
    return next((folder for folder in holders if folder in places), path)
