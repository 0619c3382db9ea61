"""Squaring the journal with the disk after a crash or an interruption."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.checkout import writes
from boundline_core.checkout.changes import last_known_tree
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.merging import Conflict, merge_entries
from boundline_core.checkout.surroundings import edits_around, lasting, possibly_moved_in
from boundline_core.errors import some
from boundline_core.journal.events.checkouts import LandingAbandoned
from boundline_core.journal.events.effects import (
    AgentStarted,
    CallStarted,
    CommandFinished,
    CommandStarted,
    EffectAbandoned,
    EffectStarted,
    ProcessStarted,
    RequestStarted,
    WriteFinished,
    WriteStarted,
)
from boundline_core.journal.events.files import EditsFound, RestoreAbandoned, TrialFinished
from boundline_core.journal.events.spending import UsageNoted, UsageReported
from boundline_core.layout import Layout
from boundline_core.records.results import CommandResult
from boundline_core.records.tree import Edit, Tree, files_in
from boundline_core.runtime.watcher import Changes, attribution
from boundline_core.system import processes
from boundline_core.system.lock import folder_lock

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

_AROUND_A_CRASH = "it changed around a crash, perhaps by your hand"


def end_stray_processes(layout: Layout) -> None:
    """End the processes of a run that died."""
    for tag in tags(layout):
        processes.end_processes(tag)


def after_crash(runtime: Runtime) -> None:
    """Close whatever the last command left open. A private checkout is entered only for that."""
    session, checkout = runtime.session, runtime.checkout
    was_working = session.unfinished or session.trial
    if session.in_checkout and was_working and checkout.copy.holds(session.id):
        checkout.enter_copy()
    in_users_folder = session.restoring or session.landing or (was_working and not session.in_checkout)
    with folder_lock(runtime.layout) if in_users_folder else contextlib.nullcontext():
        end_handoff(runtime)
        settle_effects(runtime)
        end_trial(runtime)
        checkout.leave_copy()
        abandon_restore(runtime)
        abandon_landing(runtime, "The landing was cut short")
    for tag in tags(runtime.layout):
        processes.forget(tag)


def end_handoff(runtime: Runtime) -> None:
    """End the host's turn. What has changed since it began is the worker's, unless git's HEAD brought it."""
    started, checkout = runtime.session.handoff, runtime.checkout
    if not started:
        return
    after = checkout.snapshot()
    edits = checkout.tree(started.tree).edits_to(after)
    around = edits_around(checkout, checkout.tree(started.around))
    runtime.secrets.learn_from([*edits, *around])
    changes = Changes(tree=after.id, edits=edits, edits_around=around)
    changes |= attribution(checkout, changes, started.head, started.inventory, is_check=False)
    runtime.record(
        CommandFinished(
            summary=f"{started.summary} (changed {some(edits) or 'nothing'})",
            **started.identity,
            titled=True,
            result=CommandResult(exit_code=0, output="", changed=tuple(sorted({*started.earlier, *edits}))),
            **changes,
        )
    )


def settle_effects(runtime: Runtime) -> None:
    """Close each effect that has an intent but no result, keeping track of what it did to the files."""
    for started in list(runtime.session.unfinished.values()):
        is_out_of_reach = _is_out_of_reach(runtime)
        match started:
            case RequestStarted():  # a request that was sent may be billed, even if nobody heard the reply
                runtime.record(
                    EffectAbandoned(summary=_cut_short(started), **started.identity, **started.estimate)
                )
            case WriteStarted() | CommandStarted() | CallStarted() | AgentStarted() if is_out_of_reach:
                runtime.record(EffectAbandoned(summary=_cut_short(started), **started.identity))
                if isinstance(started, AgentStarted):
                    _book_agent(runtime, started)
            case WriteStarted():
                _settle_write(runtime, started)
            case CommandStarted() | CallStarted() | AgentStarted():
                _settle_process(runtime, started)


