"""`--commit`: handing a completed session's change to git, as it was verified."""

import re
import textwrap

from boundline_core.checkout.changes import file_changes
from boundline_core.errors import BoundlineError, Exit, some
from boundline_core.journal.events.files import ChangeCommitted
from boundline_core.layout import FOLDER
from boundline_core.records import bundles
from boundline_core.records.changes import FileChange
from boundline_core.records.protocols import Commits
from boundline_core.records.tree import Edit, Tree, is_folder
from boundline_core.runtime.runtime import Runtime

_NOTES = re.compile(r"\.(md|rst|log)$|^[^/]+\.txt$", re.IGNORECASE)  # left out with no question


def commit(runtime: Runtime) -> None:
    session = runtime.session
    try:
        files = _verified_files(runtime)
        commits = runtime.services.get(Commits)
        commits.ready()
        made = commits.commit(files, _message(str(session.goal), session.summary))
    except BoundlineError as error:
        raise BoundlineError(
            f"The work is completed, but it was not committed. {error}",
            code="commit_failed",
            next_command=error.next_command,
            exit_code=Exit.PAUSED,
        ) from error
    summary = f"Committed as {made[:12]}." if made else "There is nothing left to commit."
    runtime.record(ChangeCommitted(summary=summary, commit=made))


def _verified_files(runtime: Runtime) -> list[FileChange]:
    """The session's edits and the touch-ups to them, in order. Each file ends as it was verified."""
    session = runtime.session
    assert session.verdict
    verified = runtime.checkout.tree(session.verdict.tree)
    edits = _own_edits(runtime)
    for path, edit in _touch_ups(runtime, verified).items():
        steps = edits.setdefault(path, [])
        if not steps or steps[0].before == edit.after:  # else it followed the session's first edit
            steps.insert(0, edit)
    files: list[FileChange] = []
    for path, steps in edits.items():
        last = steps[-1].after if bundles.is_bundle(path) else verified.files.get(path)
        starts = [*(edit.before for edit in steps[1:]), last]
        for edit, following in zip(steps, starts, strict=True):
            files += file_changes(runtime.checkout, {path: edit})
            if edit.after != following:  # someone else edited it in between
                files += file_changes(runtime.checkout, {path: Edit(edit.after, following)})
    return files


def _own_edits(runtime: Runtime) -> dict[str, list[Edit]]:
    """What the session has done to each file since its last commit."""
    session = runtime.session
    edits: dict[str, list[Edit]] = {}
    uncertain = {}
    for path, recorded in session.ledger.since(session.committed).items():
        is_evidence = bundles.is_bundle(path) and runtime.checkout.disk.entry(path)
        for each in recorded:
            if is_evidence or not (is_folder(path) or each.incidental):
                edits.setdefault(path, []).append(each.edit)
                if each.uncertainty:
                    uncertain[path] = f"{path} ({each.uncertainty})"
    if uncertain:
        message = f"Some of it may be yours: {some(uncertain.values(), 3)}."
        raise BoundlineError(message, code="commit_failed", next_command="git status")
    return edits


def _touch_ups(runtime: Runtime, verified: Tree) -> dict[str, Edit]:
    """Return the operator's edits since completion. They must say if a new file is part of the work."""
    session, checkout = runtime.session, runtime.checkout
    if not session.touch_up_start:
        return {}
    end = checkout.tree(session.touch_up_end) if session.touch_up_end else verified
    tracked = set(checkout.disk.listing.files()[0])
    edits, undecided = {}, []
    for path, edit in checkout.tree(session.touch_up_start).edits_to(end).items():
        if path.startswith(f"{FOLDER}/"):
            continue
        if edit.before or path in tracked or path in session.ledger.by_path:
            edits[path] = edit
        elif path in verified.files and not _NOTES.search(path):
            undecided.append(path)
    if undecided:
        raise BoundlineError(
            f"It was verified with new files that are not in git: {some(undecided)}. "
            "`git add` those that belong to it, and move or ignore the others.",
            code="commit_failed",
            next_command="git status",
        )
    return edits


def _message(goal: str, verdict: str) -> str:
    first = goal.splitlines()[0]
    subject = first if len(first) <= 72 else f"{first[:69]}..."
    opening = subject if subject == goal else f"{subject}\n\n{goal}"
    return f"{opening}\n\n{textwrap.fill(verdict, 72, break_long_words=False)}"
