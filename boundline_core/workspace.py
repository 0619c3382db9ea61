"""The operator path as plain Python. The CLI is a thin caller of this."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from boundline_core.configuration import config, trust
from boundline_core.configuration.config import Rules
from boundline_core.configuration.grants import Grants, require_operator
from boundline_core.errors import BoundlineError, raise_first, some
from boundline_core.journal.lookup import find_session, read_session
from boundline_core.journal.projections import write_projections
from boundline_core.journal.saved_status import saved_status
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.layout import STATE_GOAL, Layout, number_of, personal_config
from boundline_core.plugins import preflight
from boundline_core.plugins.manager import Plugins
from boundline_core.plugins.selection import agents_found
from boundline_core.records.findings import Answer, Prompt
from boundline_core.records.protocols import Bridge
from boundline_core.records.results import CheckResult
from boundline_core.records.settings import ROUTED, Check
from boundline_core.records.status import Status
from boundline_core.records.tasks import ContextItem, Owner, Plan
from boundline_core.runtime import approvals
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions import check_runs, open, service_proxy, sessionless, switch
from boundline_core.sessions.history import History
from boundline_core.sessions.init import Setup, detect, initialize
from boundline_core.sessions.sessionless import Original, Visitor
from boundline_core.sessions.status import read_status
from boundline_core.storage import MAX_AUTHORED_CHARACTERS, read_authored
from boundline_core.system.lock import writer_lives
from boundline_core.system.secrets.redactor import Redactor
from boundline_core.workflow import context, engine, finish
from boundline_core.workflow.trust import approve_trust

AnyPath = str | os.PathLike[str]
T = TypeVar("T")


class Workspace:
    """A project folder. `flags` are settings by name, which the session remembers.

    Bad input raises `BoundlineError`. A run that is rejected, waits or pauses
    returns a `Status` that says so. With a `prompt` it asks instead of waiting,
    and with `trust` it takes the configuration's commands as seen.
    """

    def __init__(
        self,
        folder: AnyPath | None = None,
        *,
        observers: Sequence[str] = (),
        prompt: Prompt | None = None,
        trust: bool = False,
    ) -> None:
        self._layout = Layout.find(folder)
        self._observers, self._prompt, self._trusting = observers, prompt, trust
        self.root = self._layout.root
        self.history = History(self._layout, observers)

    @property
    def initialized(self) -> bool:
        return self._layout.config.exists()

    @property
    def busy(self) -> bool:
        """Whether another command holds the workspace."""
        return writer_lives(self._layout)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep every run out, for a command that writes a plugin's own files."""
        return open.locked(self._layout)

    # The operator path

    def init(self, checks: Sequence[str] = ()) -> Setup:
        """Detect the project and write what is missing. `checks` replace the configured ones."""
        rules = open.rules_for(self._layout, Session(), {"checks": list(checks)} if checks else {})
        open.refuse_secrets(Redactor(), {"checks": list(checks)})
        self._layout.folder.mkdir(exist_ok=True)
        with open.locked(self._layout):
            if not (self._layout.sessions() or self._layout.session.exists()):
                write_projections(self._layout, Session())
            return initialize(self._layout, rules, replace_checks=bool(checks))

    def goal(self, text: str, briefs: Sequence[AnyPath] = ()) -> Status:
        """Start a session. An earlier one keeps its journal, and its edits stay on disk."""
        self._layout.require()
        return self._begin(_checked_goal(text), _read_briefs(briefs), {})

    def update_goal(self, text: str, briefs: Sequence[AnyPath] = ()) -> Status:
        """Revise the goal. The edits and the finished steps stay, and the rest is planned anew."""
        text, items = _checked_goal(text), _read_briefs(briefs)
        with self._session() as runtime:
            _require_alive(runtime.session)
            open.recover(runtime)
            summary = f"The goal is revised: {text.splitlines()[0]}"
            session = runtime.session
            was_done = session.state == "completed" or session.is_touched_up
            tree = runtime.checkpoint().id if was_done else None  # with any touch-up, for a later commit
            runtime.record("goal.revised", summary, goal=text, briefs=items or session.briefs, tree=tree)
        return project_status(runtime.session)

    def plan(self, plan: Plan | None = None, **flags: Any) -> Status:
        """Have the planner make a plan, or adopt `plan`."""
        with self._session(flags) as runtime:
            session = runtime.session
            _require_alive(session)
            if session.state == "completed":
                message = "This goal is completed."
                raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)
            self._start(runtime, flags, planning=plan is None, working=False)
            if plan or session.given_plan or "plan" in session.finished:
                runtime.record("plan.requested", "A new plan was asked for.", plan=plan)
            engine.drive(runtime, flags, working=False, trusting=self._trusting)
        return project_status(session)

    def run(self, goal: str | None = None, briefs: Sequence[AnyPath] = (), **flags: Any) -> Status:
        """With a goal: init if needed, then take it from the start. Without: start or resume."""
        setup = None
        if goal is not None:
            text, items = _checked_goal(goal), _read_briefs(briefs)
            self._vet(flags)
            if not self.initialized:
                setup = self.init(flags.pop("checks", ()))
            self._begin(text, items, flags)
        with self._session(flags, resumable=True) as runtime:
            session = runtime.session
            _require_alive(session)
            if setup:
                runtime.record("workspace.initialized", str(setup))
            if session.state == "completed":
                _reopen_if_changed(runtime, flags)
            if session.state != "completed":
                planning = "plan" not in session.finished and not session.given_plan
                self._start(runtime, flags, planning=planning, working=not session.is_touched_up)
                engine.drive(runtime, flags, working=True, trusting=self._trusting)
            context.learn(runtime)
            if session.state == "completed":
                finish.conclude(runtime, flags)
        return project_status(session)

    def status(self) -> Status:
        return read_status(self._layout)

    def answer(
        self, approved: bool, id: str | None = None, reason: str = "", *, always: bool = False
    ) -> Status:
        """Approve or reject what is waiting. `run` then goes on."""
        require_operator("answer")
        with self._session() as runtime:
            waiting = runtime.session.waiting
            if waiting is None or not waiting.startswith(id or ""):
                message = f"What waits has the id {waiting}, not {id}." if waiting else "Nothing is waiting."
                raise BoundlineError(message, code="nothing_waiting", next_command="boundline status")
            if approved and runtime.session.reason == "untrusted":
                approve_trust(runtime)
            approvals.answer(runtime, Answer(approved, approved and always, reason))
        return project_status(runtime.session)

    @property
    def grants(self) -> Grants:
        """This user's standing answers here, and the configuration that they trust."""
        return Grants(self._layout)

    # Without a session

    @contextlib.contextmanager
    def visit(
        self,
        originals: Mapping[str, Original | None] | None = None,
        *,
        rules: Mapping[str, bytes | None] | None = None,
        left_out: Collection[str] = (),
        only: bool = False,
        recorded: bool = True,
        **flags: Any,
    ) -> Iterator[Visitor]:
        """Look at the files on disk, less `left_out`, as a change from `originals`, where None is no file.

        `rules` stand in for files under `.boundline/`. With `only`, no guardian runs but those in `flags`.
        Without `originals` there is no change, and no file is read. Unless it is `recorded`, nothing is kept.
        """
        in_force = sessionless.rules_of(self._layout, rules or {}, flags, only=only)
        if in_force.settings.enabled("guardians"):
            self._require(trust.untrusted(self.grants, in_force, flags, session=False))
        else:
            self._require(trust.untrusted_options(self.grants, in_force, flags))
        in_force = sessionless.with_detected_checks(self._layout, in_force)
        with sessionless.begin(self._layout, in_force, self._observers, recorded=recorded) as visit:
            if flags:
                open.refuse_secrets(visit.redactor, flags)
            if originals is not None:
                visit.compare(originals, set(left_out))
            yield Visitor(visit)

    def run_checks(self, checks: Iterable[Check]) -> list[CheckResult]:
        """Run each as a session would, for its result alone."""
        return check_runs.run_checks(self._layout, checks)

    # Settings and plugins

    def rules(self, **flags: Any) -> Rules:
        """The settings that `run` would use now, and where each comes from."""
        session = read_session(self._layout)
        return open.rules_for(self._layout, Session() if session.state == "completed" else session, flags)

    def configure(self, key: str, value: Any, *, personal: bool = False) -> Path:
        """Change a setting here, or for all of this user's workspaces. None removes it. Return the file."""
        require_operator("change a setting")
        if personal and value is not None and key.partition(".")[0] == "adapter":
            raise config.not_personal("boundline adapter add NAME")
        if not personal:
            self._layout.require()
            open.refuse_unknown_formats(self._layout)
            if (status := saved_status(self._layout)) and status.task:
                message = (
                    "It is the host's turn, so this would count as the worker's edit of the rules. Give it "
                    "as a flag to `run`, or set it with --scope global, or wait until the work is verified."
                )
                raise BoundlineError(message, code="work_handed_over", next_command="boundline status")
        if key == "workflow" and value is not None:  # an unknown one would stop every command
            open.rules_for(self._layout, Session(), {key: value})
        path = personal_config() if personal else self._layout.config
        open.refuse_secret_settings(self._layout, config.nest(key, value))
        config.set_value(path, key, value)
        if value is not None and not personal:
            trust.accept(self.grants, config.nest(key, value))
        return path

    def plugins(self) -> Plugins:
        return Plugins(open.rules_for(self._layout, Session(), {}).settings.prefer)

    def service(self, protocol: Callable[..., T]) -> contextlib.AbstractContextManager[T]:
        """The service that implements `protocol`, with no session. It takes no lock, and keeps no event."""
        rules = open.rules_for(self._layout, Session(), {})
        claims = trust.untrusted_options(self.grants, rules, {}, f"services.{protocol.__name__.lower()}.")
        self._require(claims, "boundline check --trust")
        return service_proxy.lend(self._layout, rules, protocol, self._observers)

    def obstacles(self, owners: Sequence[Owner] = (), /, **flags: Any) -> list[BoundlineError]:
        """Why a run could not start. Nothing is written or run, and no model is asked.

        With an adapter, only the stages' `owners` tell whether a planner and a worker are needed.
        """
        rules = self.rules(**flags)
        plugins = Plugins(rules.settings.prefer)
        if misnamed := list(preflight.misnamed(plugins, rules, self.root)):
            return misnamed
        claims = [] if self._trusting else trust.untrusted(self.grants, rules, flags)
        planning = working = not rules.settings.adapter.name
        if owners:
            plan, run = owners
            planning, working = plan.source == "built_in", run.needs_worker
        if claims and trust.untrusted_options(self.grants, rules, flags):
            planning = working = False
        unready = [
            *preflight.unready(plugins, rules, self.root, planning=planning, working=working),
            *service_proxy.unready_stages(self._layout, rules, starting=False),
        ]
        return [*unready, trust.refusal(claims)] if claims else unready

    def agents(self) -> list[str]:
        """The coding agents on this machine, by their names as workers. None is started."""
        rules = self.rules()
        if not self._trusting and trust.untrusted_options(self.grants, rules, {}, "workers."):
            return []
        return agents_found(self.plugins(), rules, self.root)

    def owners(self, **flags: Any) -> Sequence[Owner]:
        """Who would do `plan` and `run` now. An adapter is asked, once it is trusted."""
        rules = self.rules(**flags)
        if not rules.settings.adapter.name:
            return [Owner(stage=stage) for stage in ROUTED]
        self.require_trust("adapter", "boundline run --trust")
        with sessionless.begin(self._layout, rules, (), recorded=False) as visit:
            return visit.service(Bridge).owners()

    def require_trust(self, setting: str, next_command: str) -> None:
        """Before a command runs what this setting names: ask if there is a prompt, and else refuse."""
        self._require(trust.untrusted_for(self.grants, self.rules(), setting), next_command)

    def detected_checks(self) -> list[str]:
        """The checks that `init` would write."""
        return [check.command for check in detect(self._layout, self.plugins())[1]]

    @contextlib.contextmanager
    def _session(self, flags: config.Table | None = None, *, resumable: bool = False) -> Iterator[Runtime]:
        with (
            open.locked(self._layout, resumable=resumable),
            open.writing(
                open.reading(self._layout, find_session(self._layout, None), flags), self._observers
            ) as runtime,
        ):
            runtime.prompt = self._prompt
            yield runtime

    def _start(self, runtime: Runtime, flags: config.Table, *, planning: bool, working: bool) -> None:
        """Start a run. A plugin is asked whether it is ready only once its options are trusted."""
        if trust.untrusted_options(runtime.grants, runtime.rules, flags):
            if self._trusting or self._prompt:
                self._require(trust.untrusted(runtime.grants, runtime.rules, flags))
            else:  # the engine will wait for an answer
                planning = working = False
        open.start_run(runtime, flags, planning=planning, working=working)

    def _require(self, claims: list[str], next_command: str = "boundline run --trust") -> None:
        trust.require(self.grants, claims, self._prompt, given=self._trusting, next_command=next_command)

    def _begin(self, goal: str, briefs: list[ContextItem], flags: config.Table) -> Status:
        with open.locked(self._layout):
            session = switch.begin_session(self._layout, goal, briefs, flags, self._observers)
        return project_status(session)

    def _vet(self, flags: config.Table) -> None:
        """A slip must not set a session aside. If none has edits to lose, a missing model can wait."""
        rules = open.rules_for(self._layout, Session(), flags)
        plugins = Plugins(rules.settings.prefer)
        open.refuse_secrets(Redactor(), flags)
        raise_first(preflight.misnamed(plugins, rules, self.root))
        raise_first(service_proxy.unready_stages(self._layout, rules))
        try:
            has_edits = self.status().can_undo
        except BoundlineError:  # there is no workspace yet, or its session is damaged
            return
        is_trusted = not trust.untrusted_options(self.grants, rules, flags)
        if has_edits and is_trusted and not rules.settings.adapter.name:
            raise_first(preflight.unready(plugins, rules, self.root, planning=True, working=True))


