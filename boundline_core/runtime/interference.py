"""Voiding a pass in the user's folder, if a judged file was touched while the checks ran."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from boundline_core.checkout.head_moves import head_was_set_since
from boundline_core.errors import some
from boundline_core.journal.events.effects import EffectEnded
from boundline_core.journal.events.files import EditsFound
from boundline_core.layout import FOLDER
from boundline_core.records.changes import Change
from boundline_core.records.findings import Finding
from boundline_core.runtime.watcher import written_since

if TYPE_CHECKING:
    from boundline_core.runtime.guardians import Report
    from boundline_core.runtime.runtime import Runtime


def ask_undisturbed(runtime: Runtime, change: Change, scope: str) -> Report:
    """Ask the guardians, and once more if a file changed and came back meanwhile, as by a stash and a pop.

    The files that are touched both times, and not by git, are ones that a check writes itself.
    """
    report, touched = _ask(runtime, change, scope)
    if not touched or runtime.checkout.scan().id != change.tree:  # the caller sees to a lasting change
        return report

    paths = tuple(sorted(touched))
    summary = f"Touched while the checks ran, so they run again: {some(paths)}."
    runtime.record(EditsFound(summary=summary, touched=paths))
    began_ns = time.time_ns()
    report, again = _ask(runtime, change, f"{scope}/again")
    if runtime.checkout.scan().id != change.tree:
        return report
    if again and not head_was_set_since(runtime.layout.home, began_ns):
        again -= touched
    if again:
        report.findings.append(
            Finding(
                message=f"Files were touched during both runs of the checks: {some(sorted(again))}.",
                fix="Leave them alone, and try again.",
                rule="files_touched",
                pause=bool(runtime.session.id),  # it is no fault of the worker's
                guardian="gate",
            )
        )
    return report


def _ask(runtime: Runtime, change: Change, scope: str) -> tuple[Report, set[str]]:
    """Return what the guardians say, and the files that were touched meanwhile, if a check ran in place."""
    checkout, seq, began_ns = runtime.checkout, len(runtime.journal.events), time.time_ns()
    report = runtime.guardians.ask("change", change, scope)
    checks = [event for event in EffectEnded.among(runtime.journal.events[seq:]) if event.during_check]
    if not checks:
        return report, set()
    touched = set(written_since(checkout.root, checkout.tree(change.tree).files, began_ns))
    for event in checks:  # they also know of files that came and went
        touched.update(event.touched, event.edits)
    if checkout.session.id and touched:
        _claim_for_user(runtime, change, checks)
    return report, touched


def _claim_for_user(runtime: Runtime, change: Change, checks: Sequence[EffectEnded]) -> None:
    """Record the user's edits that no check saw, as nothing watches their folder during a trial."""
    edits = runtime.checkout.tree(change.tree).edits_to(runtime.checkout.snapshot())
    for path, edit in list(edits.items()):
        if path.startswith(f"{FOLDER}/") or any(event.edits.get(path) == edit for event in checks):
            del edits[path]
    if edits:
        runtime.record(EditsFound(summary=f"You changed {some(edits)}.", edits=edits, during_check=True))
