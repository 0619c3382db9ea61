"""Reading how a workspace stands. This is the start-up path, so it imports next to nothing."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from boundline_core.layout import WITHHELD, Layout, event_file, too_new
from boundline_core.storage import fingerprint
from boundline_core.system.lock import writer_lives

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
    budget: dict[str, dict[str, Any]]  # `spent` and `limit` of each; a cost that is unknown is None
    owners: list[dict[str, Any]]  # the `Owner` of `plan` and of `run`, each with a `headline`
    steps: list[dict[str, Any]]
    context: dict[str, Any] | None
    findings: list[dict[str, Any]]
    opinions: list[dict[str, Any]]  # each `Opinion` of a council or a profile, with `by`, `on` and `headline`
    waiting: dict[str, str] | None
    task: str | None  # with its context, while it is the host's turn
    refused: list[str]  # the questions that the operator said no to
    changed: list[str]
    by_products: list[str]
    unprotected: list[str]  # too large for checkpoints, or unreadable
    evidence: str | None  # the folder of the bundle, within the workspace
    commit: str | None  # what `run --commit` made
    can_resume: bool
    can_undo: bool
    skipped_plugins: dict[str, str]
    notes: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))


def usage_text(budget: str, spent: float, limit: float) -> str:
    if budget == "cost":
        return " of ".join(f"${each:,.{4 if 0 < each < 0.01 else 2}f}" for each in (spent, limit))
    return f"{round(spent, 1):,.10g} of {limit:,.10g} {budget}"


def read_status(layout: Layout) -> Status:
    """Take no lock, run nothing and write nothing."""
    layout.require()
    status, busy, folder = saved_status(layout), writer_lives(layout), layout.current_session()
    is_usable = status and _is_of(status, folder) and (busy or _is_current(status, folder))
    if not (status and is_usable) or WITHHELD in repr(status):
        from boundline_core.journal.projections import project_status, read_session

        status = project_status(read_session(layout))
    if busy:
        return dataclasses.replace(
            status, next_command="boundline status", why="A run is in progress.", can_resume=False
        )
    return status


def saved_status(layout: Layout) -> Status | None:
    """`session.json`, unless it is missing or damaged."""
    try:
        return Status(**saved) if (saved := read_projection(layout.session)) else None
    except TypeError:
        return None


def read_projection(path: Path) -> dict[str, Any] | None:
    try:
        saved: dict[str, Any] = json.loads(path.read_bytes())
        if saved["version"] > VERSION:
            raise too_new(path, saved["version"])
        whole = saved.pop("checksum") == fingerprint(saved)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    del saved["version"]
    return saved if whole else None


def _is_of(status: Status, folder: Path | None) -> bool:
    if folder is None:
        return status.session is None
    return status.session == folder.name and event_file(folder, status.seq).exists()


def _is_current(status: Status, folder: Path | None) -> bool:
    """A live writer's view may be a moment behind. A dead one's may be behind for good."""
    return folder is None or not event_file(folder, status.seq + 1).exists()
