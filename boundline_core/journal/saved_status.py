"""Reading `session.json` and `execution.json`. `status` needs this, so it imports little."""

import json
from pathlib import Path
from typing import Any

from boundline_core.layout import Layout, too_new
from boundline_core.records.status import Status
from boundline_core.storage import fingerprint

VERSION = 1


def saved_status(layout: Layout, session: Path | None = None) -> Status | None:
    """`session.json`, or the view of a `session` in the background, unless it is missing or damaged."""
    try:
        return Status(**saved) if (saved := read_projection(layout.view_of(session))) else None
    except TypeError:
        return None


def read_projection(path: Path) -> dict[str, Any] | None:
    try:
        saved: dict[str, Any] = json.loads(path.read_bytes())
        if saved["version"] > VERSION:
            raise too_new(path, saved["version"])
        whole = saved.pop("checksum") == fingerprint(saved)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    del saved["version"]
    return saved if whole else None
