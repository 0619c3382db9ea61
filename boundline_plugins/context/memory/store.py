"""`.boundline/learnings.json`."""

import contextlib
import fcntl
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs
from attrs.validators import matches_re

from boundline_core.api import BoundlineError, dump, parse, write_atomically
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.context.memory.patterns import Pattern

FILE = ".boundline/learnings.json"
LOCK = ".boundline/running/learnings.lock"
VERSION = 1
MOST_LEARNINGS = 200
MOST_BYTES = 20_000_000
START_ANEW = "boundline memory forget --all"


@attrs.frozen(kw_only=True)
class Learning:
    """A failure and the change that fixed it.

    Runs are known by the time at which they ended, so that counting one twice changes nothing.
    """

    id: str = attrs.field(validator=matches_re("[0-9a-f]{8}"))
    pattern: Pattern
    goal: str
    fix: str  # a diff
    paths: tuple[str, ...]  # that it changes
    confirmed: str  # the run that learnt it
    helped: tuple[str, ...] = ()  # the latest runs that were shown it and fixed the failure
    missed: tuple[str, ...] = ()  # those since, that were shown it and did not

    @property
    def last_useful(self) -> str:
        return max([self.confirmed, *self.helped])

    def __str__(self) -> str:
        return (
            f"On {self.confirmed[:10]}, {self.pattern.name} failed with:\n\n{fenced(self.pattern.error)}\n\n"
            f"The goal was: {self.goal}\n\n"
            f"This change mended it, and the checks passed. The code may have changed since.\n\n"
            + fenced(self.fix, "diff")
        )


@attrs.frozen(kw_only=True)
class _Stored:
    version: int
    learnings: tuple[Learning, ...]


def id_of(pattern: Pattern) -> str:
    return hashlib.sha256(ascii((pattern.name, pattern.kind, pattern.error)).encode()).hexdigest()[:8]


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """Wait for a turn to read and rewrite the learnings, as several runs may end at once."""
    with (root / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def read(root: Path) -> list[Learning]:
    """Return the learnings, the most recently useful first."""
    if not (file := root / FILE).exists():
        return []
    try:
        if not file.is_file() or file.stat().st_size > MOST_BYTES:
            raise _damaged(f"it is not a file of at most {MOST_BYTES:,} bytes")
        if not (content := file.read_bytes()).strip():
            return []
        table = json.loads(content)
    except OSError as error:
        raise _damaged(str(error.strerror).lower()) from None
    except (ValueError, RecursionError) as error:
        raise _damaged(f"it is not valid JSON ({error})") from None
    if isinstance(table, dict) and isinstance(version := table.get("version"), int) and version > VERSION:
        message = (
            f"{FILE} has format version {version}, which this Boundline does not know. Upgrade Boundline."
        )
        raise BoundlineError(message, code="version_unknown", next_command="boundline --version")
    try:
        return list(parse(table, _Stored, origin="", next_command=START_ANEW).learnings)
    except BoundlineError as error:
        raise _damaged(gist(str(error).strip(":. "), 200)) from None


def write(root: Path, learnings: Iterable[Learning]) -> None:
    """Save the learnings that were most recently useful."""
    kept = sorted(learnings, key=lambda each: each.last_useful, reverse=True)[:MOST_LEARNINGS]
    text = json.dumps(dump(_Stored(version=VERSION, learnings=tuple(kept))), indent=2)
    write_atomically(root / FILE, f"{text}\n".encode(), mode=0o600)


def _damaged(cause: str) -> BoundlineError:
    message = f"{FILE} is damaged: {cause}. Mend it, or start anew with `{START_ANEW}`."
    return BoundlineError(message, code="learnings_damaged", next_command=START_ANEW)
