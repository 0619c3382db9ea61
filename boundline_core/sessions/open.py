"""Opening a session for writing: the lock, the rules in force, and the start of a run."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from boundline_core.checkout.disk import Disk
from boundline_core.configuration import config, trust
from boundline_core.configuration.config import Rules, Table
from boundline_core.errors import BoundlineError, Suspend, pausing_when_full, raise_first
from boundline_core.journal.lookup import open_journal
from boundline_core.journal.projections import set_damaged_aside, write_projections
from boundline_core.journal.replay import fold
from boundline_core.journal.saved_status import read_projection, saved_status
from boundline_core.journal.session import Session
from boundline_core.journal.store import MemoryJournal, refuse_newer
from boundline_core.layout import RUNTIME_FILES, Layout, is_rule_file, personal_config
from boundline_core.plugins import preflight
from boundline_core.records.convert import dump
from boundline_core.records.protocols import Commits, Credentials
from boundline_core.records.settings import Role
from boundline_core.records.tree import same_content
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions import service_proxy, withdrawal
from boundline_core.storage import MB, write_atomically
from boundline_core.system.lock import hold_lock
from boundline_core.system.secrets.command_lines import command_lines, secret_in
from boundline_core.system.secrets.redactor import Redactor


@contextlib.contextmanager
def locked(layout: Layout, *, resumable: bool = False) -> Iterator[None]:
    """Be the one writer, in a workspace whose formats are known and whose last run is truly over.

    `resumable` says that a bare `run` would go on with this work. A new goal, say, it would not know of.
    """
    layout.require()
    refuse_unknown_formats(layout)
    try:
        with pausing_when_full(), hold_lock(layout):
            recovery.end_strays(layout)
            if not (ignore := layout.folder / ".gitignore").exists():
                write_atomically(ignore, "".join(f"/{name}\n" for name in RUNTIME_FILES).encode())
            withdrawal.prepare(layout, lambda folder: looking_back(layout, folder, whole=False))
            yield
    except Suspend as suspension:
        error = suspension.error
        if error.code != "disk_full" or resumable:
            raise error from None
        raise BoundlineError(
            f"{error} This command did not finish, so repeat it afterwards.",
            code=error.code,
            next_command="boundline checkpoint prune",
            exit_code=error.exit_code,
        ) from None


def refuse_unknown_formats(layout: Layout) -> None:
    """What a newer Boundline, or the Rust program, wrote is left exactly as it is."""
    for path in (layout.session, layout.execution):
        read_projection(path)
    try:
        if folder := layout.current_session():
            refuse_newer(folder)
        config.read_rules(layout)
    except BoundlineError as error:
        if error.code in ("version_unknown", "foreign_state"):
            raise


def reading(layout: Layout, folder: Path, flags: Table | None = None) -> Runtime:
    """The session in `folder`. Only the lock's holder may record with it."""
    journal = open_journal(layout, folder).whole()
    session = fold(folder.name, journal.events)
    return Runtime(layout, journal, session, rules_for(layout, session, flags or {}))


def looking_back(layout: Layout, folder: Path, *, whole: bool = True) -> Runtime:
    """As `reading`, but neither a slip in the configuration nor a full store stands in the way."""
    journal = open_journal(layout, folder)
    session = fold(folder.name, (journal.whole() if whole else journal).events)
    try:
        rules = rules_for(layout, session, {})
    except BoundlineError as error:
        if error.code in ("version_unknown", "foreign_state") or not session.started:
            raise
        rules = config.resolve(layout, session.started["files"], session.flags)
    runtime = Runtime(layout, journal, session, rules)
    runtime.capped = False
    return runtime


@contextlib.contextmanager
def writing(runtime: Runtime, observers: Sequence[str]) -> Iterator[Runtime]:
    try:
        notices = list(set_damaged_aside(runtime.layout)) if runtime.is_current else []
        runtime.attach([*observers, *runtime.settings.enabled("observers")])
        for notice in notices if runtime.session.seq else ():
            runtime.record("projection.rebuilt", notice)
        yield runtime
    finally:
        withdrawal.finish(runtime)
        runtime.close()
        if runtime.is_current and runtime.session.seq:
            with contextlib.suppress(OSError):  # readers can do without them
                write_projections(runtime.layout, runtime.session, runtime.journal.quotes)


def require_checkpoints(session: Session) -> None:
    if session.pruned:
        message = f"The checkpoints of the session {session.id} were pruned."
        raise BoundlineError(message, code="checkpoints_pruned", next_command="boundline session list")


def rules_for(layout: Layout, session: Session, flags: Table) -> Rules:
    return config.resolve(layout, _rule_files(layout, session), config.merge(session.flags, flags))


def refuse_secrets(redactor: Redactor, flags: Table) -> None:
    """Raise if a flag holds a secret. The journal keeps flags for a resumed run, so it cannot mask them."""
    _refuse_secret_commands(redactor, dump(flags), code="secret_in_flag")
    if redactor.mask(dump(flags)) != dump(flags):
        raise BoundlineError(
            "A flag holds a secret, which the journal must not keep. Put it in a variable, and let "
            "commands see that instead.",
            code="secret_in_flag",
            next_command="boundline config set pass_env NAME",
        )


