"""An adapter's documents stay its own: what a borrowed worker does to them is taken back."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from boundline_core.api import (
    BoundlineError,
    Checkpoints,
    EffectError,
    Entry,
    Event,
    FileChange,
    Services,
    load,
)

_ENDINGS = ("effect.finished", "effect.abandoned", "restore.finished")


class Keeper:
    """It needs the bridge's own services, whose effects are never replayed and ask nobody."""

    def __init__(self, services: Services) -> None:
        self._services = services

    @contextlib.contextmanager
    def keeping(self, paths: Collection[str]) -> Iterator[None]:
        """If this is cut short, whoever calls `take_back` next finishes it, in a later session too."""
        if paths:
            self._services.record("kept", "", paths=sorted(paths))
        yield
        self.take_back()

    def take_back(self) -> None:
        marks = self._events("kept")
        if not (marks and marks[-1].data["paths"]):
            return
        mark = marks[-1]
        endings = (event for kind in _ENDINGS for event in self._events(kind, "core"))
        later = sorted((event for event in endings if event.time >= mark.time), key=lambda event: event.time)
        is_undone = any(event.kind == "restore.finished" for event in later)
        if not is_undone:
            for path in mark.data["paths"]:
                if deeds := [event.data for event in later if path in event.data.get("edits", ())]:
                    self._reverse(path, deeds)
        self._services.record("kept", "", paths=[])

    def _reverse(self, path: str, deeds: Sequence[Mapping[str, Any]]) -> None:
        """Take back what these effects did to a file. What a person has changed in it since then stays."""
        services = self._services
        original, worked = deeds[0]["edits"][path]["before"], deeds[-1]["edits"][path]["after"]
        reversal = FileChange(
            path=path,
            before=load(worked, Entry) if worked else None,
            after=load(original, Entry) if original else None,
            read=services.get(Checkpoints).get,
        )
        is_sure = not any(path in deed.get("doubts", ()) for deed in deeds)
        with contextlib.suppress(OSError, BoundlineError, EffectError):
            file = services.root / path
            merged = reversal.applied_to(file.read_bytes() if file.exists() else b"")
            if is_sure and merged is not None:
                text = None if reversal.is_deleted and not merged else merged.decode(errors="surrogateescape")
                services.effects.edit(path, lambda _: text)
                told = f"The worker's edit of {path} is taken back, as it is the adapter's."
                services.record("taken_back", told)
                return
        told = f"The worker changed {path}, and that cannot be told from later edits. Check it yourself."
        services.record("not_taken_back", told, passed=False)

    def _events(self, kind: str, source: str | None = None) -> list[Event]:
        """Oldest first, with those of the sessions that were set aside."""
        earlier = [event for event, _ in self._services.inherited_events(kind, source=source)]
        return [*sorted(earlier, key=lambda event: event.time), *self._services.events(kind, source=source)]
