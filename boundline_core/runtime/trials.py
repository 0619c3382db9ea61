"""The one way to try another tree. The checkout decides where."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from boundline_core.checkout.changes import file_changes
from boundline_core.errors import EffectError
from boundline_core.journal.events.files import EditsFound, TrialStarted
from boundline_core.records.tree import Edit
from boundline_core.runtime import recovery

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


@contextlib.contextmanager
def trial(runtime: Runtime, contents: Mapping[str, bytes | None], notice: str) -> Iterator[None]:
    """Have the checkout show other content for a while. The intent is recorded first, for recovery."""
    checkout = runtime.checkout
    if runtime.session.trial:
        raise EffectError("Trials cannot be nested.")
    edits = checkout.plan_trial(contents)
    if not edits:
        yield
        return
    runtime.record(TrialStarted(summary=checkout.trial_started.format(notice=notice), edits=edits))
    try:
        checkout.begin_trial(edits)
        yield
    finally:
        try:
            recovery.settle_effects(runtime)
        finally:
            recovery.end_trial(runtime)


def claim_hidden_files(runtime: Runtime) -> None:
    """Make the new files that only the session's own ignore rules hide a part of its change."""
    checkout, touched = runtime.checkout, runtime.session.touched
    rules = {path: edit for path, edit in touched.items() if posixpath.basename(path) == ".gitignore"}
    if not rules:
        return
    originals = {file.path: file.old for file in file_changes(checkout, rules)}
    shown = checkout.scan()
    with trial(runtime, originals, "Looking under the original ignore rules."):
        found = checkout.snapshot().files
    hidden = sorted(found.keys() - shown.files - touched.keys())
    if edits := {path: Edit(None, found[path]) for path in hidden}:
        runtime.record(
            EditsFound(
                summary=f"New files that the change has git ignore: {len(edits):,}.",
                edits=edits,
                uncertain=dict.fromkeys(edits, "it is new, and git now ignores it"),
                tree=checkout.snapshots.save(shown.after(edits)).id,
            )
        )