def refuse_secret_settings(layout: Layout, table: Table) -> None:
    """Raise if these settings, which are about to be saved, have a secret in a command line."""
    if any(command_lines(table)):
        no_files: dict[str, Table] = {"config": {}, "workflows": {}, "guardians": {}}  # they may be faulty
        rules = config.resolve(layout, no_files, {"workflow": "change"})
        redactor = Runtime(layout, MemoryJournal(layout.traces), Session(), rules).redactor
        _refuse_secret_commands(redactor, table)


def _refuse_secret_rules(runtime: Runtime) -> None:
    """Raise if a file of rules has a secret in a command line, which would go into the evidence."""
    layout, rules = runtime.layout, runtime.rules
    tables = {
        layout.config: rules.files["config"],
        layout.workflows: rules.files["workflows"],
        personal_config(): rules.layers[str(personal_config())],
    }
    for path, text in rules.files["guardians"].items():
        with contextlib.suppress(tomllib.TOMLDecodeError):  # its guardian refuses it
            tables[layout.root / path] = tomllib.loads(text)
    for file, table in tables.items():
        _refuse_secret_commands(runtime.redactor, table, file=file)


def _refuse_secret_commands(
    redactor: Redactor, table: Table, *, file: Path | None = None, code: str = "secret_in_setting"
) -> None:
    """Raise for the first command line with a secret. The message never repeats the secret."""
    for key, command in command_lines(table):
        name = secret_in(command)
        if name or redactor.mask(command) != command:
            variable = name if name and re.fullmatch(r"[A-Z][A-Z\d_]*", name) else "NAME"
            allow = f"boundline config set pass_env {variable}"
            place = f"`{key}` in {file}" if file else f"`{key}`"
            raise BoundlineError(
                f"The command line of {place} holds a secret{f' ({name})' if name else ''}, which the "
                "settings, the journal and the evidence must not keep. Export it as a variable, write "
                f"${variable} in its place, and let commands see it with `{allow}`. "
                "A made-up value passes if it says so, as `test` or `dummy-key` do.",
                code=code,
                next_command=config.edit_command(file) if file else allow,
            )


def start_run(runtime: Runtime, flags: Table, *, planning: bool, working: bool) -> None:
    """Refuse what cannot work, remember the flags, and freeze the rules in the journal."""
    session, settings, plugins = runtime.session, runtime.settings, runtime.plugins
    raise_first(preflight.misnamed(plugins, runtime.rules, runtime.root))
    refuse_secrets(runtime.redactor, flags)
    _refuse_secret_rules(runtime)
    trust.accept(runtime.grants, flags)
    if (merged := config.merge(session.flags, flags)) != session.flags:
        runtime.record("flags.set", f"Remembered: {', '.join(flags)}.", flags=merged)
    root = runtime.layout.root
    if settings.adapter.name:  # it may need neither a planner nor a worker
        planning = working = False
    raise_first(preflight.unready(plugins, runtime.rules, root, planning=planning, working=working))
    raise_first(service_proxy.unready_stages(runtime.layout, runtime.rules))

    if settings.commit:
        runtime.service(Commits).ready()

    for spec in filter(None, map(settings.model_for, get_args(Role))):
        if variable := runtime.model(spec).provider.key_variable:
            with contextlib.suppress(BoundlineError):  # this role may never be needed
                runtime.service(Credentials).get(variable)  # which has it masked from now on

    if model := settings.model:
        model = runtime.model(model).provider.label_of(model)
    named = {"adapter": settings.adapter.name, "worker": settings.worker, "model": model}
    runtime.record(
        "run.started",
        f"Workflow {settings.workflow}, {', '.join(f'{key} {name}' for key, name in named.items() if name)}.",
        workflow=settings.workflow,
        worker=settings.worker,
        model=model,
        skipped=runtime.skipped,
        settings=settings,
        files=runtime.rules.files,
    )


def recover(runtime: Runtime) -> None:
    """For a command that changes files outside a run, and so cannot wait for an answer."""
    try:
        recovery.after_crash(runtime)
    except Suspend as suspension:
        if runtime.session.state != "completed":
            runtime.enter("blocked", error=suspension.error)
        raise suspension.error from None


def recover_current(layout: Layout, *, whole: bool = False) -> Session:
    """Before another session touches the files. A damaged journal is an error only if it must be `whole`."""
    if not (folder := layout.current_session()):
        return Session()
    runtime = looking_back(layout, folder, whole=whole)
    if not runtime.journal.damage:
        with writing(runtime, ()):
            recover(runtime)
    return runtime.session


@contextlib.contextmanager
def keeping_the_turn(layout: Layout) -> Iterator[None]:
    """Recovery ends the host's turn, which a preview or a refusal must not do for good."""
    status = saved_status(layout)
    try:
        yield
    finally:
        if status and status.task and (folder := layout.current_session()):
            from boundline_core.runtime.effects.handoff import hand_back

            with writing(looking_back(layout, folder), ()) as runtime:
                hand_back(runtime)


def _rule_files(layout: Layout, session: Session) -> dict[str, Table]:
    """The files on disk, unless the worker may have rewritten one: only the operator changes the rules."""
    disk, touched = Disk(layout, MB), session.touched
    rewritten = any(
        same_content(disk.entry(path), touched[path].after) for path in touched if is_rule_file(path)
    )
    unaccounted = any(
        event.data.get("on_resume", "rerun") != "rerun" for event in session.unfinished.values()
    )
    if rewritten or unaccounted:
        return dict(session.started["files"])
    return config.read_rules(layout)
