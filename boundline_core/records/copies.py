"""The protocols of the service that makes private checkouts. Relative paths are the workspace's."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from boundline_core.records.environments import EnvironmentFolder
from boundline_core.records.tree import Entry


class Copies(Protocol):
    """The user's pool of private copies."""

    def claim(self, session: str | None, spared: Collection[str]) -> "Copy":
        """Hold the session's own copy, or another that none of the `spared` sessions has."""

    def move(self, failure: str) -> bool:
        """Keep the next copies elsewhere if their place may have caused this failure. Return whether so."""

    def measure(self) -> int:
        """Return the bytes that a copy would take, or raise `BoundlineError` if none can be made."""

    def free(self, pruned: Collection[str]) -> int:
        """Delete the copies that can be made again, or whose session is `pruned`. Return the bytes."""


class Links(Protocol):
    translated: set[bytes]  # the targets that `read` has given in place of those on disk

    def read(self, path: str) -> bytes:
        """Return a link's target as the user would have it, and turn the link away from their folder."""


class Writes(Protocol):
    """What a worker's commands write in the `ignored` paths but the `kept`, or outside the workspace."""

    @property
    def has_run(self) -> bool: ...
    def mark(self) -> None: ...
    def note(self, ignored: Collection[str], kept: Collection[str]) -> list[str]: ...
    def reset(
        self, ignored: Collection[str], kept: Collection[str], since: int | None = None
    ) -> list[str]: ...
    def reset_among(self, paths: Iterable[str]) -> None: ...
    def excuse_deletions(self, deleted: Iterable[Path]) -> None: ...


class Copy(Protocol):
    """A copy of the user's repository, with environments of its own. The built-in one explains it."""

    folder: Path  # that holds all of it
    top: Path  # of the repository
    root: Path  # of the workspace
    settled_ns: int

    @property
    def links(self) -> Links: ...
    @property
    def worker(self) -> Writes: ...
    @property
    def exists(self) -> bool: ...
    @property
    def ignored(self) -> set[str]: ...
    @property
    def shared(self) -> list[str]: ...
    @property
    def environments(self) -> dict[Path, EnvironmentFolder]: ...
    def belongs_to(self, session: str | None) -> bool: ...
    def holds(self, session: str | None) -> bool: ...
    def hand_to(self, session: str | None) -> None: ...
    def enter(self) -> None: ...
    def release(self, *, is_irreplaceable: bool) -> None: ...
    def update(self, *, kept: Collection[str] = (), resuming: bool = False) -> None: ...
    def state_beside(self) -> str: ...
    def users_hashes(self, own: dict[str, tuple[int, Entry]]) -> dict[str, tuple[int, Entry]]: ...
    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]: ...
