"""The operator path as plain Python. The CLI is a thin caller of this.

The workflow engine is imported where it is used, as `check` and the hooks must start quickly without it.
"""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from boundline_core.checkout.branches import require_new_branch
from boundline_core.configuration import trust
from boundline_core.configuration.config import Rules, settings_up_to
from boundline_core.configuration.grants import Grants, require_operator
from boundline_core.configuration.layers import Table
from boundline_core.errors import CHECKOUT_MOVED, BoundlineError
from boundline_core.journal.events.sessions import WorkspaceInitialized
from boundline_core.journal.lookup import find_session, read_session, status_of
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.layout import Layout, ignore_own_folders
from boundline_core.plugins.manager import Plugins
from boundline_core.plugins.selection import Selection
from boundline_core.records.changes import Original
from boundline_core.records.findings import Answer, Prompt
from boundline_core.records.protocols import Bridge
from boundline_core.records.results import CheckResult
from boundline_core.records.settings import ROUTED, Check
from boundline_core.records.status import Status
from boundline_core.records.tasks import Owner, Plan
from boundline_core.runtime.acceptance import answer_risks
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions import sessionless
from boundline_core.sessions.configure import configure
from boundline_core.sessions.feedback import give_feedback
from boundline_core.sessions.goals import (
    AnyPath,
    Brief,
    Goal,
    read_goal,
    require_open_goal,
    require_repository,
    revise_goal,
)
from boundline_core.sessions.history import History
from boundline_core.sessions.init import Setup, detect, initialize
from boundline_core.sessions.open import (
    as_writer,
    naming_in_errors,
    open_session,
    recover_landing,
    require_checkpoints,
    writing,
)
from boundline_core.sessions.preflight import (
    check_background_goal,
    check_before_new_goal,
    checkout_size,
    obstacles,
)
from boundline_core.sessions.prune import forget
from boundline_core.sessions.rules import rules_for, rules_with, rules_without_session
from boundline_core.sessions.secret_settings import refuse_secret_flags
from boundline_core.sessions.service_proxy import service_proxy
from boundline_core.sessions.sessionless import Visitor
from boundline_core.sessions.start import remember_for_later
from boundline_core.sessions.state import holding
from boundline_core.sessions.status import read_status
from boundline_core.sessions.switch import begin_session
from boundline_core.system.lock import folder_is_held, is_busy, workspace_lock

T = TypeVar("T")


