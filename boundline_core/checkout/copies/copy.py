"""A private copy of the user's repository, with environments of its own."""

import contextlib
import functools
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs

from boundline_core.checkout.copies.files import remove
from boundline_core.checkout.copies.mirror import Mirror, Stamps, TooLarge, statuses
from boundline_core.checkout.copies.neighbours import link_neighbours, place_of
from boundline_core.checkout.copies.pool import Note, Slot, claim_slot, keep_under_cap
from boundline_core.checkout.copies.progress import ProgressBar
from boundline_core.checkout.copies.relocation import Relocation
from boundline_core.checkout.copies.repository import copy_repository
from boundline_core.checkout.copies.source import Source, read_source
from boundline_core.checkout.copies.writing import FileWriter, write_environment_file
from boundline_core.checkout.repository import top_of
from boundline_core.errors import BoundlineError, some
from boundline_core.layout import FOLDER, RUNTIME_FILES, Layout
from boundline_core.plugins.optional import OptionalPlugins
from boundline_core.records.settings import Settings
from boundline_core.records.tree import is_folder, outside, parent_of, parents
from boundline_core.storage import MB, digest, write_atomically

VERSION = 1  # of `stamps.json`


class Copy:
    """The checkout in a slot that this process holds. `root` is the workspace's place in it."""

    def __init__(self, slot: Slot, workspace: Path, settings: Settings) -> None:
        self.slot, self._workspace, self._settings = slot, workspace, settings
        self.original = top_of(workspace)
        self.top = place_of(self.original, slot.files)
        self.root = self.top / workspace.relative_to(self.original)
        self._source: Source | None = None
        self._stamps: dict[str, Stamps] = {}  # by the copy of each folder that is mirrored
        self._updated_ns = 0

    def holds(self, session: str | None) -> bool:
        """Return whether the files here are as this session left them."""
        return self.slot.read_note().session == session and self.root.is_dir()

    def hand_to(self, session: str | None) -> None:
        self.slot.write_note(attrs.evolve(self.slot.read_note(), session=session))

    def update(
        self, plugins: OptionalPlugins, kept: Collection[str], progress: Callable[[str], None]
    ) -> None:
        """Make it like the user's folder again, but for the workspace's `kept` paths and the build caches."""
        source = read_source(self._workspace, self.original, self._settings.checkouts, plugins)
        self._source, self._updated_ns, self._stamps = source, time.time_ns(), self._load_stamps()
        self.slot.write_note(
            attrs.evolve(self.slot.read_note(), workspace=str(self._workspace), session=None)
        )
        caches = [cache for cache in self._caches() if (self.top / cache).is_dir()]
        self._reset_caches(caches)

        kept = {*(source.prefix + path for path in kept), *caches}
        mirrors = [self._main_mirror(kept), *self._outside_mirrors()]
        size = self._survey(mirrors)
        self.slot.write_note(Note(workspace=str(self._workspace), size=size))
        keep_under_cap(self._settings.checkouts.max_total_mb * MB)

        bar = ProgressBar("Copying the project to its checkout", size, progress)
        for mirror in mirrors:
            mirror.update(bar.advance)
        self._finish(mirrors[0])
        link_neighbours(self.original, self.slot.files, self._relocation)
        bar.close()

    def measure(self, plugins: OptionalPlugins) -> int:
        """Return the bytes that `update` would copy at most, if it could. Nothing is written."""
        self._source = read_source(self._workspace, self.original, self._settings.checkouts, plugins)
        return self._survey([self._main_mirror(()), *self._outside_mirrors()])

    @property
    def shared(self) -> list[str]:
        """The workspace's paths that are links to the user's own."""
        paths = self._source.shared if self._source else ()
        return [os.path.relpath(self.top / path, self.root) for path in paths]

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Return these variables, and those that environments ask for, with the checkout's paths in them."""
        variables, relocation = dict(inherited), self._relocation
        for folder in self._source.environments if self._source else ():
            variables |= folder.variables
        for name, value in variables.items():
            variables[name] = os.pathsep.join(map(relocation.of_path, value.split(os.pathsep)))
        return variables | {"GIT_CEILING_DIRECTORIES": str(self.slot.files)}

    @property
    def has_worker_writes(self) -> bool:
        """Whether a worker's command has run here since the last update or reset."""
        return self.slot.worker_mark.exists()

    def before_worker(self) -> None:
        """Note the time, so that whatever is written from now on is known to be the worker's."""
        mark = self.slot.worker_mark
        if mark.exists():
            return
        mark.touch()
        began = mark.stat().st_mtime_ns
        while self.slot.folder.stat().st_mtime_ns <= began:  # the file system's clock moves in ticks
            os.utime(self.slot.folder)

    def reset(self, ignored: Collection[str], kept: Collection[str]) -> list[str]:
        """Take back what the worker wrote outside the tree, and return those paths.

        That is whatever it wrote at or under the workspace's `ignored` paths, but for the `kept` ones,
        in the rest of the repository, and in the environments.
        """
        source, since = self._source, self._worker_began()
        if source is None or since is None:
            return []
        kept = {source.prefix + path for path in kept}
        mirror, caches, written = self._main_mirror(kept), self._caches(), []
        places = {source.prefix + path for path in ignored} | self._beside_workspace()
        for place in sorted(places - source.shared - kept):
            if self._is_missing(place):
                paths = [place]
            else:
                paths = [path for path in written_since(self.top, place, since) if path not in kept]
            if paths:
                written += [os.path.relpath(self.top / path, self.root) for path in paths]
            if paths and place not in caches:
                self._restore(mirror, place)
        self._reset_caches(caches)
        for other in self._outside_mirrors():
            if paths := list(written_since(other.target, "", since)):
                written += [str(other.source / path) for path in paths]
                other.survey()
                other.update()
        self._finish(mirror)
        return written

    # Mirrors

    @property
    def _moves(self) -> dict[Path, Path]:
        moves = {self.original: self.top}
        for folder in self._source.environments if self._source else ():
            if not folder.path.is_relative_to(self.original):
                name = digest(os.fsencode(folder.path))[:8]
                moves[folder.path] = self.slot.environments / name / folder.path.name
            copy = moves.get(folder.path) or self.top / folder.path.relative_to(self.original)
            moves |= dict.fromkeys(folder.aliases, copy)
        return moves

    @property
    def _relocation(self) -> Relocation:
        return Relocation(self._moves)

    def _main_mirror(self, kept: Collection[str]) -> Mirror:
        source = self._source
        assert source
        runtime_files = {f"{source.prefix}{FOLDER}/{name}" for name in RUNTIME_FILES}
        writer = FileWriter(
            source,
            self._relocation,
            self._updated_ns,
            is_reused=self.top.is_dir(),
            largest=self._settings.max_file_mb * MB,
        )
        return Mirror(
            source=self.original,
            target=self.top,
            stamps=self._stamps_of(self.top),
            skipped={*source.skipped, *source.shared, *runtime_files},
            kept=kept,
            write=writer.write,
        )

    def _outside_mirrors(self) -> list[Mirror]:
        assert self._source
        mirrors = []
        for folder in self._source.environments:
            if self._source.relative(folder) is None:
                target = self._moves[folder.path]
                write = functools.partial(write_environment_file, folder, self._relocation)
                mirrors.append(
                    Mirror(source=folder.path, target=target, stamps=self._stamps_of(target), write=write)
                )
        return mirrors

    def _survey(self, mirrors: Sequence[Mirror]) -> int:
        """Return the size of the original, if it is within the limit."""
        limit, size = self._settings.checkouts.max_mb, 0
        for mirror in mirrors:
            try:
                mirror.survey(room=limit * MB - size)
            except TooLarge:
                assert self._source
                raise too_large(mirrors, self._source, limit) from None
            size += mirror.size
        return size

    def _restore(self, mirror: Mirror, place: str) -> None:
        original = self.original / place
        if (
            is_folder(place)
            and original.is_dir()
            and not original.is_symlink()
            and place not in mirror.skipped
        ):
            mirror.folders = {}
            mirror.survey(place)
            mirror.update()
        else:
            mirror.remove_path(place)
            mirror.update_file(place.rstrip("/"))

    def _finish(self, mirror: Mirror) -> None:
        assert self._source
        for folder in mirror.repositories:
            target = self.top / folder
            copy_repository(self.original / folder, target, self._stamps_of(target / ".git"))
        for path in self._source.shared:
            remove(str(self.top / path))
            (self.top / path).parent.mkdir(parents=True, exist_ok=True)
            (self.top / path).symlink_to(self.original / path)
        for environment in self._source.environments:
            if environment.linked_at:
                link = self._relocation.of_path(str(environment.linked_at))
                remove(link)
                os.symlink(self._relocation.of_path(str(environment.path)), link)
        write_atomically(self.slot.stamps, json.dumps([VERSION, self._stamps]).encode(), sync=False)
        self.slot.worker_mark.unlink(missing_ok=True)

    # What the worker wrote

    def _worker_began(self) -> int | None:
        mark = self.slot.worker_mark
        return mark.stat().st_mtime_ns if mark.exists() else None

    def _caches(self) -> list[str]:
        assert self._source
        paths = [self._source.relative(folder) for folder in self._source.environments if folder.is_cache]
        return [path for path in paths if path]

    def _reset_caches(self, caches: Iterable[str]) -> None:
        """Drop what a worker wrote in the build caches, and keep what the checks built."""
        since = self._worker_began()
        for cache in caches if since else ():
            written = list(written_since(self.top, cache, since or 0))
            for path in written:
                if not is_folder(path):
                    remove(f"{self.top}/{path}")
            if (written or self._is_missing(cache)) and (self.original / cache).is_dir():
                mirror = self._main_mirror(())
                mirror.survey(cache)
                mirror.update(only_missing=True)

    def _is_missing(self, path: str) -> bool:
        assert self._source
        was_copied = not outside([path], self._source.ignored) or not path.startswith(self._source.prefix)
        if path in self._source.skipped or not was_copied:
            return False
        return not os.path.lexists(self.top / path) and os.path.lexists(self.original / path)

    def _beside_workspace(self) -> set[str]:
        """Return the rest of the repository, if the workspace is a folder in it."""
        assert self._source
        prefix, found = self._source.prefix, set[str]()
        for folder in ["", *parents(prefix)] if prefix else ():
            for top in (self.top, self.original):
                found.update(folder + name for name in statuses(f"{top}/{folder}"))
        return {path for path in found if not prefix.startswith(path) and Path(path).name != ".git"}

    # Stamps

    def _stamps_of(self, target: Path) -> Stamps:
        return self._stamps.setdefault(str(target.relative_to(self.slot.folder)), {})

    def _load_stamps(self) -> dict[str, Stamps]:
        with contextlib.suppress(OSError, ValueError, TypeError):
            version, stamps = json.loads(self.slot.stamps.read_bytes())
            if version == VERSION:
                return dict(stamps)
        return {}


