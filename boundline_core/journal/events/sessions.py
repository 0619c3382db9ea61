"""Events about a session as a whole: its goal, its runs and its stages."""

from collections.abc import Mapping
from typing import Any

from boundline_core.journal.events.base import CoreEvent, stored_as
from boundline_core.records.policies import PolicyVersion
from boundline_core.records.status import State
from boundline_core.records.tasks import ContextItem, Owner


class WorkspaceInitialized(CoreEvent, kind="workspace.initialized"):
    """`run` has set the workspace up first."""


class SessionStarted(CoreEvent, kind="session.started"):
    """The first event of every session."""

    goal: str
    briefs: tuple[ContextItem, ...]
    by_products: tuple[str, ...]  # that the session before it knew of
    flags: Mapping[str, Any]
    private: bool = False  # it may work in a private checkout. Those of 0.1.0 stay in place
    background: bool = False  # it is never the current one
    repository: str | None = None  # that it works on, unless that is the workspace's own


class SessionSetAside(CoreEvent, kind="session.set_aside"):
    """This session has taken the place of an unfinished one."""


class SessionResumed(CoreEvent, kind="session.resumed"):
    """The events so far are a copy of another session's."""

    original: str = stored_as("of")
    damaged: bool  # the original went on, but could not be read further


class SessionAbandoned(CoreEvent, kind="session.abandoned"):
    """The operator gave the goal up."""


class GoalRevised(CoreEvent, kind="goal.revised"):
    """The goal has a new wording. The steps that have passed stay."""

    goal: str
    briefs: tuple[ContextItem, ...]
    tree: str | None = None  # the files at that moment, if the work had been completed


class FeedbackGiven(CoreEvent, kind="feedback.given"):
    """The operator has sent the work back. The goal, the plan and the baseline stay."""

    text: str
    tree: str | None = None  # the files at that moment, if the operator had touched the work up


class FlagsSet(CoreEvent, kind="flags.set"):
    """All the flags that the session remembers from now on."""

    flags: Mapping[str, Any]


class RunStarted(CoreEvent, kind="run.started"):
    """`plan` or `run` has started, under these rules."""

    workflow: str
    worker: str
    model: str | None  # with its provider's caveat
    skipped: Mapping[str, str]  # the optional plugins that have failed, and why
    settings: Mapping[str, Any]
    files: Mapping[str, Any]  # the content of the workspace's rule files
    policies: tuple[PolicyVersion, ...] = ()


class StateChanged(CoreEvent, kind="state.changed"):
    """The session has entered a state, or stopped in it for a `reason`."""

    state: State
    reason: str | None
    next_command: str | None
    exit_code: int
    paused_by: str | None = None  # the guardian, if one paused the run


class StageStarted(CoreEvent, kind="stage.started"):
    """A stage begins, or goes on after a pause."""

    stage: str


class StageRouted(CoreEvent, kind="stage.routed"):
    """Who does the current stage, and then who would do the later ones."""

    owners: tuple[Owner, ...]


class StageInterrupted(CoreEvent, kind="stage.interrupted"):
    """A stage could not be replayed, and starts afresh."""

    stage: str


class StageFinished(CoreEvent, kind="stage.finished"):
    """A stage has returned."""

    stage: str
    tree: str | None = None  # that its second opinion is about


class PluginSkipped(CoreEvent, kind="plugin.skipped"):
    """The run goes on without an optional plugin that failed."""

    plugin: str
    cause: str


class ProjectionRebuilt(CoreEvent, kind="projection.rebuilt"):
    """`session.json` or `execution.json` was damaged, and is made again."""
