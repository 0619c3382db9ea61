"""The replies that a command without a session has paid for, kept until one ends in good order.

They lie with the user, and never in the workspace, where a repository could bring replies of its own making.
"""

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boundline_core.storage import fingerprint, to_json, write_atomically

VERSION = 1
MOST_SECONDS = 24 * 3600


class ReplyCache:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._used: list[Path] = []

    def put(self, summary: str, data: Mapping[str, Any]) -> None:
        with contextlib.suppress(OSError):  # the reply would only have to be asked for again
            file = self._file(data["key"], data["request"])
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(file, to_json({"version": VERSION, "summary": summary, "data": data}))

    def get(self, key: str, request: str) -> tuple[str, dict[str, Any]] | None:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            file = self._file(key, request)
            kept = json.loads(file.read_bytes())
            if kept["version"] == VERSION and not _is_old(file):
                return kept["summary"], kept["data"]
        return None

    def clear(self) -> None:
        with contextlib.suppress(OSError):
            old = filter(_is_old, self._used[0].parent.iterdir()) if self._used else ()
            for file in [*self._used, *old]:
                file.unlink(missing_ok=True)

    def _file(self, key: str, request: str) -> Path:
        import platformdirs

        name = fingerprint([str(self._root), key, request])
        self._used.append(file := platformdirs.user_cache_path("boundline") / "replies" / f"{name}.json")
        return file


def _is_old(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > MOST_SECONDS
