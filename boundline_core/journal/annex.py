"""A session's part of the private store: the ignored files it handled, and the events that quote them."""

import json
import shutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from boundline_core.journal.quotes import Quotes
from boundline_core.layout import Layout, number_of
from boundline_core.storage import digest, sync_path, to_json, write_atomically
from boundline_core.system.private_store import PrivateStore

VERSION = 1
RECENT_SESSIONS = 3  # a context pack tells how these ended, and so may repeat what they quoted


class Annex:
    """For the journal in `folder`. Nothing is created until something is written."""

    def __init__(self, folder: Path) -> None:
        self._name = folder.name
        self._store = PrivateStore(Layout.of_journal(folder).home)

    def quotes(self) -> Quotes:
        """Return what this session, and the few before it, have handled."""
        quotes = Quotes()
        if self._folder:
            number = number_of(self._name)
            for folder in self._folder.parent.glob("[0-9]*-*"):
                if 0 <= number - number_of(folder.name) <= RECENT_SESSIONS:
                    for content in _contents(folder / "sources"):
                        quotes.add(content)
        return quotes

    def sources(self) -> Iterator[bytes]:
        if self._folder:
            yield from _contents(self._folder / "sources")

    def has_source(self, content: bytes) -> bool:
        return bool(self._folder and (self._folder / "sources" / digest(content)).exists())

    def add_source(self, content: bytes) -> None:
        self._write("sources", digest(content), content)

    def text_of(self, event_hash: str) -> dict[str, Any] | None:
        """Return the whole `summary` and `data` of an event, or None if they are not here."""
        if not (self._folder and (file := self._folder / "events" / f"{event_hash}.json").exists()):
            return None
        saved = json.loads(file.read_bytes())
        return {"summary": saved["summary"], "data": saved["data"]}

    def add_text(self, event_hash: str, summary: str, data: Mapping[str, Any]) -> None:
        self._write(
            "events", f"{event_hash}.json", to_json({"version": VERSION, "summary": summary, "data": data})
        )

    def copy_to(self, other: "Annex") -> None:
        if self._folder and self._folder.exists():
            for file in self._folder.glob("*/[!.]*"):
                other._write(file.parent.name, file.name, file.read_bytes())

    def delete(self, *, events: bool) -> None:
        """Delete the sources, and with `events` all of it."""
        if self._folder:
            shutil.rmtree(self._folder if events else self._folder / "sources", ignore_errors=True)

    @cached_property
    def _folder(self) -> Path | None:
        store = self._store.find()
        return store / "sessions" / self._name if store else None

    def _write(self, kind: str, name: str, content: bytes) -> None:
        store = self._store.claim()
        self._folder = store / "sessions" / self._name
        if not (folder := self._folder / kind).exists():
            folder.mkdir(parents=True)
            for parent in folder.parents[:3]:
                sync_path(parent)
        write_atomically(folder / name, content, mode=0o600)


def _contents(folder: Path) -> Iterator[bytes]:
    return (file.read_bytes() for file in folder.glob("[!.]*"))
