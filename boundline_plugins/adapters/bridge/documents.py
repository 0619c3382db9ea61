"""An adapter's documents stay its own: what a borrowed worker does to them is reverted."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from boundline_core.api import (
    BoundlineError,
    Checkpoints,
    CoreEvent,
    EffectAbandoned,
    EffectEnded,
    EffectError,
    EffectFinished,
    FileChange,
    PluginEvent,
    RestoreFinished,
    Services,
)

E = TypeVar("E", bound=CoreEvent | PluginEvent)


class DocumentsProtected(PluginEvent, kind="kept"):
    """A worker's edits to these documents of the adapter are to be reverted."""

    paths: tuple[str, ...]  # none, once that has been done


class RevertFailed(PluginEvent, kind="not_taken_back"):
    """A worker's edit to a document of the adapter cannot be told from later edits, and stays."""


class DocumentGuard:
    """Reverts a worker's edits to the adapter's documents.

    It needs the bridge's own services, whose effects are never replayed and ask nobody.
    """

    def __init__(self, services: Services) -> None:
        self._services = services

    @contextlib.contextmanager
    def protecting(self, paths: Collection[str]) -> Iterator[None]:
        """Revert the edits that are made to `paths` inside this block.

        If it is cut short, the next call to `revert_edits` does so, in a later session too.
        """
        if paths:
            self._services.emit(DocumentsProtected(summary="", paths=tuple(sorted(paths))))
        yield
        self.revert_edits()

    def revert_edits(self) -> None:
        """Revert the edits to the documents that were last protected, unless an undo has done so."""
        protections = self._events(DocumentsProtected)
        if not (protections and protections[-1].paths):
            return
        since, paths = protections[-1].time, protections[-1].paths
        is_undone = any(restore.time >= since for restore in self._events(RestoreFinished))
        if not is_undone:
            endings = [*self._events(EffectFinished), *self._events(EffectAbandoned)]
            later = sorted((event for event in endings if event.time >= since), key=lambda event: event.time)
            for path in paths:
                if effects := [effect for effect in later if path in effect.edits]:
                    self._revert(path, effects)
        self._services.emit(DocumentsProtected(summary="", paths=()))

    def _revert(self, path: str, effects: Sequence[EffectEnded]) -> None:
        """Revert what these effects did to a file. What a person has changed in it since then stays."""
        services = self._services
        reversal = FileChange(
            path=path,
            before=effects[-1].edits[path].after,
            after=effects[0].edits[path].before,
            read=services.get(Checkpoints).get,
        )
        is_certain = not any(path in effect.uncertain for effect in effects)
        with contextlib.suppress(OSError, BoundlineError, EffectError):
            file = services.root / path
            merged = reversal.applied_to(file.read_bytes() if file.exists() else b"")
            if is_certain and merged is not None:
                text = None if reversal.is_deleted and not merged else merged.decode(errors="surrogateescape")
                services.effects.edit(path, lambda _: text)
                summary = f"The worker's edit of {path} is taken back, as it is the adapter's."
                services.record("taken_back", summary)
                return
        summary = f"The worker changed {path}, and that cannot be told from later edits. Check it yourself."
        services.emit(RevertFailed(summary=summary, passed=False))

    def _events(self, cls: type[E]) -> list[E]:
        """Return the events of one class, oldest first, with those of the sessions that were set aside."""
        inherited = [event for event, edited in self._services.inherited_events_of(cls) if edited]
        return sorted(inherited, key=lambda event: event.time) + self._services.events_of(cls)
