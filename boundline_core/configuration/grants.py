"""What this user has agreed to for good in one project. It is kept with the user, so no clone has any."""

import contextlib
import errno
import functools
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal

import attrs

from boundline_core.configuration.worktrees import same_project
from boundline_core.errors import BoundlineError
from boundline_core.layout import Layout, edit_command, personal_folder, too_new
from boundline_core.records import convert
from boundline_core.storage import file_lock, fingerprint, to_json, write_atomically
from boundline_core.system import processes

VERSION = 1
Kind = Literal["always", "trusted"]
_unsaved: set[tuple[Path, str]] = set()


@attrs.frozen
class Grant:
    """An answer of "always" to a worker's request, or a line of configuration that is trusted."""

    kind: Kind
    text: str

    @property
    def id(self) -> str:
        return fingerprint([self.kind, self.text])[:8]


@attrs.frozen
class _Stored:
    version: int
    workspace: str  # for whoever opens the file
    grants: tuple[Grant, ...]


class Grants:
    """Those of a workspace, of its linked worktrees, and of the project that it is a checkout of."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    @functools.cached_property
    def all(self) -> tuple[Grant, ...]:
        return tuple(dict.fromkeys(grant for layout in self._layouts for grant in _read(layout)))

    def add(self, kind: Kind, texts: Iterable[str]) -> None:
        if new := [grant for text in texts if (grant := Grant(kind, text)) not in self.all]:
            with self._changing():
                keeper = next((layout for layout in self._layouts if layout.initialized), self._layout)
                _write(keeper, dict.fromkeys([*_read(keeper), *new]))

    def trust(self, texts: Collection[str]) -> None:
        """Where the home is read-only, as in many a container, it holds until this process ends."""
        try:
            self.add("trusted", texts)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            _unsaved.update((self._layout.home, text) for text in texts)

    def trusts(self, text: str) -> bool:
        return Grant("trusted", text) in self.all or (self._layout.home, text) in _unsaved

    def revoke(self, ids: Collection[str]) -> None:
        if unknown := set(ids) - {grant.id for grant in self.all}:
            message = f"Nothing that is allowed here has the id {min(unknown)!r}."
            raise BoundlineError(message, code="grant_unknown", next_command="boundline allowed list")
        if ids:
            with self._changing():
                for layout in self._layouts:
                    if any(grant.id in ids for grant in _read(layout)):
                        _write(layout, [grant for grant in _read(layout) if grant.id not in ids])

    def forget(self) -> None:
        """Delete this workspace's own."""
        if self._layout.key():
            _file_of(self._layout).unlink(missing_ok=True)

    @functools.cached_property
    def _layouts(self) -> list[Layout]:
        return [Layout(home) for home in same_project(self._layout.original() or self._layout.home)]

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """Keep other processes from saving between a read and a write."""
        personal_folder().mkdir(parents=True, exist_ok=True)
        with file_lock(personal_folder() / "workspaces.lock"):
            yield
        vars(self).pop("all", None)


def _read(layout: Layout) -> tuple[Grant, ...]:
    if not (layout.key() and (file := _file_of(layout)).exists()):
        return ()
    table = convert.read_table(file, next_command=edit_command(file))
    if isinstance(table, dict) and table.get("version", VERSION) != VERSION:
        raise too_new(file, table["version"])
    return convert.parse(table, _Stored, origin=str(file), next_command=edit_command(file)).grants


def _write(layout: Layout, grants: Iterable[Grant]) -> None:
    layout.make_key()
    (file := _file_of(layout)).parent.mkdir(exist_ok=True)
    stored = _Stored(VERSION, str(layout.home), tuple(grants))
    write_atomically(file, to_json(convert.dump(stored)), mode=0o600)


def _file_of(layout: Layout) -> Path:
    return personal_folder() / "workspaces" / f"{layout.key()}.json"


def require_operator(to: str) -> None:
    """Refuse a process that a run started: no worker may answer for the operator, or change the rules."""
    if processes.is_supervised():
        message = f"Only the operator may {to}, and this command was started by a run."
        raise BoundlineError(message, code="operator_only", next_command="boundline status")