def end_trial(runtime: Runtime) -> None:
    """Bring back the files that a trial replaced. In the user's folder, one that has changed since stays."""
    checkout, trial = runtime.checkout, runtime.session.trial
    if not trial:
        return
    summary = "The trial is over."
    if checkout.is_in_trial:
        checkout.end_trial(trial.edits)
    elif trial.place != "copy" and not _is_out_of_reach(runtime):
        changed = files_in(checkout.revert(trial.edits))
        summary += f" Changed meanwhile, and so left as they are: {some(changed)}." if changed else ""
    runtime.record(TrialFinished(summary=summary))


def abandon_landing(runtime: Runtime, cause: str) -> None:
    """Take back a landing, as one happens whole or not at all. What the user has written since stays."""
    landing, home, snapshots = runtime.session.landing, runtime.checkout.home, runtime.checkout.snapshots
    if not landing:
        return
    merged, left = {}, []
    for path, back in files_in(writes.revert(home, landing.edits, snapshots.get)).items():
        if back.before and back.before.is_protected:
            snapshots.put(home.content(path))
        try:
            merged[path] = Edit(
                back.before, merge_entries(snapshots, landing.edits[path].after, back.after, back.before)
            )
        except Conflict:
            left.append(path)
    writes.apply(
        home, {path: edit for path, edit in merged.items() if edit.before != edit.after}, snapshots.get
    )
    summary = f"{cause}, so your files are as they were."
    if left:
        summary += f" You have edited {some(left)} since, which stays as you left it."
    runtime.record(LandingAbandoned(summary=summary))


def _is_out_of_reach(runtime: Runtime) -> bool:
    """Return whether the open effects happened in a copy that is gone, and so have left nothing."""
    session, checkout = runtime.session, runtime.checkout
    was_in_copy = session.in_checkout or (session.trial and session.trial.place == "copy")
    return bool(was_in_copy) and not (checkout.in_copy and checkout.has_copy)


def abandon_restore(runtime: Runtime) -> None:
    """Take back a restore that did not finish, as one happens whole or not at all."""
    if runtime.session.restoring:
        writes.revert(runtime.checkout.home, runtime.session.restoring.edits, runtime.checkout.snapshots.get)
        runtime.record(
            RestoreAbandoned(summary="A restore did not finish, so the files are as they were before it.")
        )


def claim_unexplained_edits(runtime: Runtime) -> None:
    """Record the edits since the last good event as uncertain, since the journal's end is lost."""
    if not runtime.session.base or runtime.session.in_checkout:
        return
    known, tree = last_known_tree(runtime.checkout), runtime.checkout.snapshot()
    if edits := known.edits_to(tree):
        summary = f"Changed since the last good event, by the session or by you: {some(edits)}."
        runtime.record(
            EditsFound(
                summary=summary, edits=edits, uncertain=dict.fromkeys(edits, _AROUND_A_CRASH), tree=tree.id
            )
        )


def _cut_short(started: EffectStarted) -> str:
    return f"{started.summary} (cut short)"


def _settle_write(runtime: Runtime, started: WriteStarted) -> None:
    if writes.is_applied(runtime.checkout.disk, started.edits):
        runtime.record(
            WriteFinished(summary=started.summary, **started.identity, result=None, edits=started.edits)
        )
    else:
        runtime.checkout.revert(started.edits)
        runtime.record(EffectAbandoned(summary=_cut_short(started), **started.identity))


