"""The risks that this user has approved, for `check`. They are kept with the user, so no commit holds one."""

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path

import attrs

from boundline_core.errors import BoundlineError
from boundline_core.records import convert
from boundline_core.storage import fingerprint, to_flat_json, write_atomically

VERSION = 1
_KEPT_SECONDS = 30 * 24 * 3600


@attrs.frozen(kw_only=True)
class SavedAnswer:
    """The answer on one risk. One from a run says which tree it was given on, as the risk's name does not."""

    version: int = VERSION
    by: str  # empty if it was refused
    files: Mapping[str, str] = attrs.Factory(dict)  # the digest of each file of that tree
    changed: tuple[str, ...] = ()  # the paths that the run changed


def save(name: str, answer: SavedAnswer) -> None:
    """Keep an answer for a month. Its `name` is the id of a risk of `check`, or what a run's says."""
    file = _file_of(name)
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    write_atomically(file, to_flat_json(convert.dump(answer)), mode=0o600)
    for other in file.parent.glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()


def find(name: str, *, before: float) -> SavedAnswer | None:
    """Return the answer with this name, if it was saved `before` a time.

    One that appears while the checks run may have been written by the very change that is being judged.
    """
    file = _file_of(name)
    with contextlib.suppress(OSError, ValueError, BoundlineError):  # then the question is asked again
        if before - _KEPT_SECONDS < file.stat().st_ctime < before:
            answer = convert.parse(json.loads(file.read_bytes()), SavedAnswer, origin="", next_command="")
            return answer if answer.version == VERSION else None
    return None


def _file_of(name: str) -> Path:
    import platformdirs

    return platformdirs.user_state_path("boundline") / "answers" / f"{fingerprint(name)[:32]}.json"
