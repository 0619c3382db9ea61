"""All that a checkout mirrors: the repository, and each environment that lies outside it."""

import functools
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from boundline_core.api import MB, is_folder, parent_of, parents
from boundline_plugins._shared.object_store import digest
from boundline_plugins.services.copies import files
from boundline_plugins.services.copies.mirror import Mirror, Stamps, Write
from boundline_plugins.services.copies.place import Place
from boundline_plugins.services.copies.relocation import Relocation
from boundline_plugins.services.copies.repository import copy_repository
from boundline_plugins.services.copies.size_limit import too_large
from boundline_plugins.services.copies.source import Source
from boundline_plugins.services.copies.stamps import save_stamps
from boundline_plugins.services.copies.writing import FileWriter, write_environment_file

ENVIRONMENTS = "environments/"  # in a slot


def moves_of(source: Source, place: Place) -> dict[Path, Path]:
    """Return the copy of each of the user's folders, under every name that it has."""
    moves = {source.top: place.top}
    for folder in source.environments:
        if (inside := source.relative(folder)) is None:
            name = digest(os.fsencode(folder.path))[:8]
            copy = moves[folder.path] = place.slot.folder / ENVIRONMENTS / name / folder.path.name
        else:
            copy = place.top / inside
        moves |= dict.fromkeys(folder.aliases, copy)
    return moves


class Mirrors:
    """They serve for one update or one restoring. Source over `largest` bytes keeps its time."""

    def __init__(self, source: Source, place: Place, *, largest: int) -> None:
        self._source, self._place, self._slot = source, place, place.slot.folder
        moves = moves_of(source, place)
        self._relocation = Relocation(moves)
        place.links.follow(moves)
        writer = FileWriter(
            source, self._relocation, place.links, is_reused=place.slot.files.is_dir(), largest=largest
        )
        self.by_name: dict[str, Mirror] = {}
        self.main = self._add(source.top, place.top, writer.write, source.skipped | source.shared)
        self.main.is_spared = source.is_cache_of_the_tree
        self.caches: dict[str, set[str]] = {}  # the build caches in each
        for folder in source.environments:
            inside, target = source.relative(folder), moves.get(folder.path, place.top)
            if inside is None:
                self._add(
                    folder.path, target, functools.partial(write_environment_file, folder, self._relocation)
                )
            if folder.is_cache and inside is None:
                self.caches[place.name_of(target)] = {""}
            elif folder.is_cache and inside:
                self.caches.setdefault(place.name, set()).add(inside)

    def keep(self, paths: Mapping[str, Collection[str]]) -> None:
        """Leave these paths of each mirror as the copy has them."""
        for name, mirror in self.by_name.items():
            mirror.kept = {*mirror.kept, *paths.get(name, ())}

    def size_of_kept(self) -> int:
        """Return the bytes in the folders that are kept."""
        size = 0
        for mirror in self.by_name.values():
            size += sum(
                files.size_of(mirror.target / path) for path in mirror.kept if not path or is_folder(path)
            )
        return size

    def copied_caches(self) -> dict[str, set[str]]:
        """Return the build caches that the copy has as real folders."""
        copied: dict[str, set[str]] = {}
        for name, caches in self.caches.items():
            for cache in caches:
                folder = self._slot / name / cache
                if os.path.isdir(folder) and os.path.realpath(folder) == str(folder):
                    copied.setdefault(name, set()).add(cache)
        return copied

    def survey(self, limit_mb: int) -> int:
        """Read the originals and return their size, if it is within the limit."""
        size = 0
        for mirror in self.by_name.values():
            mirror.survey(room=limit_mb * MB - size)
            size += mirror.size
        if size > limit_mb * MB:
            raise too_large(self._source, list(self.by_name.values()), limit_mb)
        return size

    def update(self, done: Callable[[int], None]) -> None:
        """Make the copies like the surveyed originals, and drop those of environments that are gone."""
        wanted = {folder for name in self.by_name for folder in parents(name)}
        for name in files.statuses(f"{self._slot}/{ENVIRONMENTS}"):
            if ENVIRONMENTS + name not in wanted:
                files.remove(f"{self._slot}/{ENVIRONMENTS}{name}")
        for name, mirror in self.by_name.items():
            with files.writable(self._slot, parent_of(name)):
                mirror.update(done)
        self._finish()

    def restore(self, paths: Mapping[str, Collection[str]]) -> None:
        """Make only these paths of each mirror like the original's."""
        if not any(paths.values()):
            return
        for name, mirror in self.by_name.items():
            if paths.get(name):
                with files.writable(self._slot, parent_of(name)):
                    mirror.restore(paths[name])
        self._finish()

    def _finish(self) -> None:
        for mirror in self.by_name.values():
            for folder in mirror.repositories:
                target = mirror.target / folder
                copy_repository(mirror.source / folder, target, self._stamps_of(target / ".git"))
        top = self.main.target
        for path, destination in self._links():
            link = f"{top}/{path}"
            if not (
                files.is_blocked(top, path) or (os.path.islink(link) and os.readlink(link) == destination)
            ):
                with files.writable(top, parent_of(path)):
                    files.remove(link)
                    os.symlink(destination, link)
        save_stamps(self._place.slot.stamps, self._place.stamps)

    def _links(self) -> Iterator[tuple[str, str]]:
        """Yield the links that the copy has and the original lacks, each with its target."""
        source = self._source
        for path in source.shared:
            yield path.rstrip("/"), str(source.top / path)
        for folder in source.environments:
            if folder.linked_at:
                yield (
                    str(folder.linked_at.relative_to(source.top)),
                    self._relocation.of_path(str(folder.path)),
                )

    def _add(self, source: Path, target: Path, write: Write, skipped: Collection[str] = ()) -> Mirror:
        mirror = Mirror(
            source=source, target=target, stamps=self._stamps_of(target), skipped=skipped, write=write
        )
        self.by_name[self._place.name_of(target)] = mirror
        return mirror

    def _stamps_of(self, target: Path) -> Stamps:
        return self._place.stamps.setdefault(self._place.name_of(target), {})