def _settle_process(runtime: Runtime, started: ProcessStarted) -> None:
    """A command that had ended has its result, unless its output matters."""
    checkout, tag = runtime.checkout, runtime.layout.running / started.tag
    ending = processes.ending(tag)
    if checkout.in_copy:
        changes = _changes_in_copy(checkout, started, ending)
    else:
        changes = _changes_in_place(checkout, started, tag, ending)
    is_check = started.on_resume == "rerun"
    if changes:
        changes |= attribution(checkout, changes, started.head, started.inventory, is_check=is_check)

    needs_output = is_check or not isinstance(started, CommandStarted)
    if not changes or ending is None or ending.exit_code is None or needs_output:
        runtime.record(
            EffectAbandoned(summary=_cut_short(started), **started.identity, titled=started.titled, **changes)
        )
    else:
        output = "[The command had ended, but its output was lost in an interruption.]"
        result = CommandResult(exit_code=ending.exit_code, output=output, changed=tuple(changes["edits"]))
        runtime.record(
            CommandFinished(
                summary=started.summary, **started.identity, titled=started.titled, result=result, **changes
            )
        )
    if isinstance(started, AgentStarted):
        _book_agent(runtime, started)
    processes.forget(tag)


def _changes_in_copy(checkout: Checkout, started: ProcessStarted, ending: processes.Ending | None) -> Changes:
    """Return what a command did in the copy, where nobody else works.

    Nothing there can be relied on after a power cut, or if files have gone since the command ended.
    The command then counts as having changed nothing, and the copy is made again from the journal.
    """
    if not ending:
        return Changes()
    after, edits, around = _edits_since(checkout, started)
    deleted = [path for path, edit in edits.items() if not edit.after]
    if any(_changed_at(checkout.root / path) > ending.time_ns for path in deleted):
        return Changes()
    return Changes(tree=after.id, edits=edits, edits_around=around)


def _changes_in_place(
    checkout: Checkout, started: ProcessStarted, tag: Path, ending: processes.Ending | None
) -> Changes:
    """Return what a command did in the user's folder. What was written after it had ended is theirs."""
    uncertain: dict[str, str] = {}

    def its_own(edits: Mapping[str, Edit]) -> dict[str, Edit]:
        own = {}
        for path, edit in edits.items():
            if ending and _changed_at(checkout.root / path) <= ending.time_ns:
                own[path] = edit
                continue
            is_someone_elses = ending and (path.rstrip("/") in ending.untouched or not edit.before)
            if not (is_someone_elses or started.on_resume == "rerun"):
                own[path], uncertain[path] = edit, _AROUND_A_CRASH
        return own

    after, edits, around = _edits_since(checkout, started)
    edits, around = its_own(edits), its_own(around)
    if tag.exists():
        saved = checkout.tree(started.tree), checkout.tree(started.around)
        uncertain |= possibly_moved_in(checkout, edits, processes.began_ns(tag), *saved)
    return Changes(tree=after.id, edits=edits, edits_around=around, uncertain=uncertain)


def _edits_since(
    checkout: Checkout, started: ProcessStarted
) -> tuple[Tree, dict[str, Edit], dict[str, Edit]]:
    """Return the tree, and the edits in and around it that no command beside this one has answered for."""
    recorded = checkout.session.ledger.by_path

    def unclaimed(edits: Mapping[str, Edit]) -> dict[str, Edit]:
        return {
            path: edit
            for path, edit in edits.items()
            if path not in recorded or recorded[path][-1].seq <= started.seq
        }

    after = checkout.snapshot()
    around = lasting(checkout, edits_around(checkout, checkout.tree(started.around)))
    return after, unclaimed(checkout.tree(started.tree).edits_to(after)), unclaimed(around)


def _book_agent(runtime: Runtime, started: AgentStarted) -> None:
    """Book what an agent had last said that it used, unless that is booked."""
    later = runtime.journal.events[started.seq :]
    reports = [event for event in later if isinstance(event, UsageNoted | UsageReported)]
    if reports and isinstance(reports[-1], UsageNoted):
        runtime.billing.book(reports[-1].usage, started.key)


def _changed_at(path: Path) -> int:
    """For a file that is gone, the folder that held it tells."""
    place = next(each for each in (path, *path.parents) if each.is_symlink() or each.exists())
    return place.lstat().st_ctime_ns


def tags(layout: Layout) -> list[Path]:
    """Return the tags of the commands that have not been settled."""
    return [file for file in layout.running.iterdir() if "." not in file.name]
