"""Reading how a workspace stands. This is the start-up path, so it imports next to nothing."""

import dataclasses
import json
from typing import Any

from boundline_core.layout import Layout, event_file
from boundline_core.storage import fingerprint

VERSION = 1


@dataclasses.dataclass(frozen=True, kw_only=True)  # importing attrs would add a fifth to the start-up
class Status:
    """How the current session stands: the content of `session.json`."""

    session: str | None
    seq: int  # of the last event that this takes into account
    goal: str | None
    state: str
    reason: str | None  # a stable code for why the run stopped
    summary: str
    proof: str | None
    proven_by: list[str]
    next_command: str
    why: str
    exit_code: int
    workflow: str | None
    worker: str | None
    model: str | None
    tokens: int
    max_tokens: int | None
    steps: list[dict[str, Any]]
    context: dict[str, Any] | None
    findings: list[dict[str, Any]]
    waiting: dict[str, str] | None
    changed: list[str]
    by_products: list[str]
    can_resume: bool
    can_undo: bool
    skipped_plugins: dict[str, str]
    notes: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))


def read_status(layout: Layout) -> Status:
    """Take no lock, run nothing and write nothing."""
    layout.require()
    status = _saved(layout)
    if status is None:
        from boundline_core.projections import project_status, read_session

        status = project_status(read_session(layout))
    if layout.writer_lives():
        return dataclasses.replace(
            status, next_command="boundline status", why="A run is in progress.", can_resume=False
        )
    return status


def _saved(layout: Layout) -> Status | None:
    """`session.json`, unless it is missing, damaged or behind the journal."""
    try:
        saved = json.loads(layout.session.read_bytes())
        if saved.pop("checksum") != fingerprint(saved) or saved.pop("version") != VERSION:
            return None
        status = Status(**saved)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    folder = layout.current_session()
    if status.session != (folder and folder.name) or (folder and event_file(folder, status.seq + 1).exists()):
        return None
    return status
