"""Freeing what old sessions hold."""

import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.checkout.project_paths import folders_for
from boundline_core.configuration.grants import Grants
from boundline_core.errors import BoundlineError, some
from boundline_core.journal.annex import Annex
from boundline_core.journal.events.files import CheckpointsPruned, RoomMade
from boundline_core.journal.nested import nested_events
from boundline_core.journal.projections import write_projections
from boundline_core.journal.replay import apply, replay
from boundline_core.journal.store import FileJournal
from boundline_core.layout import Layout
from boundline_core.runtime.runtime import Runtime
from boundline_core.storage import MB
from boundline_core.system.lock import is_alone, turn
from boundline_core.system.private_store import PrivateStore

_NEARLY_FULL = 0.8  # of the cap


@attrs.frozen(kw_only=True)
class Pruning:
    sessions: tuple[str, ...]  # that can no longer be undone
    freed_bytes: int = 0  # bytes of checkpoints
    kept_bytes: int | None = None  # of those that are left
    checkout_bytes: int = 0  # that were freed by deleting private checkouts


def prunable(layout: Layout, *, keep: int, unfinished: bool, journals: bool) -> list[Path]:
    """Return the sessions to prune. The current one is never deleted, nor pruned until it is over."""
    folders, current, chosen = layout.sessions(), layout.current_session(), []
    spared = max(keep, 1) if journals else keep
    for folder in folders[: max(0, len(folders) - spared)]:
        if spared and folder == current:
            continue
        journal = FileJournal(folder)
        session = replay(folder.name, journal.events)
        awaits_landing = (
            session.is_background and session.in_checkout and not (session.abandoned or session.repository)
        )
        over = session.is_over and not (journal.damage or session.restoring or awaits_landing)
        if (over or (unfinished and folder != current)) and (journals or not session.pruned):
            chosen.append(folder)
    return chosen


def prune(runtime: Runtime, folders: Sequence[Path], *, journals: bool = False) -> Pruning:
    """Free the checkpoints of these sessions. No other may be running: it has objects that no event names.

    The bytes go before the journals say so, because on a full disk nothing can be written until then.
    """
    layout, store = runtime.layout, runtime.checkout.snapshots.store
    before, trees, digests = store.size(), set[str](), set[str]()
    for folder in layout.sessions():
        events = [] if folder in folders else FileJournal(folder).events
        if not (session := replay(folder.name, events)).pruned:
            for each in (session, *(replay(None, inner) for inner in nested_events(events).values())):
                trees |= each.ledger.trees
                digests |= each.ledger.digests
    store.keep_only(trees, digests)
    if private := PrivateStore(layout.home).find():
        shutil.rmtree(private / "originals", ignore_errors=True)
    PrivateStore.remove_orphans()
    for folder in folders:
        if journals:
            shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")))
            Annex(folder).delete(events=True)
            shutil.rmtree(layout.for_session(folder.name).state, ignore_errors=True)
        elif not (journal := FileJournal(folder)).damage:
            session = replay(folder.name, journal.events)
            apply(session, journal.append(CheckpointsPruned(summary="Its checkpoints were pruned.")))
            write_projections(layout, session, journal.quotes)
            if folder != layout.current_session() or journal.shareable == journal.events:
                journal.annex.delete(events=False)  # no view that quotes them will be written again
    names = tuple(folder.name for folder in folders)
    return Pruning(sessions=names, freed_bytes=before - store.size(), kept_bytes=store.size())


def forget(layout: Layout) -> None:
    """Delete what the user's own folders hold for a workspace: checkouts, ignored content and grants."""
    for folder in filter(None, [*folders_for(layout.home), PrivateStore(layout.home).find()]):
        shutil.rmtree(folder, ignore_errors=True)
    Grants(layout).forget()


def make_room(runtime: Runtime) -> None:
    """Near the cap, the older half of the finished sessions lose their checkpoints, and so on.

    While another session is running, that is left to a later run.
    """
    layout, nearly_full = runtime.layout, _NEARLY_FULL * runtime.settings.max_checkpoints_mb * MB
    with contextlib.suppress(BoundlineError):  # damage must not stop the work; the cap still holds
        while runtime.checkout.snapshots.store.size() > nearly_full:
            with turn(layout):
                over = prunable(layout, keep=1, unfinished=False, journals=False) if is_alone(layout) else []
                over = [folder for folder in over if folder.name != runtime.session.id]
                if not over:
                    return
                done = prune(runtime, over[: (len(over) + 1) // 2])
            summary = f"To stay under `max_checkpoints_mb`, {some(done.sessions)} can no longer be undone."
            runtime.record(RoomMade(summary=summary, sessions=done.sessions))
