"""What the lock's holder has in hand: the journal, the session, the tree and the plugins."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from boundline_core.capabilities import Capability, Runner, Service
from boundline_core.config import Rules
from boundline_core.convert import dump
from boundline_core.errors import BoundlineError, Exit, describe, suspend
from boundline_core.journal import CORE, Event, Journal, now, read_events
from boundline_core.layout import FOLDER, Layout
from boundline_core.plugins import Plugins
from boundline_core.projections import write_projections
from boundline_core.protocols import Checkpoints
from boundline_core.records import Change, FileChange
from boundline_core.redaction import Redactor
from boundline_core.session import TRANSITIONS, Session, State
from boundline_core.storage import fingerprint
from boundline_core.tree import Disk, Edit, Entry, Tree

T = TypeVar("T")
C = TypeVar("C", bound=Capability)


class Runtime:
    def __init__(self, layout: Layout, journal: Journal, session: Session, rules: Rules) -> None:
        self.layout = layout
        self.journal = journal
        self.session = session
        self.rules = rules
        self.settings = rules.settings
        self.plugins = Plugins(self.settings.prefer)
        self.redactor = Redactor()
        self.skipped: dict[str, str] = {}  # the optional plugins that have failed, and why
        self.changing = threading.RLock()  # held while files are being changed
        self._lock = threading.RLock()
        self._services: dict[type, object] = {}
        self._observers: dict[str, Callable[..., None]] = {}
        self._trees: dict[str, Tree] = {}

    def close(self) -> None:
        for service in self._services.values():
            getattr(service, "close", lambda: None)()

    # Events

    def record(self, kind: str, summary: str, source: str = CORE, /, **data: Any) -> Event:
        """Make an event durable, then let the session and the observers know."""
        mask = self.redactor.mask
        with self._lock:
            event = self.journal.append(source, kind, mask(summary), mask(dump(data)))
            self.session.apply(event)
            if source == CORE and not kind.startswith(("effect.", "trial.")):
                write_projections(self.layout, self.session)
            self._broadcast(event)
        return event

    def enter(self, state: State, summary: str = "", error: BoundlineError | None = None) -> None:
        session = self.session
        if state != session.state and state not in TRANSITIONS[session.state]:
            raise AssertionError(f"a session cannot go from {session.state} to {state}")
        if error or state != session.state or session.reason:
            self.record(
                "state.changed",
                str(error or summary),
                state=state,
                reason=error and error.code,
                next_command=error and error.next_command,
                exit_code=int(error.exit_code if error else Exit.DONE),
            )

    def consent(self, subject: Any, question: str) -> str | None:
        """None if the operator approved exactly `subject`, else their reason. Until they answer, wait."""
        id = fingerprint(dump(subject))[:12]
        approval = self.session.approvals.get(id)
        if approval is None or approval.approved is None:
            self.record("approval.requested", question, id=id, question=question)
            raise suspend(Exit.WAITING, "approval_needed", question, f"boundline approve {id}")
        return None if approval.approved else f"The operator refused. {approval.reason}".strip()

    def progress(self, source: str, text: str) -> None:
        with self._lock:
            self._broadcast(Event(seq=0, time=now(), source=source, kind="progress", summary=text, data={}))

    def attach(self, observers: Iterable[str]) -> None:
        for name in observers:
            with self.optional(f"observers.{name}"):
                self._observers[name] = self.plugins.observer(name)

    def _broadcast(self, event: Event) -> None:
        failures = {}
        for name, observe in self._observers.items():
            try:
                observe(event=event)
            except Exception as error:
                failures[name] = describe(error)
        self._observers = {name: hook for name, hook in self._observers.items() if name not in failures}
        for name, cause in failures.items():
            self._skip(f"observers.{name}", cause)

    # Plugins

    @contextlib.contextmanager
    def optional(self, label: str) -> Iterator[None]:
        """Go on without a plugin that fails, and say so."""
        try:
            yield
        except BoundlineError as error:
            self._skip(label, str(error))

    def _skip(self, label: str, cause: str) -> None:
        if label not in self.skipped:
            self.skipped[label] = cause
            self.record("plugin.skipped", f"Going on without {label}. {cause}", plugin=label, cause=cause)

    def available(self, kind: type[C]) -> list[C]:
        """The optional plugins of a kind that are on, and have not failed."""
        names = self.plugins.names(kind.kind) if kind is Runner else self.settings.enabled(kind.kind)
        records = []
        for name in names:
            if (label := f"{kind.kind}.{name}") not in (*self.skipped, *self.settings.disable):
                with self.optional(label):
                    records.append(self.plugins.get(kind, name))
        return records

    def service(self, protocol: Callable[..., T]) -> T:
        from boundline_core.services import Services

        key = cast(type, protocol)
        with self._lock:
            if key not in self._services:
                record = self.plugins.get(Service, key.__name__.lower())
                with Services.open(self, f"{record.label}@{self.session.seq}", record) as services:
                    self._services[key] = record.build(services)
            return cast(T, self._services[key])

    # The tree

    @functools.cached_property
    def disk(self) -> Disk:
        return Disk(
            self.layout.root, [pattern for runner in self.available(Runner) for pattern in runner.litter]
        )

    @functools.cached_property
    def checkpoints(self) -> Checkpoints:
        return self.service(Checkpoints)

    def tree(self, tree_id: str) -> Tree:
        if tree_id not in self._trees:
            self._trees[tree_id] = self.checkpoints.load(tree_id)
        return self._trees[tree_id]

    @property
    def base(self) -> Tree:
        return self.tree(self.session.base) if self.session.base else Tree({})

    @functools.cached_property
    def inherited(self) -> list[tuple[list[Event], dict[str, Edit]]]:
        """Since the last completed session: each journal whose edits are in the base, and those edits."""
        found = []
        for folder in reversed(self.layout.sessions()[:-1]):
            with contextlib.suppress(BoundlineError):  # a damaged one was reported when it was set aside
                events = read_events(folder)
                session = Session.fold(folder.name, events)
                if session.state == "completed":
                    break
                touched = session.touched.items()
                if edits := {
                    path: edit for path, edit in touched if self.base.files.get(path) != edit.before
                }:
                    found.append((events, edits))
        return found

    def scan(self) -> Tree:
        return self.disk.scan(self.base.files.keys() | self.session.touched.keys(), self.session.left_out)

    def checkpoint(self) -> Tree:
        tree = self.scan()
        self.checkpoints.save(tree)
        return tree

    def put(self, path: str, entry: Entry | None) -> None:
        """Make one path on disk hold stored bytes, or nothing."""
        if entry:
            self.disk.put(path, self.checkpoints.get(entry.digest), entry.mode)
        else:
            self.disk.remove(path)

    def edits(self, tree: Tree) -> dict[str, Edit]:
        """From the base to `tree`. The operator's own edits to the settings are no part of the change."""
        touched = self.session.touched
        were_ignored = {path: edit.before for path, edit in touched.items() if edit.before}
        edits = Tree({**were_ignored, **self.base.files}).edits_to(tree)
        return {
            path: edit for path, edit in edits.items() if path in touched or not path.startswith(f"{FOLDER}/")
        }

    def files(self, edits: Mapping[str, Edit]) -> tuple[FileChange, ...]:
        return tuple(
            FileChange(path=path, edit=edits[path], read=self.checkpoints.get) for path in sorted(edits)
        )

    def change(self, tree: Tree) -> Change:
        base, accepted = str(self.session.base), str(self.session.accepted)
        edits = self.edits(tree)
        recent = tuple(path for path in self.tree(accepted).edits_to(tree) if path in edits)
        return Change(files=self.files(edits), base=base, tree=tree.id, accepted=accepted, recent=recent)
