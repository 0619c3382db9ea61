"""After completion: writing the evidence, and with `--commit` handing the session's own edits to git."""

import textwrap

from boundline_core.errors import BoundlineError, Exit, some
from boundline_core.protocols import Commits
from boundline_core.runtime import Runtime
from boundline_core.tree import is_folder


def conclude(runtime: Runtime) -> None:
    """What follows completion. A later `run` finishes it, if this one cannot."""
    if runtime.settings.commit and not runtime.session.commit:
        commit(runtime)


def commit(runtime: Runtime) -> None:
    session = runtime.session
    deeds = [
        (path, deed)
        for path, deeds in session.ledger.since(session.committed).items()
        for deed in deeds
        if not (is_folder(path) or deed.aside)
    ]
    try:
        if doubts := {f"{path} ({deed.doubt})": None for path, deed in deeds if deed.doubt}:
            raise BoundlineError(
                f"Some of it may be yours: {some(doubts, 3)}.",
                code="commit_failed",
                next_command="git status",
            )
        commits = runtime.service(Commits)
        commits.ready()
        files = [file for path, deed in deeds for file in runtime.files({path: deed.edit})]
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


def _message(goal: str, verdict: str) -> str:
    first = goal.splitlines()[0]
    subject = first if len(first) <= 72 else f"{first[:69]}..."
    return "\n\n".join(
        [subject, *[goal] * (subject != goal), textwrap.fill(verdict, 72, break_long_words=False)]
    )