def _require_alive(session: Session) -> None:
    if session.abandoned:
        again = f"boundline session resume {number_of(str(session.id))}"
        message = f"This goal was abandoned. State another, or take it up again with `{again}`."
        raise BoundlineError(message, code="session_abandoned", next_command=STATE_GOAL)
    open.require_checkpoints(session)


def _reopen_if_changed(runtime: Runtime, flags: config.Table) -> None:
    """Have a completed session verified again if its files have changed. Otherwise its flags are final."""
    session = runtime.session
    open.recover(runtime)
    assert session.verdict
    if edits := runtime.tree(session.verdict.tree).edits_to(runtime.scan()):
        summary = f"Changed since the work was completed, so it is verified again: {some(edits)}."
        runtime.record("work.touched_up", summary, completed=session.verdict.tree)
    elif config.merge(session.flags, {key: flags[key] for key in flags.keys() - {"commit"}}) != session.flags:
        message = "This goal was completed under other flags, and they cannot be changed now."
        raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)


def _checked_goal(text: str) -> str:
    if len(text) > MAX_AUTHORED_CHARACTERS:
        problem = f"longer than {MAX_AUTHORED_CHARACTERS:,} characters"
    elif not text.strip():
        problem = "empty"
    else:
        return text.strip()
    raise BoundlineError(f"The goal is {problem}.", code="goal_invalid", next_command=STATE_GOAL)


def _read_briefs(paths: Sequence[AnyPath]) -> list[ContextItem]:
    again = f"{STATE_GOAL} --brief FILE"
    return [
        ContextItem(origin=str(path), text=read_authored(Path(path), next_command=again)) for path in paths
    ]
