"""After completion: writing the evidence, and with `--commit` handing the session's own edits to git."""

import textwrap

from boundline_core.capabilities import Service
from boundline_core.errors import BoundlineError, EffectError, Exit, pausing_when_full, some
from boundline_core.files import bundles, writing
from boundline_core.files.paths import locate
from boundline_core.files.tree import Edit, Entry, is_folder
from boundline_core.journal.projections import project_status
from boundline_core.protocols import Bundles, Commits
from boundline_core.run import recovery
from boundline_core.run.runtime import Runtime


def conclude(runtime: Runtime) -> None:
    """What follows completion. A later `run` finishes it, if this one cannot."""
    if runtime.settings.evidence and not runtime.session.evidence:
        with runtime.optional("services.bundles"):
            try:
                with pausing_when_full():
                    _write_bundle(runtime)
            except (OSError, EffectError) as error:
                recovery.settle_effects(runtime)
                cause = f"{error.strerror}." if isinstance(error, OSError) else error
                message = f"No evidence was written in {runtime.settings.evidence}: {cause}"
                raise BoundlineError(message, code="evidence_failed", next_command="boundline run") from error
    if runtime.settings.commit and not runtime.session.commit:
        commit(runtime)


def _write_bundle(runtime: Runtime) -> None:
    """As a write effect, so that recovery finishes it or takes it back."""
    session, disk = runtime.session, runtime.disk
    name = bundles.name_of(str(session.id), runtime.journal.events[0])
    folder = locate(disk.root, f"{runtime.settings.evidence}/{name}")
    with runtime.plugins.blame(runtime.plugins.get(Service, "bundles")):
        texts = runtime.service(Bundles).compose(project_status(session), folder)
    if session.verdict and runtime.scan().id != session.verdict.tree:
        raise EffectError("files have changed since they were judged.")
    edits = {}
    for name, text in zip(bundles.NAMES, texts, strict=True):
        if before := disk.entry(path := f"{folder}/{name}"):
            runtime.keep(disk.content(path))
        edits[path] = Edit(before, Entry(runtime.keep(text.encode()), writing.NEW_FILE))
    edits = writing.with_folders(disk, edits)
    facts = {"effect": "write", "key": bundles.KEY, "request": folder, "edits": edits}
    runtime.record("effect.started", summary := f"write {folder}", **facts)
    writing.apply(disk, edits, runtime.checkpoints.get)
    runtime.record("effect.finished", summary, **facts, result=None)


def commit(runtime: Runtime) -> None:
    session = runtime.session
    deeds = [
        (path, deed)
        for path, deeds in session.ledger.since(session.committed).items()
        for deed in deeds
        if not (is_folder(path) or deed.aside) or (bundles.is_bundle(path) and runtime.disk.entry(path))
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
    opening = subject if subject == goal else f"{subject}\n\n{goal}"
    return f"{opening}\n\n{textwrap.fill(verdict, 72, break_long_words=False)}"
