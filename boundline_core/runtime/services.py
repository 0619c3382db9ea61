"""What a plugin's functions are handed: effects, settings, the journal and other plugins."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from boundline_core.checkout.changes import change_to, file_changes
from boundline_core.errors import BoundlineError
from boundline_core.journal.events.base import Event, PluginEvent, TypedEvent
from boundline_core.journal.events.effects import ValueRemembered
from boundline_core.journal.events.files import CheckpointsPruned
from boundline_core.records.capabilities import Capability
from boundline_core.records.changes import Change, FileChange
from boundline_core.records.convert import dump, load
from boundline_core.records.policies import AppliedPolicy
from boundline_core.records.settings import Settings
from boundline_core.records.status import Status
from boundline_core.records.tasks import ContextItem
from boundline_core.records.tree import Edit, Entry
from boundline_core.runtime.allowances import Allowance
from boundline_core.runtime.effects import Effects
from boundline_core.system import threads
from boundline_core.system.secrets.redactor import Redactor

T = TypeVar("T")
E = TypeVar("E", bound=TypedEvent)
C = TypeVar("C", bound=Capability)


class Services:
    """One plugin's view of the run. `options` holds its own, checked options."""

    def __init__(self, effects: Effects, plugin: Capability) -> None:
        self._scope = effects._scope
        self._runtime = runtime = self._scope.runtime
        self._plugin = plugin
        self.effects: Effects = effects
        self.workspace: Path = runtime.layout.home  # the project's home, with `.boundline/`
        self.settings: Settings = runtime.settings
        self.options: Any = runtime.selection.options(plugin)

    @property
    def root(self) -> Path:
        """The checkout: where files are edited and judged, and commands run. A trial may move it."""
        return self._runtime.checkout.root

    @property
    def in_copy(self) -> bool:
        """Whether `root` is a private checkout just now, and not the user's own folder."""
        return self._runtime.checkout.in_copy

    @property
    def in_control(self) -> bool:
        """Whether `root` is not where the tree is judged, within `effects.in_workspace` or `in_copy`."""
        trial = self._runtime.session.trial
        return self._runtime.checkout.is_visiting or bool(trial and not trial.edits)

    @property
    def rule_files(self) -> Mapping[str, str]:
        """The path and text of each `guardians/*.toml`: a policy's, or as the operator left it."""
        return self._runtime.rules.rule_files

    @property
    def policies(self) -> tuple[AppliedPolicy, ...]:
        """Those in force, each after the ones that it extends."""
        return self._runtime.rules.policies

    @property
    def stages(self) -> tuple[str, ...]:
        """The workflow's, in order."""
        return self._runtime.rules.workflow.stages

    @property
    def goal(self) -> str | None:
        """None without a session."""
        return self._runtime.session.goal

    @property
    def briefs(self) -> tuple[ContextItem, ...]:
        return self._runtime.session.briefs

    @property
    def feedback(self) -> tuple[str, ...]:
        """What the operator has asked for with `revise`, oldest first."""
        return tuple(self._runtime.session.feedback)

    def files(self) -> list[str]:
        """The paths in the tree as it is on disk."""
        return list(self.entries())

    def entries(self) -> Mapping[str, Entry]:
        """The same with their SHA-256 digests, which the core keeps, so that unchanged files are not read."""
        return self._runtime.checkout.scan().files

    @property
    def outset(self) -> Mapping[str, Entry]:
        """The files as this run found them, less any worker's edits that were not accepted."""
        return self._runtime.earlier.operators_files

    def ignored(self) -> list[str]:
        """The files and folders that git ignores. A folder's path ends in a slash."""
        return self._runtime.checkout.disk.listing.ignored()

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` whose content must not be copied into the workspace. It runs no command."""
        return self._runtime.checkout.ignored_among(paths)

    def withhold(self, text: str) -> str:
        """`text` without the lines that quote an ignored file, for writing in the workspace."""
        return str(self._runtime.journal.quotes.withhold(text))

    def change(self) -> Change:
        """What differs from the session's start."""
        checkout = self._runtime.checkout
        return change_to(checkout, checkout.snapshot())

    @property
    def redactor(self) -> Redactor:
        """Whatever is recorded or sent to a model is masked anyway. This is for text that is first cut up."""
        return self._runtime.secrets.redactor

    # Other plugins

    def get(self, protocol: Callable[..., T]) -> T:
        """The service that implements `protocol`."""
        return self._runtime.services.get(protocol)

    def plugin(self, kind: type[C], name: str) -> C:
        """An installed plugin, such as a council that the settings name. Its options are checked."""
        record = self._runtime.plugins.get(kind, name)
        self._runtime.selection.options(record)
        return record

    def installed(self, kind: str, name: str) -> str:
        """The module that an entry point names, for one that is run and never imported."""
        return self._runtime.plugins.find(kind, name).module

    def require_model(self, model: str) -> str:
        """Raise `BoundlineError` if `PROVIDER:NAME` could not be asked. Return its name for a person."""
        try:
            plugin, provider, name = self._runtime.selection.model(model)
        except BoundlineError as error:
            if error.code in ("model_invalid", "model_missing"):  # as --model would name another
                error.next_command = "boundline models list"
            raise
        self._runtime.selection.options(plugin)
        self._runtime.selection.require_ready(plugin, name)
        return provider.label_of(model)

    def available(self, kind: type[C]) -> list[C]:
        """The tools, context sources or runners that are on. A broken one is reported and left out."""
        return self._runtime.optional.available(kind)

    @contextlib.contextmanager
    def calling(self, plugin: Capability, *, optional: bool = False) -> Iterator[Services]:
        """The services to hand to another plugin's function. A crash inside is reported under its name.

        The run then pauses or, if the plugin is `optional`, goes on without it.
        """
        runtime = self._runtime
        services = Services(self.effects, plugin)
        with (
            runtime.optional.tolerating(plugin.label) if optional else contextlib.nullcontext(),
            runtime.plugins.blame(plugin),
        ):
            yield services

    # The journal

    def record(self, kind: str, summary: str, /, **data: Any) -> Event:
        """Append an event under this plugin's name, redacted. `status` shows the latest summary, if any."""
        return self._runtime.writer.record_as(self._plugin.label, kind, summary, dump(data))

    def emit(self, event: PluginEvent) -> Event:
        """As `record`, for an event of a class that the plugin has declared."""
        return self._runtime.writer.record_as(self._plugin.label, event.kind, event.summary, event.data)

    def progress(self, text: str) -> None:
        """Tell the operator something that is not worth keeping, such as a percentage."""
        self._runtime.writer.report_progress(self._plugin.label, text)

    def events_after(self, seq: int) -> list[Event]:
        """Every later event, for a plugin that follows the session as it goes."""
        return self._runtime.journal.events[seq:]

    def events(self, kind: str, *, source: str | None = None) -> list[Event]:
        """The session's events of one kind: this plugin's own, or those of another `source`."""
        return _select(self._runtime.journal.events, source or self._plugin.label, kind)

    def events_of(self, cls: type[E]) -> list[E]:
        """Return the session's events of one class. If the class names no source, this plugin's own."""
        return self._own(cls, self._runtime.journal.of(cls))

    def recent_sessions(self) -> list[Status]:
        """How the last few sessions before this one stand, the latest first."""
        return self._runtime.earlier.recent

    def inherited_events(self, kind: str, *, source: str | None = None) -> Iterator[tuple[Event, set[str]]]:
        """As `events`, from sessions that were set aside with edits that nobody accepted.

        Each comes with the paths on which those edits still stood when this session began.
        """
        for work in self._runtime.earlier.unaccepted:
            for event in _select(work.events, source or self._plugin.label, kind):
                yield event, set(work.edits)

    def inherited_events_of(self, cls: type[E]) -> Iterator[tuple[E, set[str]]]:
        """As `inherited_events`, for the events of one class."""
        for work in self._runtime.earlier.unaccepted:
            for event in self._own(cls, cls.among(work.events)):
                yield event, set(work.edits)

    def unaccepted(self) -> tuple[FileChange, ...]:
        """The files that those sessions edited: from before the first of them, to now."""
        checkout, originals = self._runtime.checkout, dict[str, Entry | None]()
        for work in self._runtime.earlier.unaccepted:
            if not CheckpointsPruned.among(work.events):
                originals |= {path: edit.before for path, edit in work.edits.items()}
        now = checkout.snapshot().files if originals else {}
        edits = {path: Edit(old, now.get(path)) for path, old in originals.items() if old != now.get(path)}
        return file_changes(checkout, edits)

    def remember(self, name: str, kind: type[T], compute: Callable[[Services], T]) -> T:
        """Record what `compute` returns, so that a resumed attempt gets it without computing it."""
        return self._remembering(name, kind, compute)()

    def _remembering(self, name: str, kind: type[T], compute: Callable[[Services], T]) -> Callable[[], T]:
        """Number the effect now, and return a function that performs it."""
        effect = self._scope.next_effect("remember", name, name)

        def perform() -> ValueRemembered:
            return ValueRemembered(summary=name, **effect.identity, result=compute(self._within(effect.key)))

        return lambda: load(effect.settle(ValueRemembered, perform).result, kind)

    def branch(self, name: str) -> Services:
        """Services for one thread of parallel work, whose effects are numbered on their own."""
        return self._within(f"{self._scope.name}/{name}")

    def limited(self, *, calls: int, tokens: int) -> contextlib.AbstractContextManager[Allowance]:
        """Limit what these services and their branches ask of models, within the session's budget."""
        return self._runtime.allowances.grant(self._scope.name, calls, tokens)

    def together(self, works: Iterable[Callable[[Services], T]], *, patient: bool = False) -> list[T]:
        """Call these side by side, each on a branch of its own.

        An error in one stops the others or, if `patient`, is raised once they have ended.
        """
        name = self._scope.next_key().rpartition("#")[2]
        calls = [functools.partial(work, self.branch(f"{name}.{n}")) for n, work in enumerate(works, 1)]
        return [cast(T, thread.result) for thread in threads.run_in_parallel(calls, patient=patient)]

    def _own(self, cls: type[E], events: list[E]) -> list[E]:
        return events if cls._signature.source else [e for e in events if e.source == self._plugin.label]

    def _within(self, scope: str) -> Services:
        return Services(Effects(self._scope.child(scope)), self._plugin)


def _select(events: Iterable[Event], source: str, kind: str) -> list[Event]:
    return [event for event in events if (event.source, event.kind) == (source, kind)]
