"""What the lock's holder has in hand: the journal, the session, the tree and the plugins."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import attrs

from boundline_core.checkout import by_products
from boundline_core.checkout import shield as shielding
from boundline_core.checkout.disk import Disk
from boundline_core.configuration.config import Rules
from boundline_core.configuration.grants import Grants
from boundline_core.errors import (
    BoundlineError,
    Diverged,
    Exit,
    Suspend,
    describe,
    pausing_when_full,
    suspend,
)
from boundline_core.journal.annex import RECENT_SESSIONS
from boundline_core.journal.events.base import CORE, Event, now
from boundline_core.journal.projections import write_projections, write_status
from boundline_core.journal.reader import read_event
from boundline_core.journal.replay import apply, fold
from boundline_core.journal.session import TRANSITIONS, Session
from boundline_core.journal.status import project_status
from boundline_core.journal.store import Journal, read_events
from boundline_core.layout import FOLDER, Layout
from boundline_core.plugins.manager import Plugins
from boundline_core.plugins.selection import Model, chosen_model
from boundline_core.records.capabilities import Capability, Guardian, Runner, Service
from boundline_core.records.changes import Change, FileChange
from boundline_core.records.convert import dump
from boundline_core.records.findings import Prompt
from boundline_core.records.protocols import Checkpoints, Secrets
from boundline_core.records.status import State, Status
from boundline_core.records.tree import UNPROTECTED, Edit, Entry, Tree, outside
from boundline_core.runtime.allowances import Allowances
from boundline_core.runtime.budget import Budget
from boundline_core.storage import MB
from boundline_core.system import threads
from boundline_core.system.rwlock import Turns
from boundline_core.system.secrets.redactor import Redactor

T = TypeVar("T")
C = TypeVar("C", bound=Capability)


@attrs.define
class Overlap:
    """Commands that are running at once. They have one checkpoint before them all, and one after."""

    before: Tree
    beside: Tree
    watched: list[str]  # the ignored files in `beside`
    shield: contextlib.ExitStack
    running: int = 0
    shared: bool = False  # so nobody can tell which of them changed a file


class Runtime:
    def __init__(self, layout: Layout, journal: Journal, session: Session, rules: Rules) -> None:
        self.layout = layout
        self.journal = journal
        self.session = session
        self.rules = rules
        self.settings = rules.settings
        self.plugins = Plugins(self.settings.prefer)
        self.budget = Budget(self)
        self.allowances = Allowances(self)
        self.grants = Grants(layout)
        self.prompt: Prompt | None = None
        self.skipped: dict[str, str] = {}  # the optional plugins that have failed, and why
        self.capped = True  # whether the store's cap applies; it must never prevent an undo
        self.is_current = layout.current_session() in (None, journal.folder) or not journal.events
        self.judging = Turns()  # guardians share it, and a trial has it alone
        self.changing = Turns()  # checks share it, and whatever else may change files has it alone
        self.overlap: Overlap | None = None
        self.lock = threading.RLock()
        self._services: dict[type, object] = {}
        self._observers: dict[str, Callable[..., None]] = {}
        self._trees: dict[str, Tree] = {}
        self._still: Tree | None = None  # what `holding_still` found
        self.outset: Mapping[str, Entry] = {}  # the operator's own files, once a run has begun
        self.guardians: dict[str, list[Guardian]] = {}  # by subject, once they have been looked up

    def close(self) -> None:
        if "disk" in vars(self):
            self.disk.save_hashes()
        for service in self._services.values():
            if hasattr(service, "close"):
                service.close()

    # Secrets

    @functools.cached_property
    def redactor(self) -> Redactor:
        secrets = self.service(Secrets)
        redactor = Redactor(secrets.in_text)
        redactor.conceal(secrets.in_files(self.session.left_out))
        return redactor

    def conceal_secrets_in(self, paths: Iterable[str]) -> None:
        self.redactor.conceal(self.service(Secrets).in_files(paths))

    # Ignored files

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """Return the `paths` that git did not list at the latest scan, or that the session leaves out."""
        listed = self.disk.listed
        return set(paths).difference(
            outside([path for path in paths if path in listed], self.session.left_out)
        )

    def handling(self, path: str, content: bytes) -> None:
        """Note that `content` is read from `path`, or meant for it. If git ignores it, quotes are withheld.

        Git has yet to be asked about a file that the session makes. `withdrawal` catches up with those.
        """
        if path in self.disk.listed:
            return
        is_found = path not in self.session.ledger.deeds and os.path.lexists(self.root / path)
        if is_found or not outside([path], self.session.left_out):
            with self.lock, pausing_when_full():
                self.journal.add_source(content)

    # Events

    def record(self, kind: str, summary: str, source: str = CORE, /, **data: Any) -> Event:
        """Make an event durable, then let the session and the observers know."""
        mask = self.redactor.mask
        with self.lock, pausing_when_full():
            if threads.is_abandoned():
                raise threads.Cancelled
            if kind.startswith("trial.") or data.get("effect") in ("run", "write"):
                self._still = None
            if source == CORE and (seconds := self.budget.seconds) is not None:
                data["elapsed"] = round(seconds, 2)
            try:
                event = self.journal.append(
                    Event(
                        seq=0, time="", source=source, kind=kind, summary=mask(summary), data=mask(dump(data))
                    )
                )
                apply(self.session, event)
            except BaseException:
                self._reread()
                raise
            if self.is_current:
                self._project(event)
            self._broadcast(event)
        return event

    def _project(self, event: Event) -> None:
        """Rewriting a view costs as much as an event, so none is made of what passes in an instant."""
        quotes = self.journal.quotes
        if event.source != CORE:
            write_status(self.layout, self.session, quotes)
        elif not event.kind.startswith(("effect.", "trial.", "stage.", "baseline.", "context.", "tree.")):
            write_projections(self.layout, self.session, quotes)
        elif event.kind == "effect.started" and event.data["effect"] != "write":
            write_status(self.layout, self.session, quotes)

    def recorded(self, kind: str, key: str, request: str) -> Event | None:
        """The result that an effect has already, which may be that of another request."""
        event = self.session.results.get(key)
        if event and event.seq in self.journal.incomplete:  # a notice must not be replayed as the text
            raise Diverged
        return event

    def _reread(self) -> None:
        """After Ctrl+C or a failed write, only the disk knows whether the event happened."""
        self.journal = Journal(self.journal.folder)
        truth = fold(self.journal.folder.name, self.journal.events)
        for name in attrs.fields_dict(Session):
            setattr(self.session, name, getattr(truth, name))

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

    def progress(self, source: str, text: str) -> None:
        with self.lock:
            event = Event(seq=0, time=now(), source=source, kind="progress", summary=text, data={})
            self._broadcast(
                read_event(event.as_json(), self.journal.events[-1] if self.journal.events else None)
            )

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
            self.skip(f"observers.{name}", cause)

    # Plugins

    @contextlib.contextmanager
    def optional(self, label: str) -> Iterator[None]:
        """Go on without a plugin that fails, and say so."""
        try:
            yield
        except BoundlineError as error:
            self.skip(label, str(error))

    def skip(self, label: str, cause: str) -> None:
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

    def model(self, spec: str | None) -> Model:
        return chosen_model(self.plugins, self.rules, self.layout.root, spec)

    def service(self, protocol: Callable[..., T]) -> T:
        from boundline_core.runtime.services import services_for

        key = cast(type, protocol)
        with self.lock:
            if key not in self._services:
                record = self.plugins.get(Service, key.__name__.lower())
                with services_for(self, f"{record.label}@{self.session.seq}", record) as services:
                    self._services[key] = record.build(services)
            return cast(T, self._services[key])

    # The tree

    @property
    def root(self) -> Path:
        """Where commands run."""
        return self.layout.root

    def trial(
        self, contents: Mapping[str, bytes | None], notice: str
    ) -> contextlib.AbstractContextManager[None]:
        from boundline_core.runtime.effects import files

        return files.trial(self, contents, notice)

    def shielded(self) -> contextlib.AbstractContextManager[None]:
        return shielding.shielded(self.layout)

    def without_by_products(self, among: Collection[str] | None) -> contextlib.AbstractContextManager[None]:
        known, tree = self.session.by_products, self.checkpoint().files if self.session.by_products else {}
        paths = [path for path in known if path not in tree and (among is None or path in among)]
        return by_products.set_aside(self.layout, paths, self.disk.listed if paths else ())

    @functools.cached_property
    def disk(self) -> Disk:
        litter = [pattern for runner in self.available(Runner) for pattern in runner.litter]
        return Disk(self.layout, self.settings.max_file_mb * MB, litter)

    @functools.cached_property
    def checkpoints(self) -> Checkpoints:
        return self.service(Checkpoints)

    def tree(self, tree_id: str) -> Tree:
        with self.lock:
            return self._hold(self._trees.get(tree_id) or self.checkpoints.load(tree_id))

    def _hold(self, tree: Tree) -> Tree:
        """Keep at hand only the trees that are asked for again and again."""
        wanted = self.session.base, self.session.accepted
        self._trees = {id: each for id, each in self._trees.items() if id in wanted} | {tree.id: tree}
        return tree

    def last_known(self) -> Tree:
        """The latest checkpoint, and the session's own edits since."""
        ledger = self.session.ledger
        if not ledger.checkpoints:
            return Tree({})
        return self.tree(ledger.checkpoints[-1].tree).after(ledger.net(ledger.checkpoints[-1].seq))

    @property
    def base(self) -> Tree:
        base = self.session.base
        return (self._trees.get(base) or self.tree(base)) if base else Tree({})

    @functools.cached_property
    def inherited(self) -> list[tuple[list[Event], dict[str, Edit]]]:
        """Since the last completed session: each journal whose edits are in the base, and those edits."""
        found = []
        for folder in reversed(self.layout.sessions()[:-1]):
            with contextlib.suppress(BoundlineError):  # a damaged one was reported when it was set aside
                events = read_events(folder)
                session = fold(folder.name, events)
                if session.state == "completed":
                    break
                touched = session.touched.items()
                if edits := {
                    path: edit for path, edit in touched if self.base.files.get(path) != edit.before
                }:
                    found.append((events, edits))
        return found

    @functools.cached_property
    def recent_sessions(self) -> list[Status]:
        """One that goes on as a later session is told once. A damaged one is told as far as it is whole."""
        found, seen = [], {event.time for event in self.journal.events[:1]}
        for folder in reversed(self.layout.sessions()[-RECENT_SESSIONS - 1 : -1]):
            with contextlib.suppress(BoundlineError):
                if (events := Journal(folder).events) and events[0].time not in seen:
                    seen.add(events[0].time)
                    found.append(project_status(fold(folder.name, events)))
        return found

    def set_out(self, tree: Tree) -> None:
        """Note what the operator has in `tree`, which is stored. No worker writes its own instructions."""
        files = dict(tree.files)
        for edits in (self.session.touched, *(edits for _, edits in self.inherited)):
            for path in [path for path, edit in edits.items() if files.get(path) == edit.after]:
                files.pop(path, None)
                if before := edits[path].before:
                    files[path] = before
        self.outset = files

    def scan(self) -> Tree:
        session = self.session
        with self.lock:
            if self.overlap:  # what a running command has half written is no tree yet
                return self.overlap.before
            kept = [*self.base.files, *session.touched, *self.layout.guardian_files()]
            kept += self.layout.guidance_files()
            return self.disk.scan(kept, session.left_out, afresh=not session.base)

    def checkpoint(self) -> Tree:
        with self.lock:
            return self._hold(self.save(self.scan()))

    @contextlib.contextmanager
    def holding_still(self) -> Iterator[None]:
        """One scan serves every plugin that only looks, until an effect may have changed a file."""
        self._still = self.checkpoint()
        try:
            yield
        finally:
            self._still = None

    def look(self, *, saved: bool) -> Tree:
        return self._still or (self.checkpoint() if saved else self.scan())

    def save(self, tree: Tree) -> Tree:
        try:
            if self.checkpoints.save(tree, self._room()):
                return tree
        except BoundlineError as error:  # no plugin is to be blamed or skipped for it
            raise Suspend(error) from error
        raise self._full()

    def keep(self, content: bytes) -> str:
        if (room := self._room()) is not None and len(content) > room:
            raise self._full()
        return self.checkpoints.put(content)

    def _room(self) -> int | None:
        return self.settings.max_checkpoints_mb * MB - self.checkpoints.size() if self.capped else None

    def _full(self) -> Suspend:
        cap = self.settings.max_checkpoints_mb
        return suspend(
            Exit.PAUSED,
            "checkpoints_full",
            f"Checkpoints would pass their cap of {cap:,} MB, and there is no edit without one. Raise the "
            "cap, have git ignore what is bulky, or free space with `boundline checkpoint prune --all`.",
            f"boundline config set max_checkpoints_mb {2 * cap}",
        )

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
            FileChange(
                path=path, before=self.as_kept(path, edit.before), after=edit.after, read=self.checkpoints.get
            )
            for path, edit in sorted(edits.items())
        )

    def as_kept(self, path: str, entry: Entry | None) -> Entry | None:
        """Return `entry`, as unprotected if it is an ignored file's and the private store is not here."""
        if entry and entry.is_protected and path not in self.disk.listed and path not in self.base.files:
            try:
                self.checkpoints.get(entry.digest)
            except BoundlineError:
                return Entry(f"{UNPROTECTED}{entry.digest}", entry.mode)
        return entry

    def change(self, tree: Tree) -> Change:
        base, accepted = str(self.session.base), str(self.session.accepted)
        edits = self.edits(tree)
        work = edits.keys() - self.session.paperwork
        return Change(
            files=self.files(edits),
            base=base,
            tree=tree.id,
            accepted=accepted,
            recent=tuple(path for path in self.tree(accepted).edits_to(tree) if path in work),
            paperwork=tuple(sorted(edits.keys() - work)),
            plan=self.session.plan,
        )
