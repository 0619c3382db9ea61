"""`stamps.json`, which says what was copied into a checkout. Without it, everything is copied again."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from boundline_core.api import parent_of, write_atomically
from boundline_plugins.services.copies.mirror import Stamps

VERSION = 1


def load_stamps(file: Path) -> dict[str, Stamps]:
    """Return the stamps of each mirrored folder, by its path in the slot."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        version, stamps = json.loads(file.read_bytes())
        if version == VERSION:
            return dict(stamps)
    return {}


def save_stamps(file: Path, stamps: Mapping[str, Stamps]) -> None:
    """Save the stamps, but for those of folders that have been removed."""
    existing = {name: _reachable(each) for name, each in stamps.items() if (file.parent / name).is_dir()}
    write_atomically(file, json.dumps([VERSION, existing]).encode(), sync=False)


def _reachable(stamps: Stamps) -> Stamps:
    reachable = {}
    for folder, entries in stamps.items():
        parent = parent_of(folder)
        if not folder or folder[len(parent) :] in stamps.get(parent, ()):
            reachable[folder] = entries
    return reachable
