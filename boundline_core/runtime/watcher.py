"""Finding out what commands do to the files, from snapshots before and after them."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict

import attrs

from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.shield import shielded
from boundline_core.checkout.surroundings import (
    lasting,
    loose_ignored_files,
    possibly_moved_in,
    snapshot_around,
)
from boundline_core.journal.writer import JournalWriter
from boundline_core.records.tree import Edit, Tree
from boundline_core.runtime.known_secrets import KnownSecrets
from boundline_core.system import processes


class Changes(TypedDict, total=False):
    """The fields of a `FilesChanged` event."""

    tree: str
    edits: Mapping[str, Edit]
    edits_around: Mapping[str, Edit]
    uncertain: Mapping[str, str]


@attrs.define
class Watch:
    """Commands that are running at once. They have one snapshot before them all, and one after."""

    before: Tree
    around: Tree
    ignored: list[str]  # the files in `around`
    shield: contextlib.ExitStack
    running: int = 0
    is_shared: bool = False  # so nobody can tell which of them changed a file


class CommandWatcher:
    def __init__(self, checkout: Checkout, secrets: KnownSecrets, writer: JournalWriter) -> None:
        self._checkout, self._secrets, self._lock = checkout, secrets, writer.lock
        self._watch: Watch | None = None

    @contextlib.contextmanager
    def watching(self, *, is_check: bool) -> Iterator[Watch]:
        """Join the commands that are running, or begin a watch. A check's covers fewer ignored files."""
        with self._lock:
            if not is_check:
                self._checkout.before_worker()
            watch = self._watch = self._watch or self._begin(is_check)
            watch.is_shared |= watch.running > 0
            watch.running += 1
        try:
            yield watch
        finally:
            with self._lock:
                watch.running -= 1
                if not watch.running:
                    self._watch = None
                    self._checkout.pin(None)
                    watch.shield.close()

    def changes(self, watch: Watch, tag: Path) -> Changes:
        """Return what a watch's commands have changed. Only the last of them to end is told."""
        if watch.running or self._checkout.is_visiting:
            return {}
        checkout = self._checkout
        after = checkout.snapshot()
        edits = watch.before.edits_to(after)
        around = watch.around.edits_to(snapshot_around(checkout, watch.ignored))
        self._secrets.learn_from([*edits, *around])
        uncertain = possibly_moved_in(checkout, edits, processes.began_ns(tag), watch.before, watch.around)
        return Changes(
            tree=after.id, edits=edits, edits_around=lasting(checkout, around), uncertain=uncertain
        )

    def _begin(self, is_check: bool) -> Watch:
        checkout = self._checkout
        before = checkout.snapshot()
        # They are saved in a copy too, so that the store knows a worker's copy of one for what it is.
        ignored = loose_ignored_files(checkout, before, self._secrets.is_for_secrets if is_check else None)
        watch = Watch(before, snapshot_around(checkout, ignored), ignored, contextlib.ExitStack())
        if not checkout.in_copy:
            watch.shield.enter_context(shielded(checkout.layout))
        checkout.pin(before)
        return watch
