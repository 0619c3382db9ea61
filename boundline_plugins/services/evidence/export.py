"""`evidence export`: a bundle and its traces, fit to be sent to someone."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import Event
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins.services.evidence.receipt import PAGE, RECEIPT, Receipt

VERSION = 1


def archive(root: Path, bundle: Path, receipt: Receipt, events: Iterable[Event]) -> bytes:
    import zipfile

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name in (PAGE, RECEIPT):
            zipped.writestr(f"{bundle.name}/{name}", (bundle / name).read_bytes())
        lines = (f"{json.dumps(record)}\n" for record in _records(root, receipt, events))
        zipped.writestr(f"{bundle.name}/traces.jsonl", "".join(lines))
    return packed.getvalue()


def _records(root: Path, receipt: Receipt, events: Iterable[Event]) -> Iterator[Any]:
    scrubber = Scrubber(root)
    yield {"version": VERSION, **attrs.asdict(receipt.journal)}
    for event in events:
        yield scrubber.data(_without_opaque(event.as_json()))


def _without_opaque(value: Any) -> Any:
    """Return the data without a provider's reasoning fields, which are for that provider alone."""
    if isinstance(value, dict):
        return {key: _without_opaque(item) for key, item in value.items() if key != "opaque"}
    return [_without_opaque(item) for item in value] if isinstance(value, list) else value
