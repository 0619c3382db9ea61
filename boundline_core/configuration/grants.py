"""What this user has agreed to for good in one workspace. It is kept with the user, so no clone has any."""

import errno
import functools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import attrs

from boundline_core.configuration.config import edit_command
from boundline_core.errors import BoundlineError
from boundline_core.layout import Layout, personal_folder, too_new
from boundline_core.records import convert
from boundline_core.storage import fingerprint, to_json, write_atomically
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
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    @functools.cached_property
    def all(self) -> tuple[Grant, ...]:
        if not (self._layout.key() and (file := self._file()).exists()):
            return ()
        table = convert.read_table(file, next_command=edit_command(file))
        if isinstance(table, dict) and table.get("version", VERSION) != VERSION:
            raise too_new(file, table["version"])
        return convert.parse(table, _Stored, origin=str(file), next_command=edit_command(file)).grants

    def add(self, kind: Kind, texts: Iterable[str]) -> None:
        if new := [grant for text in dict.fromkeys(texts) if (grant := Grant(kind, text)) not in self.all]:
            self._save((*self.all, *new))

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
            self._save(tuple(grant for grant in self.all if grant.id not in ids))

    def _save(self, grants: tuple[Grant, ...]) -> None:
        self._layout.make_key()
        (file := self._file()).parent.mkdir(parents=True, exist_ok=True)
        stored = _Stored(VERSION, str(self._layout.home), grants)
        write_atomically(file, to_json(convert.dump(stored)), mode=0o600)
        self.all = grants

    def _file(self) -> Path:
        return personal_folder() / "workspaces" / f"{self._layout.key()}.json"


def require_operator(to: str) -> None:
    """Refuse a process that a run started: no worker may answer for the operator, or change the rules."""
    if processes.is_supervised():
        message = f"Only the operator may {to}, and this command was started by a run."
        raise BoundlineError(message, code="operator_only", next_command="boundline status")
