"""Which files are evidence bundles. They describe a tree, and so cannot be part of it.

Their folder's name tells them, which stays true when the `evidence` setting changes or is not committed.
"""

import re
from collections.abc import Mapping
from typing import Any

from boundline_core.storage import fingerprint

NAMES = ("README.md", "receipt.json")
KEY = "bundle"  # of the effect that writes one

_FOLDER = re.compile(r"\d{4}-\d\d-\d\d-[a-z0-9-]{1,40}-[0-9a-f]{8}")


def name_of(session: str, time: str, data: Mapping[str, Any]) -> str:
    """Name a bundle by its session's first event, as session numbers begin anew in each clone."""
    return f"{time[:10]}-{session.partition('-')[2]}-{fingerprint([time, data])[:8]}"


def is_bundle(path: str) -> bool:
    """Whether `path` is the page or the receipt of a bundle."""
    folder, _, name = path.rpartition("/")
    return name in NAMES and bool(_FOLDER.fullmatch(folder.rpartition("/")[2]))
