"""The operator path as plain Python. The CLI is a thin caller of this."""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from boundline_core import config, engine, readiness, recovery
from boundline_core.capabilities import Provider
from boundline_core.config import Rules
from boundline_core.errors import BoundlineError, Exit, Suspend
from boundline_core.initialize import Setup, detect, initialize
from boundline_core.journal import Event, Journal, read_events
from boundline_core.layout import RULE_FILES, Layout, foreign_state, personal_config
from boundline_core.plugins import Plugins
from boundline_core.projections import project_status, read_session, write_projections
from boundline_core.records import ContextItem, FileChange, Plan
from boundline_core.redaction import Redactor
from boundline_core.runtime import Runtime
from boundline_core.session import Session
from boundline_core.status import Status, read_status
from boundline_core.storage import MAX_AUTHORED_BYTES, read_authored
from boundline_core.system import hold_lock
from boundline_core.tree import Disk
from boundline_core.undo import Undo, plan_undo, take_back

_STATE_GOAL = 'boundline goal "TEXT"'


class Workspace:
    """A project folder. `flags` are settings by name, which the session remembers.

    Bad input raises `BoundlineError`. A run that is rejected, waits or pauses
    returns a `Status` that says so.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None = None, *, observers: Sequence[str] = ()
    ) -> None:
        self._layout = Layout.find(folder)
        self._observers = observers
        self.root = self._layout.root

    @property
    def initialized(self) -> bool:
        return self._layout.config.exists()

    @property
    def busy(self) -> bool:
        """Whether another command holds the workspace."""
        return self._layout.writer_lives()

    # The operator path

    def init(self, checks: Sequence[str] = ()) -> Setup:
        """Detect the project and write what is missing. `checks` replace the configured ones."""
        self._layout.folder.mkdir(exist_ok=True)
        with self._locked():
            setup = initialize(self._layout, checks)
            if not self._layout.sessions():
                write_projections(self._layout, Session())
            return setup

    def goal(self, text: str, briefs: Sequence[str | os.PathLike[str]] = ()) -> Status:
        """Start a session. An earlier one stays in the traces, and its edits stay on disk."""
        self._layout.require()
        text, items = _checked_goal(text), _read_briefs(briefs)
        with self._locked():
            self._tidy_last_session()
            last = self._layout.current_session()
            number = int(last.name.split("-")[0]) + 1 if last else 1
            text = Redactor().mask(text)
            slug = "-".join(re.findall(r"[a-z0-9]+", text.lower())[:5])[:40] or "goal"
            folder = self._layout.traces / f"{number:04}-{slug}"
            folder.mkdir(parents=True, exist_ok=True)
            session = Session(folder.name)
            with self._runtime(Journal(folder), session) as runtime:
                runtime.record("session.started", f"Goal: {text.splitlines()[0]}", goal=text, briefs=items)
        return project_status(session)

    def plan(self, plan: Plan | None = None, **flags: Any) -> Status:
        """Have the planner make a plan, or adopt `plan`."""
        with self._session(flags) as runtime:
            session = runtime.session
            if session.state == "completed":
                raise BoundlineError(
                    "This goal is completed.", code="session_completed", next_command=_STATE_GOAL
                )
            self._start(runtime, flags, planning=plan is None, working=False)
            if plan or session.given_plan or "plan" in session.finished:
                runtime.record("plan.requested", "A new plan was asked for.", plan=plan)
            engine.drive(runtime, working=False)
        return project_status(session)

    def run(
        self, goal: str | None = None, briefs: Sequence[str | os.PathLike[str]] = (), **flags: Any
    ) -> Status:
        """With a goal: init if needed, then take it from the start. Without: start or resume."""
        if goal is not None:
            _checked_goal(goal), _read_briefs(briefs)  # a slip must not set a session aside
            rules = config.resolve(self._layout, config.read_rules(self._layout), flags)
            _raise_first(readiness.misnamed(Plugins(rules.settings.prefer), rules))
            if not self.initialized:
                self.init(flags.get("checks", ()))
            self.goal(goal, briefs)
        with self._session(flags) as runtime:
            session = runtime.session
            if session.state != "completed":
                planning = "plan" not in session.finished and not session.given_plan
                self._start(runtime, flags, planning=planning, working=True)
                engine.drive(runtime, working=True)
            elif session.verdict and runtime.scan().id != session.verdict.tree:
                raise BoundlineError(
                    "This goal was completed, but its proof does not cover the files as they are now.",
                    code="tree_changed",
                    next_command=_STATE_GOAL,
                    exit_code=Exit.REJECTED,
                )
        return project_status(session)

    def status(self) -> Status:
        return read_status(self._layout)

    def events(self) -> list[Event]:
        """The current session's journal."""
        return read_events(self._current())

    def answer(self, approved: bool, id: str | None = None, reason: str = "") -> Status:
        """Approve or reject what is waiting. `run` then goes on."""
        with self._session() as runtime:
            waiting = runtime.session.waiting
            if waiting is None or not waiting.startswith(id or ""):
                raise BoundlineError(
                    f"What is waiting has the id {waiting}, not {id}."
                    if waiting
                    else "Nothing is waiting for you.",
                    code="nothing_waiting",
                    next_command="boundline status",
                )
            summary = f"You {'approved' if approved else 'rejected'} {waiting}. {reason}".strip()
            runtime.record("approval.answered", summary, id=waiting, approved=approved, reason=reason)
        return project_status(runtime.session)

    # The session's change

    def diff(self) -> tuple[FileChange, ...]:
        """What the session has changed, from saved state alone."""
        journal = Journal(self._current())
        session = Session.fold(journal.folder.name, journal.events)
        return Runtime(self._layout, journal, session, self._rules(session, {})).files(session.changed)

    def preview_undo(self) -> Undo:
        with self._recovered() as runtime:
            return plan_undo(runtime)

    def undo(self, *, skip_conflicts: bool = False) -> Undo:
        """Take back what the session did to the files, and reopen its steps."""
        with self._recovered() as runtime:
            return take_back(runtime, skip_conflicts=skip_conflicts)

    # Settings and plugins

    def rules(self, **flags: Any) -> Rules:
        """The settings that `run` would use now, and where each comes from."""
        session = read_session(self._layout)
        return self._rules(Session() if session.state == "completed" else session, flags)

    def configure(self, key: str, value: Any, *, personal: bool = False) -> Path:
        """Change a setting for this workspace, or for all of this user's. Return the file."""
        if not personal:
            self._layout.require()
        path = personal_config() if personal else self._layout.config
        config.set_value(path, key, value)
        return path

    def plugins(self) -> Plugins:
        return Plugins(config.resolve(self._layout, config.read_rules(self._layout), {}).settings.prefer)

    def obstacles(self, **flags: Any) -> list[BoundlineError]:
        """Why a run could not start. Nothing is written or run, and no model is asked."""
        rules = self.rules(**flags)
        plugins = Plugins(rules.settings.prefer)
        return list(readiness.misnamed(plugins, rules)) or list(
            readiness.unready(plugins, rules.settings, self.root, planning=True, working=True)
        )

    def detected_checks(self) -> list[str]:
        """The checks that `init` would write."""
        return [check.command for check in detect(self._layout, self.plugins())[1]]

    # Opening the session

    def _current(self) -> Path:
        self._layout.require()
        if folder := self._layout.current_session():
            return folder
        raise BoundlineError("There is no goal yet.", code="goal_missing", next_command=_STATE_GOAL)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        with contextlib.suppress(OSError, ValueError, TypeError):
            if "latest_status" in json.loads(self._layout.session.read_bytes()):
                raise foreign_state(self._layout.session)
        with hold_lock(self._layout.lock):
            yield

    @contextlib.contextmanager
    def _runtime(
        self, journal: Journal, session: Session, flags: config.Table | None = None
    ) -> Iterator[Runtime]:
        runtime = Runtime(self._layout, journal, session, self._rules(session, flags or {}))
        with contextlib.closing(runtime):
            runtime.attach([*self._observers, *runtime.settings.enabled("observers")])
            yield runtime

    @contextlib.contextmanager
    def _session(self, flags: config.Table | None = None) -> Iterator[Runtime]:
        self._layout.require()
        with self._locked():
            journal = Journal(self._current())
            with self._runtime(journal, Session.fold(journal.folder.name, journal.events), flags) as runtime:
                yield runtime

    @contextlib.contextmanager
    def _recovered(self) -> Iterator[Runtime]:
        with self._session() as runtime:
            _recover(runtime)
            yield runtime

    def _tidy_last_session(self) -> None:
        """A new session must not start from files that a dead one left in a trial."""
        try:
            journal = Journal(self._current())
        except BoundlineError:  # there is none, or it is damaged and can only be set aside
            return
        session = Session.fold(journal.folder.name, journal.events)
        if session.unfinished or session.trial:
            with self._runtime(journal, session) as runtime:
                _recover(runtime)

    def _rule_files(self, session: Session) -> dict[str, config.Table]:
        """The files on disk, unless the worker has rewritten one: only the operator changes the rules."""
        disk = Disk(self.root)
        if session.started and any(
            path in session.touched and disk.entry(path) == session.touched[path].after for path in RULE_FILES
        ):
            return dict(session.started["files"])
        return config.read_rules(self._layout)

    def _rules(self, session: Session, flags: config.Table) -> Rules:
        return config.resolve(self._layout, self._rule_files(session), config.merge(session.flags, flags))

    def _start(self, runtime: Runtime, flags: config.Table, *, planning: bool, working: bool) -> None:
        """Refuse what cannot work, remember the flags, and freeze the rules in the journal."""
        session, settings, plugins = runtime.session, runtime.settings, runtime.plugins
        _raise_first(readiness.misnamed(plugins, runtime.rules))
        if (merged := config.merge(session.flags, flags)) != session.flags:
            runtime.record("flags.set", f"Remembered: {', '.join(flags)}.", flags=merged)
        _raise_first(readiness.unready(plugins, settings, self.root, planning=planning, working=working))
        model = settings.model
        if model and (caveat := plugins.get(Provider, readiness.split_model(model)[0]).caveat):
            model = f"{model} ({caveat})"
        runtime.record(
            "run.started",
            f"Workflow {settings.workflow}, worker {settings.worker}"
            + (f", model {model}." if model else "."),
            workflow=settings.workflow,
            worker=settings.worker,
            model=model,
            max_tokens=settings.max_tokens,
            settings=settings,
            files=self._rule_files(session),
        )


def _recover(runtime: Runtime) -> None:
    recovery.settle_effects(runtime)
    try:
        recovery.end_trial(runtime)
    except Suspend as suspension:
        runtime.enter("blocked", error=suspension.error)
        raise suspension.error from None


def _raise_first(errors: Iterator[BoundlineError]) -> None:
    for error in errors:
        raise error


def _checked_goal(text: str) -> str:
    text = text.strip()
    if not text or len(text) > MAX_AUTHORED_BYTES:
        problem = f"longer than {MAX_AUTHORED_BYTES:,} characters" if text else "empty"
        raise BoundlineError(f"The goal is {problem}.", code="goal_invalid", next_command=_STATE_GOAL)
    return text


def _read_briefs(paths: Collection[str | os.PathLike[str]]) -> list[ContextItem]:
    next_command = f"{_STATE_GOAL} --brief FILE"
    return [
        ContextItem(origin=str(path), text=read_authored(Path(path), next_command=next_command))
        for path in paths
    ]
