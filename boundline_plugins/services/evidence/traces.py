"""The journal that a receipt was written from, where a workspace still has it."""

import contextlib
import hashlib
import json
from pathlib import Path

from boundline_core.api import BoundlineError, EffectFinished, Event, read_events
from boundline_plugins.services.evidence.receipt import RECEIPT, Altered, Receipt, read_text

TRACES = ".boundline/traces"


def stored_event(folder: Path, seq: int, key: str) -> str | None:
    """Return a field of one event, read without following the chain."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / f"{seq:06}.json").read_bytes())[key])
    return None


def events_of(root: Path, receipt: Receipt, bundle: Path) -> list[Event] | None:
    """Return the events up to the receipt's head, or None if they are not here. They must confirm it."""
    journal = receipt.journal
    folder = next((each for each in (root / TRACES).glob("[0-9]*") if each.name == journal.session), None)
    if folder is None or stored_event(folder, 1, "time") not in (None, journal.began):
        return None  # another clone's session may have the same name
    try:
        events = read_events(folder)
    except BoundlineError as error:
        raise Altered(str(error).partition(". ")[0]) from None
    if stored_event(folder, journal.events, "hash") != journal.head:
        raise Altered(f"its event {journal.events} is not the head that the receipt names")
    path = f"{receipt.folder}/{RECEIPT}"
    digest = hashlib.sha256(read_text(bundle / RECEIPT).encode()).hexdigest()
    if not _wrote(events, path, digest):
        raise Altered("the session wrote another receipt than this one")
    return events[: journal.events]


def _wrote(events: list[Event], path: str, digest: str) -> bool:
    for event in EffectFinished.among(events):
        edit = event.edits.get(path)
        if edit and edit.after and edit.after.digest == digest:
            return True
    return False
