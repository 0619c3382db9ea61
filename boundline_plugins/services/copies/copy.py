"""A private copy of the user's repository, with environments of its own."""

import contextlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from boundline_core.api import MB, Entry, EnvironmentFolder, Runner, Services, list_files, status_of
from boundline_plugins._shared.object_store import digest
from boundline_plugins.services.copies import files
from boundline_plugins.services.copies.mirror import Copied
from boundline_plugins.services.copies.mirrors import Mirrors, moves_of
from boundline_plugins.services.copies.neighbours import link_neighbours
from boundline_plugins.services.copies.place import Place
from boundline_plugins.services.copies.pool import keep_under_cap
from boundline_plugins.services.copies.progress import ProgressBar
from boundline_plugins.services.copies.relocation import Relocation
from boundline_plugins.services.copies.slot import Note, Slot
from boundline_plugins.services.copies.source import Source, read_source
from boundline_plugins.services.copies.worker_writes import WorkerWrites


class Copy:
    """The checkout in a slot that this process holds. `root` is the workspace's place in it.

    The relative paths that it takes and returns are the workspace's.
    """

    def __init__(self, slot: Slot, original: Path, services: Services) -> None:
        self._services, self._workspace, self._settings = services, services.workspace, services.settings
        self._place = place = Place(slot, original, services.workspace)
        self.folder = slot.folder
        self.slot, self.original, self.top, self.root = slot, original, place.top, place.root
        self.links = place.links
        self.worker = WorkerWrites(place, self._mirrors)
        self.settled_ns = 0  # any further edit shows in the status of a file that is older than this
        self._source: Source | None = None  # as of the latest update
        self._copied: Copied | None = None
        self._entered: int | None = None  # a descriptor of `root`, so that its inode is not used again

    # Whose it is

    def belongs_to(self, session: str | None) -> bool:
        """Return whether this session had it last, even if an update was cut short since."""
        return self.slot.read_note().session == session and self.root.is_dir()

    def holds(self, session: str | None) -> bool:
        """Return whether the files here are as this session left them."""
        return self.belongs_to(session) and self.slot.read_note().state == "ready" and self.slot.is_intact

    def hand_to(self, session: str | None) -> None:
        with self._place.explaining_failures():
            self.slot.amend_note(session=session, state="ready")

    def enter(self) -> None:
        """Get hold of `root`, so that `exists` can tell it from a later folder of that name."""
        with self._place.explaining_failures():
            previous, self._entered = self._entered, os.open(self.root, os.O_RDONLY)
        if previous is not None:
            os.close(previous)

    @property
    def exists(self) -> bool:
        """Whether the folder that was entered is still there, and nobody has begun to delete its slot."""
        info = files.status(str(self.root)) if self.slot.is_intact else None
        return bool(info and self._entered is not None and os.path.samestat(info, os.fstat(self._entered)))

    def release(self, *, is_irreplaceable: bool) -> None:
        """Let others have it. It is irreplaceable if it has work that no checkpoint holds."""
        if self._entered is not None:
            with contextlib.suppress(OSError):
                self.slot.amend_note(is_irreplaceable=is_irreplaceable)
            os.close(self._entered)
            self._entered = None
        self.slot.release()

    # Making it like the user's folder

    def update(
        self,
        *,
        kept: Collection[str] = (),
        resuming: bool = False,
    ) -> None:
        """Make it like the user's folder again, but for the `kept` paths and the build caches.

        For a session that is `resuming`, the worker's writes that have been noted stay too.
        """
        self._source = read_source(self.original, self._services)
        with self._place.explaining_failures():
            try:
                self._update(kept, resuming)
            except OSError:
                if not resuming:  # half of one is of no use, least of all on a full disk
                    self.slot.delete()
                raise

    def _update(self, kept: Collection[str], resuming: bool) -> None:
        self.slot.renew_lock()
        limits, note, mirrors = self._settings.checkouts, self.slot.read_note(), self._mirrors()
        mirrors.keep({self._place.name: self._place.in_repository(kept)})
        if resuming:
            mirrors.keep(self.worker.noted())
        if note.state != "copying":  # or else a cache may have half of a file
            if not resuming:
                self.worker.reset_caches()
            mirrors.keep(mirrors.copied_caches())
        size = mirrors.survey(limits.max_mb)

        session = note.session if resuming else None
        self.slot.write_note(Note(workspace=str(self._workspace), session=session, state="copying"))
        if not resuming:
            self.worker.forget()
        keep_under_cap(limits.max_total_mb * MB, self.slot, lambda: size + mirrors.size_of_kept())
        bar = ProgressBar("Copying the project to its checkout", size, self._services.progress)
        with contextlib.closing(bar):
            mirrors.update(bar.advance)
        link_neighbours(self.original, self.slot.files, self._relocation)
        self.slot.amend_note(state="copied")
        self._copied = mirrors.main.copied(self._place.prefix)
        self.settled_ns = files.next_tick(self.slot.folder)
        self._place.unload_stamps()

    def measure(self) -> int:
        """Return the bytes that `update` would copy at most, if it could. Nothing is written."""
        self._source = read_source(self.original, self._services)
        return self._mirrors().survey(self._settings.checkouts.max_mb)

    def state_beside(self) -> str:
        """Return a hash of the status of the user's files in the rest of the repository, if it has any."""
        prefix, top = self._place.prefix, self.original
        if not prefix:
            return ""
        litter = [pattern for runner in self._services.available(Runner) for pattern in runner.litter]
        paths = sorted(path for path in list_files(top, litter)[0] if not path.startswith(prefix))
        found = [(path, status_of(info)) for path in paths if (info := files.status(f"{top}/{path}"))]
        return digest(ascii(found).encode())

    def _mirrors(self) -> Mirrors:
        assert self._source
        return Mirrors(self._source, self._place, largest=self._settings.max_file_mb * MB)

    # What the latest update found

    def users_hashes(self, own: dict[str, tuple[int, Entry]]) -> dict[str, tuple[int, Entry]]:
        """Return those of the copy's hashes that hold for the user's files too. It answers once an update."""
        copied, self._copied = self._copied, None
        hashes = {}
        for path, original, stamp in zip(*copied or (), strict=True):
            if (known := own.get(path)) and stamp == hash((original, known[0])):
                hashes[path] = original, known[1]
        return hashes

    @property
    def ignored(self) -> set[str]:
        """The paths that git ignores in the user's folder."""
        return self._source.ignored_in_workspace() if self._source else set()

    @property
    def shared(self) -> list[str]:
        """The paths that are links to the user's own."""
        paths = self._source.shared if self._source else ()
        return [os.path.relpath(self.top / path, self.root) for path in paths]

    @property
    def environments(self) -> dict[Path, EnvironmentFolder]:
        """The user's environments, by the paths of their copies."""
        folders, relocation = self._source.environments if self._source else (), self._relocation
        return {Path(relocation.of_path(str(folder.path))): folder for folder in folders}

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Return these variables, and those that environments ask for, with the checkout's paths in them."""
        variables, relocation = dict(inherited), self._relocation
        for folder in self._source.environments if self._source else ():
            variables |= folder.variables
        for name, value in variables.items():
            variables[name] = os.pathsep.join(map(relocation.of_path, value.split(os.pathsep)))
        return variables | {"GIT_CEILING_DIRECTORIES": str(self.slot.files)}

    @property
    def _relocation(self) -> Relocation:
        return Relocation(moves_of(self._source, self._place) if self._source else {self.original: self.top})