class Workspace:
    """A project folder. `flags` are settings by name, which the session remembers.

    Bad input raises `BoundlineError`. A run that is rejected, waits or pauses
    returns a `Status` that says so. With a `prompt` it asks instead of waiting,
    and with `trust` it takes the configuration's commands as seen.

    A `session` is a number or a name; by default, the current one. Only a folder that is the
    `clone_of` a repository works on a session that is for that repository.
    """

    def __init__(
        self,
        folder: AnyPath | None = None,
        *,
        observers: Sequence[str] = (),
        prompt: Prompt | None = None,
        trust: bool = False,
        clone_of: str | None = None,
    ) -> None:
        self._layout, self._clone_of = Layout.find(folder), clone_of
        self._observers, self._prompt, self._trusting = observers, prompt, trust
        self.root = self._layout.home
        ignore_own_folders(self.root)
        self.history = History(self._layout, observers)

    @property
    def initialized(self) -> bool:
        return self._layout.config.exists()

    @property
    def busy(self) -> bool:
        """Whether another command holds the current session, or the whole workspace."""
        return is_busy(self._layout, self._layout.current_session())

    @property
    def folder_is_held(self) -> bool:
        """Whether a command may be writing the user's files, as a run in place does."""
        return folder_is_held(self._layout)

    def refuse_checkout(self) -> None:
        """Raise `BoundlineError` if this folder is a private checkout, where no session can begin."""
        self._layout.refuse_checkout()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every run out, for a command that writes a plugin's own files."""
        with as_writer(self._layout), workspace_lock(self._layout):
            yield

    # The operator path

    def init(self, checks: Sequence[str] = ()) -> Setup:
        """Detect the project and write what is missing. `checks` replace the configured ones."""
        return initialize(self._layout, checks)

    def goal(self, text: str, briefs: Sequence[Brief] = ()) -> Status:
        """Start a session. An earlier one keeps its journal, and what it has landed stays."""
        self._layout.require()
        goal = read_goal(text, briefs)
        with as_writer(self._layout), begin_session(self._layout, goal, {}, self._observers) as session:
            return project_status(session)

    def background_goal(
        self, text: str, briefs: Sequence[Brief] = (), *, repository: str | None = None, **flags: Any
    ) -> Status:
        """Start a session that is never the current one, and whose result is a branch. Init if needed.

        One for another `repository` is only kept here, and is run in a clone of that.
        """
        goal = read_goal(text, briefs)._replace(background=True, repository=repository)
        check_background_goal(self._layout, goal, flags)
        self._check_adapter_values(flags)
        if self._needs_init():
            initialize(self._layout, (), flags.get("extends", ()))
        with as_writer(self._layout), begin_session(self._layout, goal, flags, ()) as session:
            return project_status(session)

    def update_goal(self, text: str, briefs: Sequence[Brief] = ()) -> Status:
        """Revise the goal. The edits and the finished steps stay, and the rest is planned anew."""
        goal = read_goal(text, briefs)
        with self._session({}) as runtime:
            require_open_goal(runtime.session)
            revise_goal(runtime, goal)
        return project_status(runtime.session)

    def plan(self, plan: Plan | None = None, **flags: Any) -> Status:
        """Have the planner make a plan, or adopt `plan`."""
        from boundline_core.sessions import runs

        make_plan = functools.partial(runs.plan, given=plan, flags=flags, trusting=self._trusting)
        with self._session(flags) as runtime:
            require_open_goal(runtime.session)
            make_plan(runtime)
        return self._final_status(runtime.session, flags, make_plan)

    def run(
        self,
        goal: str | None = None,
        briefs: Sequence[Brief] = (),
        *,
        session: str | None = None,
        once: Table | None = None,
        **flags: Any,
    ) -> Status:
        """With a goal: init if needed, then take it from the start. Without: start or resume.

        The settings in `once` hold for this call alone.
        """
        from boundline_core.sessions import runs

        setup = new_goal = None
        if goal is not None:
            new_goal = read_goal(goal, briefs)
            check_before_new_goal(self._layout, flags)
            if self._needs_init():
                setup = initialize(self._layout, flags.pop("checks", ()), flags.get("extends", ()))
        run = functools.partial(runs.run, flags=flags, trusting=self._trusting)
        in_force = flags | (once or {})
        with self._session(in_force, name=session, goal=new_goal, resumable=True) as runtime:
            require_open_goal(runtime.session)
            if runtime.session.repository != self._clone_of:
                remember_for_later(runtime, flags)
            require_repository(runtime.session, self._clone_of)
            if setup:
                runtime.record(WorkspaceInitialized(summary=str(setup)))
            run(runtime)
        return self._final_status(runtime.session, in_force, run)

    def revise(self, text: str, *, session: str | None = None, later: bool = False, **flags: Any) -> Status:
        """Give feedback on the work, and have the worker take it up: now, or at a `later` run."""
        with self._session(flags, name=session) as runtime:
            if not later:
                require_repository(runtime.session, self._clone_of)
            give_feedback(runtime, text, flags, later=later)
        if later:
            return status_of(self._layout, runtime.session)
        return self.run(session=runtime.session.id, **flags)

    def land(
        self,
        session: str | None = None,
        *,
        unverified: bool = False,
        branch: str | None = None,
        message: str | None = None,
    ) -> Status:
        """Merge a session's result into the working tree and verify that, or commit it on a new `branch`.

        With `unverified`, unfinished or rejected work is taken as it is, and nothing is completed.
        """
        from boundline_core.sessions import runs

        flags: Table = {"branch": branch} | ({"message": message} if message is not None else {})
        land = functools.partial(runs.land, flags=flags, trusting=self._trusting)
        with self._session(flags, name=session) as runtime:
            require_checkpoints(runtime.session)
            require_repository(runtime.session, None)
            if unverified:
                runs.land_as_it_is(runtime)
            else:
                require_open_goal(runtime.session)
                land(runtime)
        return self._final_status(runtime.session, flags, land)

    def land_together(
        self, sessions: Sequence[str], *, branch: str | None = None, message: str | None = None
    ) -> Status:
        """Verify several results together and land them, in a new session in the background.

        Those that do not fit are left out and wait for `revise`, as the `parts` of the status say.
        """
        from boundline_core.sessions.combination import combination_of
        from boundline_core.workflow.combination import goal_of

        layout = self._layout
        combination = combination_of(layout, [find_session(layout, name) for name in sessions])
        if len(combination.parts) < 2:
            return self.land(
                combination.parts[0].session if combination.parts else sessions[0],
                branch=branch,
                message=message,
            )
        goal = Goal(goal_of(combination.parts), (), background=True)
        flags: Table = {"branch": branch} | ({"message": message} if message is not None else {})
        if branch:
            require_new_branch(layout.home, branch)
        with self._session(flags, goal=goal) as runtime:
            runtime.record(combination)
        return self.run(session=runtime.session.id)

    def status(self, session: str | None = None) -> Status:
        return read_status(self._layout, session)

    def answer(
        self,
        approved: bool,
        id: str | None = None,
        reason: str = "",
        *,
        always: bool = False,
        session: str | None = None,
    ) -> Status:
        """Approve or reject what is waiting. `run` then goes on."""
        from boundline_core.sessions import runs

        require_operator("answer")
        with self._session({}, name=session) as runtime:
            runs.answer(runtime, id, Answer(approved, approved and always, reason))
        return status_of(self._layout, runtime.session)

    def answer_risks(self, approved: bool, ids: Sequence[str]) -> None:
        """Approve risks that `check` has printed, by their ids, or take an approval back."""
        answer_risks(ids, approved=approved)

    @property
    def grants(self) -> Grants:
        """This user's standing answers here, and the configuration that they trust."""
        return Grants(self._layout)

    def forget(self) -> None:
        """Before this folder is deleted: delete its checkouts, and what else this user keeps for it."""
        forget(self._layout)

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
        in_force = rules_without_session(self._layout, rules or {}, flags, only=only)
        if in_force.settings.enabled("guardians"):
            self._require(trust.untrusted(self.grants, in_force, flags, session=False))
        else:
            self._require(trust.untrusted_options(self.grants, in_force, flags))
        in_force = sessionless.with_detected_checks(self._layout, in_force)

        def open_runtime() -> Runtime:
            runtime = opened.enter_context(
                sessionless.read_only_runtime(self._layout, in_force, self._observers, recorded=recorded)
            )
            for name in in_force.settings.options.get("guardians", {}):
                runtime.plugins.find("guardians", name)  # a misspelt table must not pass unnoticed
            if flags:
                refuse_secret_flags(runtime.secrets.redactor, flags)
            if originals is not None:
                sessionless.take_change(runtime, originals, set(left_out))
            return runtime

        with contextlib.ExitStack() as opened:
            yield Visitor(open_runtime)

    def run_checks(self, checks: Iterable[Check], *, repeat: bool = True, **flags: Any) -> list[CheckResult]:
        """Run each in a copy, for its result. With `repeat`, a failure runs again in the user's folder."""
        return sessionless.run_checks(self._layout, checks, flags, repeat=repeat)

    # Settings and plugins

    def rules(self, *, session: str | None = None, **flags: Any) -> Rules:
        """The settings that `run` would use now, and where each comes from."""
        found = read_session(self._layout, session)
        return rules_for(
            self._layout, Session() if found.state == "completed" and not session else found, flags
        )

    def rules_with(self, files: Mapping[str, bytes | None], **flags: Any) -> Rules:
        """The rules of a command without a session, if these `files` stood in for those in `.boundline/`."""
        return sessionless.with_detected_checks(self._layout, rules_with(self._layout, files, flags))

    def configure(self, key: str, value: Any, *, personal: bool = False) -> Path:
        """Change a setting here, or for all of this user's workspaces. None removes it. Return the file."""
        return configure(self._layout, key, value, personal=personal)

    def plugins(self) -> Plugins:
        """The installed plugins, even if a policy is missing."""
        try:
            return Plugins(rules_for(self._layout, Session(), {}).settings.prefer)
        except BoundlineError as error:
            if not error.code.startswith("policy_"):
                raise
            return Plugins(settings_up_to(self._layout.config).prefer)

    def service(self, protocol: Callable[..., T]) -> contextlib.AbstractContextManager[T]:
        """The service that implements `protocol`, with no session. It takes no lock, and keeps no event."""
        rules = rules_for(self._layout, Session(), {})
        claims = trust.untrusted_options(self.grants, rules, {}, f"services.{protocol.__name__.lower()}.")
        self._require(claims, "boundline check --trust")
        return service_proxy(self._layout, rules, protocol, self._observers)

    def obstacles(self, owners: Sequence[Owner] = (), /, **flags: Any) -> list[BoundlineError]:
        """Why a run could not start. Nothing is written or run, and no model is asked.

        With an adapter, only the stages' `owners` tell whether a planner and a worker are needed.
        """
        return obstacles(Selection(self._layout, self.rules(**flags)), flags, owners, trusting=self._trusting)

    def checkout_size(self, **flags: Any) -> int | None:
        """The bytes that a private checkout would take, or None in place. It raises if none can be made."""
        return checkout_size(self._layout, self.rules(**flags))

    def agents(self) -> list[str]:
        """The coding agents on this machine, by their names as workers. None is started."""
        rules = self.rules()
        if not self._trusting and trust.untrusted_options(self.grants, rules, {}, "workers."):
            return []
        return Selection(self._layout, rules).available_agents()

    def owners(self, **flags: Any) -> Sequence[Owner]:
        """Who would do `plan` and `run` now. An adapter is asked, once it is trusted."""
        rules = self.rules(**flags)
        if not rules.settings.adapter.name:
            return [Owner(stage=stage) for stage in ROUTED]
        self.require_trust("adapter", "boundline run --trust")
        with sessionless.read_only_runtime(self._layout, rules) as runtime:
            return runtime.services.get(Bridge).owners()

    def require_trust(self, setting: str, next_command: str) -> None:
        """Before a command runs what this setting names: ask if there is a prompt, and else refuse."""
        self._require(trust.untrusted_for(self.grants, self.rules(), setting), next_command)

    def detected_checks(self) -> list[str]:
        """The checks that `init` would write."""
        return [check.line for check in detect(self._layout, rules_for(self._layout, Session(), {}))[1]]

    def _needs_init(self) -> bool:
        """A configuration of one line, which names a policy, has no checks yet."""
        if not self.initialized:
            return True
        rules = rules_for(self._layout, Session(), {})
        return bool(rules.files["config"]) and rules.lacks_checks

    @contextlib.contextmanager
    def _session(
        self,
        flags: Table,
        *,
        name: str | None = None,
        goal: Goal | None = None,
        resumable: bool = False,
    ) -> Iterator[Runtime]:
        """Hold and open a session: a new one for `goal`, the one with this `name`, or the current one."""
        layout = self._layout
        self._check_adapter_values(flags)
        with as_writer(layout, resumable=resumable), contextlib.ExitStack() as held:
            if goal:
                begun = held.enter_context(begin_session(layout, goal, flags, self._observers))
                folder = find_session(layout, begun.id)
            else:
                folder = find_session(layout, name)
                held.enter_context(holding(layout, folder))
            recover_landing(layout)
            runtime = open_session(layout, folder, flags, self._prompt)
            with writing(runtime, self._observers), naming_in_errors(runtime):
                yield runtime

    def _check_adapter_values(self, flags: Table) -> None:
        """Ask the adapter about these before the journal keeps them. Only it knows which are secret."""
        values = flags["adapter"].get("values") if isinstance(flags.get("adapter"), dict) else None
        if not values:
            return
        rules = rules_for(self._layout, Session(), flags)
        if not rules.settings.adapter.name:
            message = "There are values for an adapter, but none is selected."
            raise BoundlineError(message, code="no_adapter_selected", next_command="boundline adapter list")
        saved = rules_for(self._layout, Session(), flags | {"adapter": {}})
        self._require(trust.untrusted_for(self.grants, saved, "adapter"), "boundline adapter show --trust")
        with sessionless.read_only_runtime(self._layout, rules) as runtime:
            runtime.services.get(Bridge).check_values(values)

    def _final_status(self, session: Session, flags: Table, go_on: Callable[[Runtime], None]) -> Status:
        """Return a session's status, once it has gone on from a pause in which its checkout was to move."""
        if session.reason == CHECKOUT_MOVED:
            with self._session(flags, name=session.id, resumable=True) as runtime:
                go_on(runtime)
            session = runtime.session
        return status_of(self._layout, session)

    def _require(self, claims: list[str], next_command: str = "boundline run --trust") -> None:
        trust.require(self.grants, claims, self._prompt, given=self._trusting, next_command=next_command)
