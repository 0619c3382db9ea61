"""`--commit`: handing a completed session's change to git, as it was verified."""

import posixpath
import textwrap
from collections.abc import Mapping

from boundline_core.errors import BoundlineError, Exit, some
from boundline_core.files import bundles
from boundline_core.files.tree import Edit, Tree, is_folder
from boundline_core.layout import FOLDER
from boundline_core.protocols import Commits
from boundline_core.records import FileChange
from boundline_core.run.runtime import Runtime


def commit(runtime: Runtime) -> None:
    session = runtime.session
    try:
        files = _verified_files(runtime)
        commits = runtime.service(Commits)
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
    runtime.record("change.committed", summary, commit=made)


def _verified_files(runtime: Runtime) -> list[FileChange]:
    """The session's edits and the touch-ups to them, in order. Each file ends as it was verified."""
    session = runtime.session
    assert session.verdict
    verified = runtime.tree(session.verdict.tree)
    edits = _own_edits(runtime)
    if session.touched_up:
        for path, edit in _touch_ups(runtime, runtime.tree(session.touched_up), verified).items():
            edits.setdefault(path, [edit])
    files: list[FileChange] = []
    for path, steps in edits.items():
        last = steps[-1].after if bundles.is_bundle(path) else verified.files.get(path)
        starts = [*(edit.before for edit in steps[1:]), last]
        for edit, following in zip(steps, starts, strict=True):
            files += runtime.files({path: edit})
            if edit.after != following:  # someone else edited it in between
                files += runtime.files({path: Edit(edit.after, following)})
    return files


def _own_edits(runtime: Runtime) -> dict[str, list[Edit]]:
    """What the session has done to each file since its last commit."""
    session = runtime.session
    edits: dict[str, list[Edit]] = {}
    doubts = {}
    for path, deeds in session.ledger.since(session.committed).items():
        is_evidence = bundles.is_bundle(path) and runtime.disk.entry(path)
        for deed in deeds:
            if is_evidence or not (is_folder(path) or deed.aside):
                edits.setdefault(path, []).append(deed.edit)
                if deed.doubt:
                    doubts[path] = f"{path} ({deed.doubt})"
    if doubts:
        message = f"Some of it may be yours: {some(doubts.values(), 3)}."
        raise BoundlineError(message, code="commit_failed", next_command="git status")
    return edits


def _touch_ups(runtime: Runtime, completed: Tree, verified: Tree) -> dict[str, Edit]:
    """The operator's edits since completion, less new files that are no part of the work, such as notes."""
    edits = completed.edits_to(verified)
    edits = {path: edit for path, edit in edits.items() if not path.startswith(f"{FOLDER}/")}
    work = runtime.session.touched | {path: edit for path, edit in edits.items() if edit.before}
    return {path: edit for path, edit in edits.items() if path in work or _belongs_to(work, path, runtime)}


def _belongs_to(work: Mapping[str, Edit], path: str, runtime: Runtime) -> bool:
    """Whether a new file is of the same type as a changed one, or a changed one names it."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    if suffix and any(each.endswith(suffix) for each in work):
        return True
    name = stem.encode(errors="surrogateescape")
    return any(name in (file.new or b"") for file in runtime.files(work))


def _message(goal: str, verdict: str) -> str:
    first = goal.splitlines()[0]
    subject = first if len(first) <= 72 else f"{first[:69]}..."
    opening = subject if subject == goal else f"{subject}\n\n{goal}"
    return f"{opening}\n\n{textwrap.fill(verdict, 72, break_long_words=False)}"
