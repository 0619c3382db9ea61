"""The queue's files. A goal is a session in the background, and its entry has what no journal does."""

import contextlib
import dataclasses
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boundline_core.api import BoundlineError, Exit, write_atomically

VERSION = 1
_running_here: set[Path] = set()  # a process cannot see its own `lockf`, and loses it by looking


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entry:
    session: str
    trusted: bool = False  # its repository's own commands may run
    running: bool = False  # `queue run` has handed it out, if that is still alive
    #: What stopped it outside its session, such as a clone: `code`, `message`, `next_command`, `exit_code`.
    #: It stands for as long as the session's last event is the one with its `seq`.
    problem: dict[str, Any] | None = None
    branch: str | None = None  # that has the result here
    commit: str | None = None  # on that branch
    pushed: str | None = None  # the commit that was pushed last
    pushed_as: str | None = None  # and its branch on the remote

    @property
    def number(self) -> int:
        return int(self.session.partition("-")[0])


class Queue:
    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / ".boundline/queue"
        self._traces = workspace / ".boundline/traces"

    def entries(self) -> list[Entry]:
        """Return them in the order added, but for any whose session has been deleted."""
        names = os.listdir(self.folder) if self.folder.is_dir() else ()  # noqa: PTH208
        sessions = {name.removesuffix(".json") for name in names if name.endswith(".json")}
        kept = sessions.intersection(os.listdir(self._traces)) if sessions else ()  # noqa: PTH208
        return sorted(filter(None, map(self.get, kept)), key=lambda entry: entry.number)

    def get(self, session: str) -> Entry | None:
        file = self.file(session, ".json")
        try:
            saved = json.loads(file.read_bytes())
            if (version := saved.pop("version")) == VERSION:
                return Entry(**saved)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError):  # its session has all but a few notes
            return Entry(session=session)
        message = (
            f"{file} has format version {version}, which this Boundline does not know. Upgrade Boundline."
        )
        raise BoundlineError(message, code="version_unknown", next_command="boundline --version")

    def add(self, entry: Entry) -> None:
        self._prepare()
        saved = {"version": VERSION, **dataclasses.asdict(entry)}
        write_atomically(self.file(entry.session, ".json"), json.dumps(saved).encode())

    def update(self, session: str, **changes: Any) -> None:
        """Change an entry, unless it has been removed."""
        with self._changing():
            if (entry := self.get(session)) and (changed := dataclasses.replace(entry, **changes)) != entry:
                self.add(changed)

    def remove(self, session: str) -> None:
        """Delete an entry. A commit that has yet to become a branch stays, in its bundle."""
        with self._changing():
            for suffix in (".json", ".zip"):
                self.file(session, suffix).unlink(missing_ok=True)

    def file(self, session: str, suffix: str) -> Path:
        return self.folder / f"{session}{suffix}"

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Be the one `queue run` of this workspace."""
        self._prepare()
        with (self.folder / "run.lock").open("a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                message = "The queue is running already, and takes up new goals by itself."
                raise BoundlineError(
                    message, code="queue_running", next_command="boundline queue list", exit_code=Exit.PAUSED
                ) from None
            _running_here.add(self.folder)
            try:
                yield
            finally:
                _running_here.remove(self.folder)

    @property
    def is_running(self) -> bool:
        if self.folder in _running_here:
            return True
        try:
            with (self.folder / "run.lock").open("rb") as lock:
                os.lockf(lock.fileno(), os.F_TEST, 0)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return False

    def _prepare(self) -> None:
        if not (ignore := self.folder / ".gitignore").exists():
            self.folder.mkdir(exist_ok=True)
            ignore.write_text("*\n")

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with (self.folder / "entries.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
