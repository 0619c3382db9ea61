"""`--commit` and `--branch`: handing a completed session's change to git, as it was verified."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from boundline_core.checkout.branches import publish_branch, require_new_branch, restart_branch
from boundline_core.checkout.changes import file_changes
from boundline_core.checkout.repository import commit_of
from boundline_core.errors import BoundlineError, Exit, some
from boundline_core.journal.events.checkouts import BranchStarted
from boundline_core.journal.events.files import ChangeCommitted
from boundline_core.journal.events.sessions import StateChanged
from boundline_core.layout import FOLDER
from boundline_core.records import bundles
from boundline_core.records.changes import FileChange
from boundline_core.records.protocols import Commits
from boundline_core.records.tree import Edit, Tree, is_folder
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.sync import sync
from boundline_core.workflow.commit_message import commit_message

_NOTES = re.compile(r"\.(md|rst|log)$|^[^/]+\.txt$", re.IGNORECASE)  # left out with no question


def commit(runtime: Runtime) -> None:
    with _explaining_failure():
        made = _commit(runtime, _verified_files(runtime), runtime.session.summary)
    summary = f"Committed as {made[:12]}." if made else "There is nothing left to commit."
    runtime.record(ChangeCommitted(summary=summary, commit=made))


def commit_on_branch(runtime: Runtime) -> None:
    """Commit in the private checkout, whose hooks see the verified files, and give the user that commit."""
    session, checkout, branch = runtime.session, runtime.checkout, str(runtime.settings.branch)
    assert session.verdict and session.synced
    edits = checkout.edits_since_base(checkout.tree(session.verdict.tree))
    for path in session.ledger.by_path:
        if bundles.is_bundle(path) and path.startswith(f"{session.evidence}/"):
            edits[path] = Edit(None, session.ledger.by_path[path][-1].edit.after)

    with _explaining_failure():
        replaced = require_new_branch(runtime.layout.home, branch, session.made_branches.get(branch))
        restart_branch(checkout, branch, session.synced.head)  # the worker may have made commits of its own
        start = str(session.synced.head.commit)
        made = _commit(runtime, file_changes(checkout, edits), session.summary) or start
        runtime.record(BranchStarted(summary=f"Making the branch {branch}.", branch=branch, commit=made))
        publish_branch(runtime.layout.home, checkout.copy.top, branch, made, replaced)
    resume_branch(runtime)
    checkout.copy.hand_to(None)


def commit_unverified(runtime: Runtime) -> None:
    """Put the session's edits on a new branch as they are."""
    checkout, branch = runtime.checkout, str(runtime.settings.branch)
    sync(runtime)
    files = file_changes(checkout, checkout.edits_since_base(checkout.snapshot()))
    if not (made := _commit(runtime, files, "Unverified: this work has not passed its checks.")):
        message = "The edits change nothing that git tracks or would add, so no branch was made."
        raise BoundlineError(message, code="nothing_to_land", next_command="boundline diff")
    publish_branch(runtime.layout.home, checkout.copy.top, branch, made)


def resume_branch(runtime: Runtime) -> bool:
    """Record the branch that the latest event set out to make, if it is there. Return whether it is."""
    started = next(reversed(runtime.journal.of(BranchStarted)), None)
    completed = runtime.journal.of(StateChanged)[-1]
    if (
        not started
        or started.seq < completed.seq
        or commit_of(runtime.layout.home, f"refs/heads/{started.branch}") != started.commit
    ):
        return False
    summary = f"Committed as {started.commit[:12]}, on the new branch {started.branch}."
    runtime.record(ChangeCommitted(summary=summary, commit=started.commit, branch=started.branch))
    return True


def _commit(runtime: Runtime, files: Sequence[FileChange], verdict: str) -> str | None:
    session, commits = runtime.session, runtime.services.get(Commits)
    commits.ready()
    return commits.commit(files, runtime.settings.message or commit_message(str(session.goal), verdict))


@contextlib.contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except BoundlineError as error:
        raise BoundlineError(
            f"The work is completed, but it was not committed. {error}",
            code="commit_failed",
            next_command=error.next_command,
            exit_code=Exit.PAUSED,
        ) from error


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
        users_starts = [each.edit.before for each in session.ledger.users.get(path, ())]
        for edit, following in zip(steps, starts, strict=True):
            files += file_changes(runtime.checkout, {path: edit})
            if edit.after not in (following, *users_starts):  # it was touched up between two runs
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
