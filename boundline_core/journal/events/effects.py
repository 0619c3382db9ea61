"""Events about effects. Most record their intent before they act, and all record how they ended."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from boundline_core.journal.events.base import EMPTY, CoreEvent, stored_as
from boundline_core.journal.events.files import FilesChanged
from boundline_core.journal.events.spending import Bill, Billable
from boundline_core.records import bundles
from boundline_core.records.inventory import Inventory
from boundline_core.records.models import Message, Reply, ToolSpec
from boundline_core.records.results import CallResult, CommandResult
from boundline_core.records.settings import Role
from boundline_core.records.tree import Edit

OnResume = Literal["ask", "ask_if_changed", "rerun"]
EffectKind = Literal["ask", "run", "read", "write", "remember"]


class Identity(TypedDict):
    """The fields that all the events of one effect share."""

    effect: EffectKind
    key: str
    request: str


class EffectEvent(CoreEvent):
    """Any event of an effect. Those of one effect share a `key`, which is its scope and its number there."""

    effect: EffectKind
    key: str
    request: str  # a hash of what was asked for

    @property
    def identity(self) -> Identity:
        return Identity(effect=self.effect, key=self.key, request=self.request)

    @property
    def by_service(self) -> bool:
        """Whether a service performs it, as the one that runs the checks does."""
        return self.key.startswith("services.")

    @property
    def by_worker(self) -> bool:
        """Whether it is an attempt's own, and not that of a guardian, a context source or a candidate."""
        return bool(re.search(r"/attempt@\d+#\d+$", self.key))

    @property
    def writes_evidence(self) -> bool:
        return self.key == bundles.KEY


# Intents


class EffectStarted(EffectEvent, kind="effect.started"):
    """An effect is about to happen."""


class RequestStarted(EffectStarted, variant="request"):
    """One try at a request to a model."""

    model: str
    label: str  # the model, with its provider's caveat
    role: Role
    messages: tuple[Message, ...]  # only those that the request it `continues` did not have
    continues: str | None  # the key of that request
    tools: tuple[ToolSpec, ...]
    samples: int
    prefill: str
    stop: tuple[str, ...]
    temperature: float | None
    max_tokens: int | None
    seed: int | None
    estimate: Bill  # that stands if no reply is ever recorded

    @property
    def has_tools(self) -> bool:
        """Whether there are `tools`, without parsing them."""
        return bool(self.data["tools"])


class WriteStarted(EffectStarted, variant="write"):
    """Edits whose two sides are both stored."""

    edits: Mapping[str, Edit]
    moved: bool = False  # a candidate is being set aside, or put in place


class ProcessStarted(EffectStarted, variant="process"):
    """Something outside Boundline is about to work on the files, between two checkpoints."""

    command: str
    titled: bool  # the summary is a title, and not the command line
    on_resume: OnResume
    trusted: bool  # the operator named it
    tree: str
    around: str  # a snapshot of the folders and small ignored files
    tag: str = ""  # by which its processes are found
    head: str | None = None  # the commit, if this is the user's folder. Empty before the first
    inventory: Inventory | None = None


class CommandStarted(ProcessStarted, variant="command"):
    """A shell command."""

    stdin: str


class CallStarted(ProcessStarted, variant="call"):
    """One turn of a program that answers with data, such as an adapter."""

    turn: int


class AgentStarted(ProcessStarted, variant="agent"):
    """An outside agent."""

    stdin: str
    agent: bool


class HandoffStarted(ProcessStarted, variant="handoff"):
    """The run stops, for whoever runs Boundline to do the task."""

    task: str
    earlier: tuple[str, ...]  # the paths that changed in this turn before a command interrupted it


# Endings


class EffectEnded(EffectEvent, FilesChanged):
    """An effect is no longer under way: it is finished, paused or abandoned."""

    titled: bool = True  # the summary begins with a title, and not with a command line
    permitted: Mapping[str, str | None] = EMPTY  # the digest that an agent was allowed to give each file


class EffectPaused(EffectEnded, kind="effect.paused"):
    """A program waits for Boundline, or an agent was stopped. It goes on later, and nobody is asked."""


class EffectAbandoned(EffectEnded, Billable, kind="effect.abandoned"):
    """An effect was cut short, and has no result."""


class EffectFinished(EffectEnded, kind="effect.finished"):
    """An effect has its result, which a resumed run gets in place of doing it again."""


class EffectRefused(EffectFinished, variant="refusal"):
    """The result is an `EffectError`."""

    error: str
    code: str
    index: int | None


class RequestFinished(EffectFinished, Billable, variant="request"):
    """A model's reply."""

    model: str
    result: Reply


class AgentReplied(RequestFinished, variant="agent_reply"):
    """The reply of a coding agent that was asked as a model is. It is billed by its own report."""

    estimated_tokens: int = stored_as("drawn")


class ReadFinished(EffectFinished, variant="read"):
    """A file's text."""

    path: str
    result: str
    seen: Mapping[str, str] = EMPTY  # the file's digest, if the worker is the reader


class WriteFinished(EffectFinished, variant="write"):
    """The edits are on disk."""

    result: None


class CommandFinished(EffectFinished, variant="command"):
    """How a shell command, an agent or a handoff ended."""

    result: CommandResult


class CallFinished(EffectFinished, variant="call"):
    """How a program that answers with data ended."""

    result: CallResult


class ValueRemembered(EffectFinished, variant="value"):
    """What `services.remember` computed."""

    result: Any
