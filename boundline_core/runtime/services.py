"""What a plugin's functions are handed: effects, settings, the journal and other plugins."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from boundline_core.errors import BoundlineError
from boundline_core.journal.events.base import CORE, Event, PluginEvent, TypedEvent
from boundline_core.plugins.selection import options_of
from boundline_core.records.capabilities import Capability
from boundline_core.records.changes import Change, FileChange
from boundline_core.records.settings import Settings
from boundline_core.records.status import Status
from boundline_core.records.tasks import ContextItem
from boundline_core.records.tree import Edit, Entry
from boundline_core.runtime.allowances import Allowance
from boundline_core.runtime.effects.effects import Effects
from boundline_core.runtime.runtime import Runtime
from boundline_core.system import threads
from boundline_core.system.secrets.redactor import Redactor

T = TypeVar("T")
E = TypeVar("E", bound=TypedEvent)
C = TypeVar("C", bound=Capability)


class Services:
    """One plugin's view of the run. `options` holds its own, checked options."""

    def __init__(self, runtime: Runtime, effects: Effects, plugin: Capability) -> None:
        self._runtime = runtime
        self._plugin = plugin
        self.effects = effects
        self.workspace: Path = runtime.layout.root
        self.settings: Settings = runtime.settings
        self.options: Any = options_of(plugin, runtime.rules)

    @property
    def root(self) -> Path:
        """Where commands run: the `workspace` or, in a trial without a session, a copy of it."""
        return self._runtime.root

    @property
    def rule_files(self) -> Mapping[str, str]:
        """The path and text of each `.boundline/guardians/*.toml`, as the operator left it."""
        return self._runtime.rules.files["guardians"]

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

    def files(self) -> list[str]:
        """The paths in the tree as it is on disk."""
        return list(self._runtime.look(saved=False).files)

    @property
    def outset(self) -> Mapping[str, Entry]:
        """The files as this run found them, less any worker's edits that were not accepted."""
        return self._runtime.outset

    def ignored(self) -> list[str]:
        """The files and folders that git ignores. A folder's path ends in a slash."""
        return self._runtime.disk.listing.ignored()

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` whose content must not be copied into the workspace. It runs no command."""
        return self._runtime.ignored_among(paths)

    def withhold(self, text: str) -> str:
        """`text` without the lines that quote an ignored file, for writing in the workspace."""
        return str(self._runtime.journal.quotes.withhold(text))

    def change(self) -> Change:
        """What differs from the session's start."""
        return self._runtime.change(self._runtime.look(saved=True))

    @property
    def redactor(self) -> Redactor:
        """Whatever is recorded or sent to a model is masked anyway. This is for text that is first cut up."""
        return self._runtime.redactor

    # Other plugins

    def get(self, protocol: Callable[..., T]) -> T:
        """The service that implements `protocol`."""
        return self._runtime.service(protocol)

    def plugin(self, kind: type[C], name: str) -> C:
        """An installed plugin, such as a council that the settings name. Its options are checked."""
        options_of(record := self._runtime.plugins.get(kind, name), self._runtime.rules)
        return record

    def installed(self, kind: str, name: str) -> str:
        """The module that an entry point names, for one that is run and never imported."""
        return self._runtime.plugins.find(kind, name).module

    def require_model(self, model: str) -> str:
        """Raise `BoundlineError` if `PROVIDER:NAME` could not be asked. Return its name for a person."""
        try:
            plugin, provider, name = self._runtime.model(model)
        except BoundlineError as error:
            if error.code in ("model_invalid", "model_missing"):  # as --model would name another
                error.next_command = "boundline models list"
            raise
        options_of(plugin, self._runtime.rules)
        if provider.ready:
            with self._runtime.plugins.blame(plugin):
                provider.ready(name, self.workspace)
        return provider.label_of(model)

    def available(self, kind: type[C]) -> list[C]:
        """The tools, context sources or runners that are on. A broken one is reported and left out."""
        return self._runtime.available(kind)

    @contextlib.contextmanager
    def calling(self, plugin: Capability, *, optional: bool = False) -> Iterator["Services"]:
        """The services to hand to another plugin's function. A crash inside is laid at its door.

        The run then pauses or, if the plugin is `optional`, goes on without it.
        """
        runtime = self._runtime
        services = Services(runtime, self.effects, plugin)
        with (
            runtime.optional(plugin.label) if optional else contextlib.nullcontext(),
            runtime.plugins.blame(plugin),
        ):
            yield services

    # The journal

    def record(self, kind: str, summary: str, /, **data: Any) -> Event:
        """Append an event under this plugin's name, redacted. `status` shows the latest summary, if any."""
        return self._runtime.record(kind, summary, self._plugin.label, **data)

    def emit(self, event: PluginEvent) -> Event:
        """As `record`, for an event of a class that the plugin has declared."""
        return self.record(event.kind, event.summary, **event.data)

    def progress(self, text: str) -> None:
        """Tell the operator something that is not worth keeping, such as a percentage."""
        self._runtime.progress(self._plugin.label, text)

    def events_after(self, seq: int) -> list[Event]:
        """Every later event, for a plugin that follows the session as it goes."""
        return self._runtime.journal.events[seq:]

    def events(self, kind: str, *, source: str | None = None) -> list[Event]:
        """The session's events of one kind: this plugin's own, or those of another `source`."""
        return _select(self._runtime.journal.events, source or self._plugin.label, kind)

    def events_of(self, cls: type[E]) -> list[E]:
        """Return the session's events of one class. If the class names no source, this plugin's own."""
        events = cls.among(self._runtime.journal.events)
        return (
            events
            if cls._signature.source
            else [each for each in events if each.source == self._plugin.label]
        )

    def recent_sessions(self) -> list[Status]:
        """How the last few sessions before this one stand, the latest first."""
        return self._runtime.recent_sessions

    def inherited_events(self, kind: str, *, source: str | None = None) -> Iterator[tuple[Event, set[str]]]:
        """As `events`, from sessions that were set aside with edits that nobody accepted.

        Each comes with the paths on which those edits still stood when this session began.
        """
        for events, edits in self._runtime.inherited:
            yield from ((event, set(edits)) for event in _select(events, source or self._plugin.label, kind))

    def unaccepted(self) -> tuple[FileChange, ...]:
        """The files that those sessions edited: from before the first of them, to now."""
        runtime = self._runtime
        kept = (
            edits for events, edits in runtime.inherited if not _select(events, CORE, "checkpoints.pruned")
        )
        originals = {path: edit.before for edits in kept for path, edit in edits.items()}
        now = runtime.checkpoint().files if originals else {}
        return runtime.files({p: Edit(old, now.get(p)) for p, old in originals.items() if old != now.get(p)})

    def remember(self, name: str, kind: type[T], compute: "Callable[[Services], T]") -> T:
        """Record what `compute` returns, so that a resumed attempt gets it without computing it."""
        return self.effects._remember(
            name, kind, lambda effects: compute(Services(self._runtime, effects, self._plugin))
        )

    def branch(self, name: str) -> "Services":
        """Services for one strand of parallel work, whose effects are numbered on their own."""
        effects = self.effects._within(f"{self.effects._scope}/{name}")
        return Services(self._runtime, effects, self._plugin)

    def limited(self, *, calls: int, tokens: int) -> contextlib.AbstractContextManager[Allowance]:
        """Limit what these services and their branches ask of models, within the session's budget."""
        return self._runtime.allowances.grant(self.effects._scope, calls, tokens)

    def together(self, works: "Iterable[Callable[[Services], T]]", *, patient: bool = False) -> list[T]:
        """Call these side by side, each on a branch of its own.

        An error in one stops the others or, if `patient`, is raised once they have ended.
        """
        name = self.effects._next("together", None, "").key.rpartition("#")[2]
        calls = [functools.partial(work, self.branch(f"{name}.{n}")) for n, work in enumerate(works, 1)]
        return [cast(T, strand.result) for strand in threads.together(calls, patient=patient)]


@contextlib.contextmanager
def services_for(runtime: Runtime, scope: str, plugin: Capability) -> Iterator[Services]:
    """For the core, to call a plugin whose effects skip action guardians."""
    with runtime.plugins.blame(plugin):
        yield Services(runtime, Effects(runtime, scope, guarded=False), plugin)


def _select(events: Iterable[Event], source: str, kind: str) -> list[Event]:
    return [event for event in events if (event.source, event.kind) == (source, kind)]
