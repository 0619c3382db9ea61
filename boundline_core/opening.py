"""Opening a session for writing: the lock, the rules in force, and the start of a run."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core import config, readiness, recovery
from boundline_core.capabilities import Provider
from boundline_core.config import Rules, Table
from boundline_core.convert import dump
from boundline_core.errors import BoundlineError, Suspend
from boundline_core.journal import Journal
from boundline_core.layout import RULE_FILES, RUNTIME_FILES, Layout
from boundline_core.projections import write_projections
from boundline_core.records import ContextItem
from boundline_core.redaction import Redactor
from boundline_core.runtime import Runtime
from boundline_core.session import Session
from boundline_core.storage import write_atomically
from boundline_core.system import hold_lock
from boundline_core.tree import Disk


@contextlib.contextmanager
def locked(layout: Layout) -> Iterator[None]:
    layout.require()
    with hold_lock(layout.lock):
        if not (ignore := layout.folder / ".gitignore").exists():
            write_atomically(ignore, "".join(f"/{name}\n" for name in RUNTIME_FILES).encode())
        yield


def reading(layout: Layout, folder: Path, flags: Table | None = None) -> Runtime:
    """The session in `folder`. Only the lock's holder may record with it."""
    journal = Journal(folder)
    session = Session.fold(folder.name, journal.events)
    return Runtime(layout, journal, session, rules_for(layout, session, flags or {}))


@contextlib.contextmanager
def writing(runtime: Runtime, observers: Sequence[str]) -> Iterator[Runtime]:
    try:
        runtime.attach([*observers, *runtime.settings.enabled("observers")])
        yield runtime
    finally:
        runtime.close()
        write_projections(runtime.layout, runtime.session)


def rules_for(layout: Layout, session: Session, flags: Table) -> Rules:
    if Redactor().mask(dump(flags)) != dump(flags):
        raise BoundlineError(
            "A flag holds the value of a secret variable, which the journal must not keep. "
            "Let commands see the variable itself instead.",
            code="secret_in_flag",
            next_command="boundline config set pass_env NAME",
        )
    return config.resolve(layout, _rule_files(layout, session), config.merge(session.flags, flags))


def begin_session(layout: Layout, goal: str, briefs: list[ContextItem], observers: Sequence[str]) -> Session:
    """Start a journal, after taking back any trial that the last session died in."""
    number, notice, by_products = 1, None, []
    if last := layout.current_session():
        number = int(last.name.split("-")[0]) + 1
        try:
            earlier = reading(layout, last)
        except BoundlineError as error:
            notice = f"The session {last.name} is set aside. {error}"
        else:
            by_products = [path for path in earlier.session.by_products if (layout.root / path).exists()]
            if earlier.session.state != "completed":
                with writing(earlier, ()):
                    recover(earlier)
                notice = f"The unfinished session {last.name} is set aside."
                if edits := sorted(earlier.session.touched):
                    notice += f" Its edits stay, and `undo` no longer covers them: {', '.join(edits[:10])}."

    slug = "-".join(re.findall(r"[a-z0-9]+", Redactor().mask(goal).lower())[:5])[:40] or "goal"
    folder = layout.traces / f"{number:04}-{slug}"
    folder.mkdir(parents=True, exist_ok=True)
    with writing(reading(layout, folder), observers) as runtime:
        summary = f"Goal: {goal.splitlines()[0]}"
        runtime.record("session.started", summary, goal=goal, briefs=briefs, by_products=by_products)
        if notice:
            runtime.record("session.set_aside", notice)
    return runtime.session


def start_run(runtime: Runtime, flags: Table, *, planning: bool, working: bool) -> None:
    """Refuse what cannot work, remember the flags, and freeze the rules in the journal."""
    session, settings, plugins = runtime.session, runtime.settings, runtime.plugins
    raise_first(readiness.misnamed(plugins, runtime.rules))
    if (merged := config.merge(session.flags, flags)) != session.flags:
        runtime.record("flags.set", f"Remembered: {', '.join(flags)}.", flags=merged)
    root = runtime.layout.root
    raise_first(readiness.unready(plugins, settings, root, planning=planning, working=working))

    model = settings.model
    if model and (caveat := plugins.get(Provider, readiness.split_model(model)[0]).caveat):
        model = f"{model} ({caveat})"
    runtime.record(
        "run.started",
        f"Workflow {settings.workflow}, worker {settings.worker}" + (f", model {model}." if model else "."),
        workflow=settings.workflow,
        worker=settings.worker,
        model=model,
        max_tokens=settings.max_tokens,
        skipped=runtime.skipped,
        settings=settings,
        files=runtime.rules.files,
    )


def recover(runtime: Runtime) -> None:
    """For a command that changes files outside a run, and so cannot wait for an answer."""
    try:
        recovery.after_crash(runtime)
    except Suspend as suspension:
        runtime.enter("blocked", error=suspension.error)
        raise suspension.error from None


def raise_first(errors: Iterator[BoundlineError]) -> None:
    for error in errors:
        raise error


def _rule_files(layout: Layout, session: Session) -> dict[str, Table]:
    """The files on disk, unless the worker may have rewritten one: only the operator changes the rules."""
    disk, touched = Disk(layout.root), session.touched
    rewritten = any(path in touched and disk.entry(path) == touched[path].after for path in RULE_FILES)
    unaccounted = any(event.data.get("repeatable") is False for event in session.unfinished.values())
    if rewritten or unaccounted:
        return dict(session.started["files"])
    return config.read_rules(layout)
