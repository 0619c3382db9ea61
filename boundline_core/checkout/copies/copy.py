"""A private copy of the user's repository, with environments of its own."""

import contextlib
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from boundline_core.checkout.copies import files
from boundline_core.checkout.copies.mirror import Mirror
from boundline_core.checkout.copies.mirrors import Mirrors, moves_of
from boundline_core.checkout.copies.neighbours import link_neighbours
from boundline_core.checkout.copies.place import Place
from boundline_core.checkout.copies.pool import claim_slot, keep_under_cap
from boundline_core.checkout.copies.progress import ProgressBar
from boundline_core.checkout.copies.relocation import Relocation
from boundline_core.checkout.copies.slot import Note, Slot
from boundline_core.checkout.copies.source import Source, read_source
from boundline_core.checkout.copies.worker_writes import WorkerWrites
from boundline_core.checkout.hash_cache import Hashes
from boundline_core.checkout.repository import top_of
from boundline_core.layout import Layout
from boundline_core.plugins.optional import OptionalPlugins
from boundline_core.records.environments import EnvironmentFolder
from boundline_core.records.settings import Settings
from boundline_core.storage import MB


class Copy:
    """The checkout in a slot that this process holds. `root` is the workspace's place in it.

    The relative paths that it takes and returns are the workspace's.
    """

    def __init__(self, slot: Slot, original: Path, workspace: Path, settings: Settings) -> None:
        self._workspace, self._settings = workspace, settings
        self._place = place = Place(slot, original, workspace)
        self.slot, self.original, self.top, self.root = slot, original, place.top, place.root
        self.links = place.links
        self.worker = WorkerWrites(place, self._mirrors)
        self.settled_ns = 0  # any further edit shows in the status of a file that is older than this
        self._source: Source | None = None  # as of the latest update
        self._updated: Mirror | None = None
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
        plugins: OptionalPlugins,
        progress: Callable[[str], None],
        *,
        kept: Collection[str] = (),
        resuming: bool = False,
    ) -> None:
        """Make it like the user's folder again, but for the `kept` paths and the build caches.

        For a session that is `resuming`, the worker's writes that have been noted stay too.
        """
        self._source = read_source(self._workspace, self.original, self._settings.checkouts, plugins)
        with self._place.explaining_failures():
            try:
                self._update(kept, resuming, progress)
            except OSError:
                if not resuming:  # half of one is of no use, least of all on a full disk
                    self.slot.delete()
                raise

    def _update(self, kept: Collection[str], resuming: bool, progress: Callable[[str], None]) -> None:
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
        with contextlib.closing(ProgressBar("Copying the project to its checkout", size, progress)) as bar:
            mirrors.update(bar.advance)
        link_neighbours(self.original, self.slot.files, self._relocation)
        self.slot.amend_note(state="copied")
        self._updated, self.settled_ns = mirrors.main, files.next_tick(self.slot.folder)

    def measure(self, plugins: OptionalPlugins) -> int:
        """Return the bytes that `update` would copy at most, if it could. Nothing is written."""
        self._source = read_source(self._workspace, self.original, self._settings.checkouts, plugins)
        return self._mirrors().survey(self._settings.checkouts.max_mb)

    def _mirrors(self) -> Mirrors:
        assert self._source
        return Mirrors(self._source, self._place, largest=self._settings.max_file_mb * MB)

    # What the latest update found

    def users_hashes(self, own: Hashes) -> Hashes:
        """Return those of the copy's hashes that hold for the user's files too. It answers once an update."""
        mirror, self._updated, prefix = self._updated, None, self._place.prefix
        if mirror is None:
            return {}
        hashes = {}
        for path, (stamp, entry) in own.items():
            if theirs := mirror.original_status(prefix + path, stamp):
                hashes[path] = theirs, entry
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


def claim_copy(layout: Layout, session: str | None, settings: Settings) -> Copy:
    """Hold a copy for a session, or for a command without one. The current session keeps its own."""
    current, original = layout.current_session(), top_of(layout.home)
    spared = [current.name] if current and current.name != session else []
    return Copy(claim_slot(layout.home, original, session, spared), original, layout.home, settings)