def claim_copy(layout: Layout, session: str | None, settings: Settings) -> Copy:
    """Hold a copy for a session, or for a command without one. The current session keeps its own."""
    current = layout.current_session()
    spared = [current.name] if current and current.name != session else []
    return Copy(claim_slot(layout.home, session, spared), layout.home, settings)


def written_since(top: Path, path: str, time_ns: int) -> Iterator[str]:
    """Yield the files at or under `path` that changed since then, and the folders that only lost some."""
    try:
        is_changed = os.lstat(f"{top}/{path}".rstrip("/")).st_ctime_ns > time_ns
    except (FileNotFoundError, NotADirectoryError):
        return
    if path and not is_folder(path):
        yield from [path] if is_changed else ()
        return
    pending = [(path, is_changed)]
    while pending:
        folder, is_unexplained = pending.pop()
        for name, info in statuses(f"{top}/{folder}").items():
            is_changed = info.st_ctime_ns > time_ns
            is_unexplained &= not is_changed
            if is_folder(name):
                pending.append((folder + name, is_changed))
            elif is_changed:
                yield folder + name
        if is_unexplained:
            yield folder


def too_large(mirrors: Sequence[Mirror], source: Source, limit_mb: int) -> BoundlineError:
    sizes = Counter[str]()
    for path, size in mirrors[0].sizes().items():
        if path in source.ignored or (path and not parent_of(path)):
            sizes[os.path.relpath(path, source.prefix or ".")] = size
    sizes.update({str(mirror.source): mirror.size for mirror in mirrors[1:]})
    largest = [f"{path} (at least {size // MB:,} MB)" for path, size in sizes.most_common(3) if size >= MB]
    return BoundlineError(
        f"A checkout of this project would take more than `checkouts.max_mb`, which is {limit_mb:,} MB. "
        f"The largest parts are {some(largest) or 'all small'}. Raise the limit, or list ignored folders in "
        "`checkouts.share` or `checkouts.leave_out`.",
        code="checkout_too_large",
        next_command="boundline run --in-place",
    )
